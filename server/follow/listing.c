/* Finds and opens the files of a standing query. Runs on its follower's thread. */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "proto/base/ascii.h"
#include "server/follow/follower.h"
#include "server/input/rotated_name.h"
#include "server/input/walk.h"
#include "server/system/clock.h"

/* Any time will do for a file that is dated before 1970 or after 2262, but a negative one could make its age
 * overflow. */
static int64_t modified_ns_of(const struct object_status *status)
{
    return timestamp_ns(status->modified) & INT64_MAX;
}

void listing_note_status(struct follower *follower, struct log *log, const struct object_status *status)
{
    int64_t modified_ns = modified_ns_of(status);
    bool has_changed = log->size != status->size || log->modified_ns != modified_ns;
    if (!log->found_ns) {
        log->found_ns = follower->now_ns;
        log->changed_ns =
            follower->now_ns - (modified_ns < follower->wall_ns ? follower->wall_ns - modified_ns : 0);
    } else if (has_changed) {
        log->changed_ns = follower->now_ns;
    }
    log->was_touched = log->size == status->size && log->bookmark.offset > 0 &&
                       (log->was_touched || (log->is_read && modified_ns - log->modified_ns > LOG_QUIET_NS));
    log->size = status->size;
    if (log->size > 0 && !log->filled_ns && log->bookmark.offset == 0)
        log->filled_ns = follower->wall_ns;
    log->modified_ns = modified_ns;
    log->is_unlinked = status->is_deleted;
    if (has_changed) {
        log->is_read = false;
        log->due_ns = 0;
    }
}

/* The id of a file that is held open cannot have been given to another. */
static bool is_reused(struct follower *follower, const struct log *log, const struct place *place,
                      const struct object_status *status)
{
    bool is_as_before = log->size == status->size && log->modified_ns == modified_ns_of(status);
    if (log->held || is_as_before || !log->born_ns)
        return false;
    int64_t born_ns = place_birth_ns(place, follower->settings.roots, status->id);
    return born_ns && born_ns != log->born_ns;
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

/* Which entries of a directory are taken. Zeroed, it takes all. */
struct name_rule {
    const char *glob;
    /* For a tail: only the rotated files of these logs in one directory. Their old events are not shown. */
    struct string_list logs;
};

static void note_old(const struct follower *follower, struct log *log, const struct object_status *status,
                     bool is_rotated)
{
    const struct shown_events *shown = follower->settings.shown;
    log->is_old = shown && follower->pass == 1 && (is_rotated || !shown->shows_all_old);
    log->hides_old = is_rotated || (shown && shown->shows_no_old);
    log->old_bytes = status->size;
}

static void note_file(struct follower *follower, const struct place *place,
                      const struct object_status *status, struct name_rule rule)
{
    /* A rotated file is named as its log is, and so without the "./" of a walk if that has no directory. */
    bool is_rotated = rule.logs.count > 0,
         is_bare = is_rotated && !strchr(string_list_text(&rule.logs, 0), '/');
    const char *path = is_bare ? base_name_of(place->path) : place->path;
    struct log *log = logs_find(&follower->logs, status->id);
    if (log && log->seen_pass == follower->pass)
        return;
    if (log && is_reused(follower, log, place, status)) {
        logs_drop_id(&follower->logs, log);
        log = NULL;
    }
    if (!log && follower->gauges.files >= LOGS_MAX_FILES) {
        follower_add_problem(follower, path, "a standing query or a tail follows at most 100000 files");
        return;
    }
    if (!log && (log = logs_add(&follower->logs, &status->id, path))) {
        log->born_ns = place_birth_ns(place, follower->settings.roots, status->id);
        log->listed_ns = follower->wall_ns;
        note_old(follower, log, status, is_rotated);
    }
    if (!log || !note_path(follower, log, path)) {
        follower_add_problem(follower, path, ERROR_NO_MEMORY);
        return;
    }
    listing_note_status(follower, log, status);
    log->seen_pass = follower->pass;
    follower->gauges.files++;
}

static void note_entry(struct follower *follower, struct walk_entry *entry, struct name_rule rule)
{
    struct object_status status;
    if (entry->outcome.status == STATUS_OK) {
        if (place_status(&entry->place, follower->settings.roots, &status, &entry->outcome) &&
            status.is_regular)
            note_file(follower, &entry->place, &status, rule);
        if (entry->outcome.error_number == ENOENT)
            return; /* It was renamed or deleted after its directory was listed. */
    }
    if (!status_is_complete(entry->outcome.status) && entry->outcome.status != STATUS_CANCELLED)
        follower_add_problem(follower, entry->place.path, entry->outcome.detail);
}

/* Only a number or a date may follow the log's name: app2.log.1 and node10 belong to other logs than app.log
 * and node1. */
static bool is_rotated_from(const char *path, const char *log)
{
    struct bytes rest = bytes_of(base_name_of(path));
    const char *name = base_name_of(log);
    return name[0] && bytes_take_prefix(&rest, name) && rest.size > 0 &&
           !(ascii_is_digit(rest.data[0]) && ascii_is_digit(rest.data[-1])) &&
           rotated_name_is_same_series(path, log);
}

static bool is_taken(const struct place *place, struct name_rule rule)
{
    if (rule.logs.count == 0)
        return !rule.glob || !place->directory ||
               fnmatch(rule.glob, base_name_of(place->path), FNM_PERIOD) == 0;
    if (!place->directory || !rotated_name_has_suffix(place->path))
        return false;
    for (size_t i = 0; i < rule.logs.count; i++) {
        if (is_rotated_from(place->path, string_list_text(&rule.logs, i)))
            return true;
    }
    return false;
}

/* `query` has one path. */
static void walk_path(struct follower *follower, const struct query *query, struct name_rule rule)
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
        if (step == WALK_ENTRY && is_taken(&entry.place, rule))
            note_entry(follower, &entry, rule);
    }
    walk_free(walk);
}

