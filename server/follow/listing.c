/* Finds the files of a standing query. Runs on its follower's thread. */
#include "server/follow/listing.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "server/input/file.h"
#include "server/input/rotated_name.h"
#include "server/input/walk.h"
#include "server/system/clock.h"

/* Any time will do for a file that is dated before 1970 or after 2262, but a negative one could make its age
 * overflow. */
static int64_t modified_ns_of(const struct stat *status)
{
    return timestamp_ns(status->st_mtim) & INT64_MAX;
}

void listing_note_status(struct follower *follower, struct log *log, const struct stat *status)
{
    int64_t modified_ns = modified_ns_of(status);
    bool has_changed = log->size != (uint64_t)status->st_size || log->modified_ns != modified_ns;
    if (!log->found_ns) {
        log->found_ns = follower->now_ns;
        log->changed_ns =
            follower->now_ns - (modified_ns < follower->wall_ns ? follower->wall_ns - modified_ns : 0);
    } else if (has_changed) {
        log->changed_ns = follower->now_ns;
    }
    log->was_touched = log->size == (uint64_t)status->st_size && log->bookmark.offset > 0 &&
                       (log->was_touched || (log->is_read && modified_ns - log->modified_ns > LOG_QUIET_NS));
    log->size = (uint64_t)status->st_size;
    if (log->size > 0 && !log->filled_ns && log->bookmark.offset == 0)
        log->filled_ns = follower->wall_ns;
    log->modified_ns = modified_ns;
    log->is_unlinked = status->st_nlink == 0;
    if (has_changed) {
        log->is_read = false;
        log->due_ns = 0;
    }
}

/* When the file was made. 0 if that is not recorded, or if another file has just taken its place. */
static int64_t birth_ns(const struct follower *follower, const struct place *place, const struct stat *status)
{
    int descriptor = place_open(place, follower->settings.roots, O_PATH, &(struct outcome){0});
    if (descriptor < 0)
        return 0;
    struct stat opened;
    struct timespec born;
    bool is_known = fstat(descriptor, &opened) == 0 && opened.st_ino == status->st_ino &&
                    file_birth_time(descriptor, false, &born);
    close(descriptor);
    return is_known ? timestamp_ns(born) : 0;
}

/* An inode that is held open cannot have been given to another file. */
static bool is_reused(struct follower *follower, const struct log *log, const struct place *place,
                      const struct stat *status)
{
    bool is_as_before = log->size == (uint64_t)status->st_size && log->modified_ns == modified_ns_of(status);
    if (log->descriptor >= 0 || is_as_before || !log->born_ns)
        return false;
    int64_t born_ns = birth_ns(follower, place, status);
    return born_ns && born_ns != log->born_ns;
}

static struct log *add_log(struct follower *follower, const struct place *place, const struct stat *status)
{
    struct log *log =
        logs_add(&follower->logs, &(struct log_inode){status->st_dev, status->st_ino}, place->path);
    if (log) {
        log->born_ns = birth_ns(follower, place, status);
        log->listed_ns = follower->wall_ns;
    }
    return log;
}

/* False when out of memory. */
static bool note_path(struct follower *follower, struct log *log, const char *path)
{
    log->was_moved_in = false;
    if (strcmp(log->path, path) == 0)
        return true;
    log->was_rotated = rotated_name_is_same_series(log->path, path);
    log->was_moved_in = !log->was_rotated;
    log->renamed_ns = follower->wall_ns;
    /* A draft is counted once it has its final name. */
    if (log->bookmark.offset == 0) {
        log->is_read = false;
        log->due_ns = 0;
    }
    follower->has_news = true;
    return logs_rename(&follower->logs, log, path);
}

static void note_file(struct follower *follower, const struct place *place, const struct stat *status)
{
    struct log_inode inode = {status->st_dev, status->st_ino};
    struct log *log = logs_find(&follower->logs, inode);
    if (log && log->seen_pass == follower->pass)
        return;
    if (log && is_reused(follower, log, place, status)) {
        logs_drop_inode(&follower->logs, log);
        log = NULL;
    }
    if (!log && follower->gauges.files >= LOGS_MAX_FILES) {
        follower_add_problem(follower, place->path, "a standing query follows at most 100000 files");
        return;
    }
    if (!log)
        log = add_log(follower, place, status);
    if (!log || !note_path(follower, log, place->path)) {
        follower_add_problem(follower, place->path, ERROR_NO_MEMORY);
        return;
    }
    listing_note_status(follower, log, status);
    log->seen_pass = follower->pass;
    follower->gauges.files++;
}

static void note_entry(struct follower *follower, struct walk_entry *entry)
{
    struct stat status;
    if (entry->outcome.status == STATUS_OK) {
        if (place_stat(&entry->place, follower->settings.roots, &status, &entry->outcome)) {
            if (S_ISREG(status.st_mode))
                note_file(follower, &entry->place, &status);
            return;
        }
        if (errno == ENOENT)
            return; /* It was renamed or deleted after its directory was listed. */
    }
    if (!status_is_complete(entry->outcome.status) && entry->outcome.status != STATUS_CANCELLED)
        follower_add_problem(follower, entry->place.path, entry->outcome.detail);
}

/* `query` has one path. With a `glob`, only the entries of that directory that match it are taken. */
static void walk_path(struct follower *follower, const struct query *query, const char *glob)
{
    struct walk_settings settings = {.query = query,
                                     .roots = follower->settings.roots,
                                     .refuses_pipes = true,
                                     .stop = follower->settings.stop};
    struct walk *walk = walk_new(&settings);
    if (!walk) {
        follower_add_problem(follower, NULL, ERROR_NO_MEMORY);
        return;
    }
    struct walk_entry entry;
    for (enum walk_step step; (step = walk_next(walk, false, &entry)) != WALK_END;) {
        if (step == WALK_ENTRY && (!glob || !entry.place.directory ||
                                   fnmatch(glob, base_name_of(entry.place.path), FNM_PERIOD) == 0))
            note_entry(follower, &entry);
    }
    walk_free(walk);
}

static void list_path(struct follower *follower, struct bytes path)
{
    /* It borrows all from the standing query. */
    struct query query = follower->settings.standing->query;
    query.paths = (struct string_list){.items = &path, .count = 1};
    const char *text = (const char *)path.data, *name = base_name_of(text);
    if (!standing_path_is_glob(text)) {
        walk_path(follower, &query, NULL);
        return;
    }
    char directory[PATH_MAX] = ".";
    if (name > text)
        (void)snprintf(directory, sizeof directory, "%.*s", (int)(name - text), text);
    struct bytes all = bytes_of("*");
    path = bytes_of(directory);
    query.exclude_dir = (struct string_list){.items = &all, .count = 1};
    query.follow = true; /* as for the paths that a shell would have named */
    walk_path(follower, &query, name);
}

void listing_refresh(struct follower *follower)
{
    const struct string_list *paths = &follower->settings.standing->query.paths;
    for (size_t i = 0; i < paths->count; i++)
        list_path(follower, paths->items[i]);
}