/* Lists the path itself, or by a rule the directory in which it lies. */
static void list_path(struct follower *follower, struct bytes path, struct name_rule rule)
{
    /* It borrows all from the standing query. */
    struct query query = follower->settings.standing->query;
    query.paths = (struct string_list){.items = &path, .count = 1};
    const char *text = (const char *)path.data, *name = base_name_of(text);
    if (!rule.glob && rule.logs.count == 0) {
        walk_path(follower, &query, rule);
        return;
    }
    char directory[PATH_MAX] = ".";
    if (name > text)
        (void)snprintf(directory, sizeof directory, "%.*s", (int)(name - text), text);
    struct bytes all = bytes_of("*");
    path = bytes_of(directory);
    query.exclude_dir = (struct string_list){.items = &all, .count = 1};
    query.follow = true; /* as for the paths that a shell would have named */
    walk_path(follower, &query, rule);
}

/* A tail's paths have been through a shell, so one that is there is no glob. */
static bool is_glob(const struct follower *follower, const char *path)
{
    return standing_path_is_glob(path) &&
           !(follower->settings.shown && place_status(&(struct place){.path = path}, follower->settings.roots,
                                                      &(struct object_status){0}, &(struct outcome){0}));
}

/* A log is missing for a moment while it is rotated. */
static bool may_be_log(const struct follower *follower, const char *path)
{
    struct object_status status;
    return !place_status(&(struct place){.path = path}, follower->settings.roots, &status,
                         &(struct outcome){0}) ||
           status.is_regular;
}

static struct bytes directory_of(struct bytes path)
{
    return bytes_first(path, (size_t)(base_name_of((const char *)path.data) - (const char *)path.data));
}

/* What a log had not yet shown may by now be only in its rotated files. A shell names the logs of a directory
 * one after another, and one listing serves them all. */
static void list_rotated(struct follower *follower, const struct string_list *paths)
{
    for (size_t first = 0, end = 0; first < paths->count; first = end) {
        struct bytes directory = directory_of(paths->items[first]);
        bool has_log = false;
        for (; end < paths->count && bytes_equal(directory_of(paths->items[end]), directory); end++)
            has_log = has_log || may_be_log(follower, string_list_text(paths, end));
        if (has_log)
            list_path(follower, paths->items[first],
                      (struct name_rule){.logs = {.items = paths->items + first, .count = end - first}});
    }
}

void listing_refresh(struct follower *follower)
{
    const struct string_list *paths = &follower->settings.standing->query.paths;
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = string_list_text(paths, i);
        list_path(follower, paths->items[i],
                  (struct name_rule){.glob = is_glob(follower, path) ? base_name_of(path) : NULL});
    }
    if (follower->settings.shown)
        list_rotated(follower, paths);
}

bool listing_open(const struct follower *follower, const struct log *log, struct object *object,
                  struct outcome *outcome)
{
    if (place_open_path(log->path, follower->settings.roots, object, outcome) &&
        object_id_equal(object->status.id, log->id))
        return true;
    if (outcome->error_number == ENOENT)
        *outcome = (struct outcome){0};
    object_close(object);
    return false;
}

bool listing_open_text(const struct follower *follower, struct log *log, const struct log_reading *reading,
                       struct log_text *text)
{
    *text = (struct log_text){0};
    struct object object = log->held ? object_borrow(log->held) : (struct object){0};
    bool is_open = !log->is_packed &&
                   (log->held ? object_refresh(&object, &text->outcome)
                              : !log->gone_ns && listing_open(follower, log, &object, &text->outcome));
    return is_open && log_text_open(text, object, log->path, reading, &log->hole_bytes) &&
           log_text_measure(text) && bookmark_fits(&log->bookmark, text);
}
