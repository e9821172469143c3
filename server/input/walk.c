/* Walks paths and directories. Runs on the worker that holds the walk. */
#include "server/input/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/base/text.h"
#include "server/input/local_file.h"
#include "server/input/overlap.h"
#include "server/input/path_list.h"
#include "server/input/remote_walk.h"
#include "server/layouts/syntax/words.h"

/* A directory that is being walked. */
struct walk_level {
    struct walk_level *parent;
    struct directory *directory;
    struct snapshot_entry *noted;
    struct listing listing;
    bool is_listed;
    size_t next; /* in the listing */
    size_t path_size;
};

struct walk {
    struct walk_settings settings;

    /* For its warnings. */
    bool has_file, has_filtered_entry;
    const char *missing_argument;    /* the first; it points into the query */
    bool has_argument_after_missing; /* one that exists */

    size_t next_argument;
    const char *list_name; /* NULL once the list has ended */
    struct path_list list;
    bool list_is_open, standard_input_is_taken;

    struct remote_walk urls;
    const char *held_path; /* a local one that was named after those, or NULL */

    struct walk_level *level; /* the innermost */
    size_t depth;
    struct buffer path;
    struct overlap overlap;
    void *seen; /* a tree of ids: of FIFOs, and with --follow of all files */
};

struct walk *walk_new(const struct walk_settings *settings)
{
    struct walk *walk = malloc(sizeof *walk);
    if (walk)
        *walk = (struct walk){*settings, .list_name = settings->path_list};
    return walk;
}

static void leave_directory(struct walk *walk)
{
    struct walk_level *level = walk->level;
    walk->level = level->parent;
    walk->depth--;
    directory_release(level->directory);
    listing_fini(&level->listing);
    free(level);
}

void walk_free(struct walk *walk)
{
    if (!walk)
        return;
    while (walk->level)
        leave_directory(walk);
    if (walk->list_is_open)
        path_list_fini(&walk->list);
    remote_walk_fini(&walk->urls);
    buffer_fini(&walk->path);
    tdestroy(walk->seen, free);
    overlap_fini(&walk->overlap);
    free(walk);
}

static enum walk_step fail_for_memory(struct walk *walk, struct walk_entry *entry)
{
    walk->path.failed = false;
    outcome_set_errno(&entry->outcome, ENOMEM);
    return WALK_ENTRY;
}

static struct snapshot_entry *note(struct walk *walk, const struct place *place, bool is_directory)
{
    return walk->settings.snapshot
               ? snapshot_add(walk->settings.snapshot, place->path, !place->directory, is_directory)
               : NULL;
}

static enum walk_step enter_directory(struct walk *walk, struct walk_entry *entry)
{
    if (walk->depth == WALK_MAX_DEPTH) {
        outcome_set(&entry->outcome, STATUS_LIMIT, "directories nest over %d deep; name this one as a path",
                    WALK_MAX_DEPTH);
        return WALK_ENTRY;
    }
    if (walk->depth == 0) {
        buffer_truncate(&walk->path, 0);
        buffer_add_text(&walk->path, entry->place.path);
    }
    int descriptor = place_open(&entry->place, walk->settings.roots, O_RDONLY | O_DIRECTORY, &entry->outcome);
    if (descriptor < 0 && !walk->path.failed)
        return WALK_ENTRY;
    struct directory *directory = descriptor < 0 ? NULL : directory_new(descriptor);
    struct walk_level *level = directory && !walk->path.failed ? malloc(sizeof *level) : NULL;
    if (!level) {
        directory_release(directory);
        return fail_for_memory(walk, entry);
    }
    *level = (struct walk_level){.parent = walk->level,
                                 .directory = directory,
                                 .noted = note(walk, &entry->place, true),
                                 .path_size = walk->path.size};
    walk->level = level;
    walk->depth++;
    return WALK_AGAIN;
}

static int compare_ids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct object_id));
}

/* Whether this file was met before; remembers it if not. */
static bool was_seen(struct walk *walk, const struct stat *status, struct outcome *outcome)
{
    struct object_id *id = malloc(sizeof *id), **found = NULL;
    if (id) {
        *id = (struct object_id){status->st_dev, status->st_ino};
        found = tsearch(id, &walk->seen, compare_ids);
    }
    bool seen = found && *found != id;
    if (!found)
        outcome_set_errno(outcome, ENOMEM);
    if (!found || seen)
        free(id);
    return seen;
}

static bool matches_any(const struct string_list *globs, const char *name)
{
    for (size_t i = 0; i < globs->count; i++) {
        if (fnmatch(string_list_text(globs, i), name, 0) == 0)
            return true;
    }
    return false;
}

static bool is_filtered_out(const struct query *query, const char *name, bool is_directory)
{
    if (is_directory)
        return matches_any(&query->exclude_dir, name);
    return matches_any(&query->exclude, name) ||
           (query->include.count && !matches_any(&query->include, name));
}

/* `rest` is the part of a key that lies below the URL that was named. */
static bool is_key_filtered_out(struct walk *walk, struct bytes rest)
{
    struct buffer *name = &walk->path;
    bool is_out = false;
    while (rest.size > 0 && !is_out) {
        buffer_truncate(name, 0);
        buffer_add(name, take_until(&rest, '/'));
        is_out = !name->failed && is_filtered_out(walk->settings.query, buffer_text(name), rest.size > 0);
    }
    return is_out;
}

static enum walk_step step_in_urls(struct walk *walk, struct walk_entry *entry)
{
    struct bytes rest;
    *entry = (struct walk_entry){0};
    enum walk_step step = remote_walk_next(&walk->urls, &walk->settings, entry, &rest);
    if (!is_key_filtered_out(walk, rest))
        return walk->path.failed ? fail_for_memory(walk, entry) : step;
    walk->has_filtered_entry = true;
    return WALK_AGAIN;
}

static const char *kind_of(mode_t mode)
{
    if (S_ISLNK(mode))
        return "a symbolic link";
    return S_ISFIFO(mode) ? "a FIFO" : S_ISSOCK(mode) ? "a socket" : "a device";
}

static bool has_later_paths(const struct walk *walk)
{
    return walk->list_name || walk->next_argument < walk->settings.query->paths.count;
}

/* A single path, which is the usual case, keeps nothing, and --follow has its own record of files. */
static bool may_overlap(const struct walk *walk)
{
    return !walk->settings.query->follow && (has_later_paths(walk) || walk->overlap.files);
}

/* Whether an earlier path has led to this file. The inode of a listing will not do for `status`, since
 * overlays, FUSE and mounted files list others than they open. */
static bool overlaps(struct walk *walk, struct walk_entry *entry, const struct stat *status)
{
    return may_overlap(walk) &&
           overlap_has(&walk->overlap, entry->place.path, (struct object_id){status->st_dev, status->st_ino},
                       has_later_paths(walk), walk->settings.roots, &entry->outcome);
}

/* Decides what becomes of an entry that passed the filters. */
static enum walk_step visit(struct walk *walk, struct walk_entry *entry, const struct stat *status)
{
    mode_t mode = status->st_mode;
    if (!S_ISREG(mode) && !S_ISDIR(mode)) {
        if (entry->place.directory)
            outcome_set(&entry->outcome, STATUS_SKIPPED, "%s", kind_of(mode));
        else if (walk->settings.refuses_pipes)
            outcome_set(&entry->outcome, STATUS_UNREADABLE, "%s, which a daemon or a tail does not read",
                        kind_of(mode));
        else if (S_ISFIFO(mode)) /* two readers would tear its lines apart, or wait for a second writer */
            entry->is_spent = was_seen(walk, status, &entry->outcome);
        return WALK_ENTRY;
    }
    if (walk->settings.query->follow && was_seen(walk, status, &entry->outcome))
        return WALK_AGAIN;
    if (S_ISDIR(mode) && entry->outcome.status == STATUS_OK)
        return enter_directory(walk, entry);
    if (overlaps(walk, entry, status))
        return WALK_AGAIN;
    entry->size = (uint64_t)status->st_size;
    return WALK_ENTRY;
}

static enum walk_step visit_child(struct walk *walk, struct walk_entry *entry, unsigned char type)
{
    const struct query *query = walk->settings.query;
    struct place *place = &entry->place;
    const char *name = place->path + place->name_offset;
    struct stat status = {.st_mode = DTTOIF((mode_t)type)};
    /* The listing's word is enough for a plain walk, which saves a system call for each file. */
    bool is_known = type != DT_UNKNOWN;
    if (!is_known || query->follow || query->shard.count || may_overlap(walk))
        is_known = place_stat(place, walk->settings.roots, &status, &entry->outcome) || is_known;
    if (query->follow && S_ISLNK(status.st_mode)) {
        place->is_link = true;
        /* A target that cannot be seen may be a directory, which --include would not have left out. */
        if (!place_stat(place, walk->settings.roots, &status, &entry->outcome))
            return matches_any(&query->exclude, name) || matches_any(&query->exclude_dir, name) ? WALK_AGAIN
                                                                                                : WALK_ENTRY;
    }
    if (is_known && is_filtered_out(query, name, S_ISDIR(status.st_mode))) {
        walk->has_filtered_entry = true;
        return WALK_AGAIN;
    }
    return entry->outcome.status == STATUS_OK ? visit(walk, entry, &status) : WALK_ENTRY;
}

static void list_more(struct walk *walk, struct walk_level *level, struct outcome *outcome)
{
    const struct directory *directory = level->directory;
    level->is_listed = !listing_read(&level->listing, directory->descriptor, outcome);
    struct stat now;
    if (level->is_listed && walk->settings.snapshot && fstat(directory->descriptor, &now) == 0)
        snapshot_note_directory(walk->settings.snapshot, level->noted, directory->changed, now.st_ctim);
}

static enum walk_step step_in_directory(struct walk *walk, struct walk_entry *entry)
{
    struct walk_level *level = walk->level;
    struct buffer *path = &walk->path;
    buffer_truncate(path, level->path_size);
    entry->place.path = buffer_text(path);

    bool is_finished = level->is_listed && level->next == level->listing.count;
    if (is_finished || stop_check(walk->settings.stop, &entry->outcome)) {
        leave_directory(walk);
        return is_finished ? WALK_AGAIN : WALK_ENTRY;
    }
    if (!level->is_listed) {
        list_more(walk, level, &entry->outcome);
        return entry->outcome.status == STATUS_OK ? WALK_AGAIN : WALK_ENTRY;
    }

    size_t index = level->next++;
    if (path->data[path->size - 1] != '/')
        buffer_add_byte(path, '/');
    size_t name_offset = path->size;
    buffer_add_text(path, level->listing.names[index]);
    entry->place.path = buffer_text(path);
    if (path->failed)
        return fail_for_memory(walk, entry);
    entry->place.directory = level->directory;
    entry->place.name_offset = name_offset;
    entry->place.listed_inode = listing_inode(&level->listing, index);
    return visit_child(walk, entry, listing_type(&level->listing, index));
}

static enum walk_step visit_standard_input(struct walk *walk, struct walk_entry *entry)
{
    if (walk->list_name && strcmp(walk->list_name, "-") == 0)
        outcome_set(&entry->outcome, STATUS_UNREADABLE, "standard input holds the list of paths");
    entry->place.is_standard_input = true;
    entry->is_spent = walk->standard_input_is_taken;
    walk->standard_input_is_taken = true;
    return WALK_ENTRY;
}

/* Such as /dev/stdin. Two workers must not share one pipe between them. */
static bool is_standard_input_pipe(const struct stat *status)
{
    struct stat input;
    return S_ISFIFO(status->st_mode) && fstat(STDIN_FILENO, &input) == 0 && input.st_dev == status->st_dev &&
           input.st_ino == status->st_ino;
}

static enum walk_step visit_named(struct walk *walk, struct walk_entry *entry, const char *path)
{
    entry->place.path = path;
    overlap_begin_argument(&walk->overlap, path);
    if (roots_lead_to_url(walk->settings.roots, path))
        return remote_walk_add(&walk->urls, &walk->settings, path) ? WALK_AGAIN
                                                                   : fail_for_memory(walk, entry);
    bool must_wait = walk->urls.count > 0;
    walk->held_path = must_wait ? path : NULL;
    if (must_wait)
        return WALK_AGAIN;
    if (stop_check(walk->settings.stop, &entry->outcome))
        return WALK_ENTRY;
    if (!walk->settings.refuses_pipes && strcmp(path, "-") == 0)
        return visit_standard_input(walk, entry);
    struct stat status;
    if (!place_stat(&entry->place, walk->settings.roots, &status, &entry->outcome)) {
        if (errno == ENOENT && !walk->list_is_open && !walk->missing_argument)
            walk->missing_argument = path;
        return WALK_ENTRY;
    }
    walk->has_argument_after_missing = walk->missing_argument != NULL;
    return !walk->settings.refuses_pipes && is_standard_input_pipe(&status)
               ? visit_standard_input(walk, entry)
               : visit(walk, entry, &status);
}

static enum walk_step step_in_list(struct walk *walk, bool may_wait, struct walk_entry *entry)
{
    if (!walk->list_is_open)
        path_list_init(&walk->list, walk->list_name, &entry->outcome);
    walk->list_is_open = true;
    if (!stop_check(walk->settings.stop, &entry->outcome)) {
        const char *path = path_list_next(&walk->list, may_wait, &entry->outcome);
        if (path || !walk->list.at_end)
            return path ? visit_named(walk, entry, path) : WALK_NOT_YET;
    }
    entry->place.path = walk->list_name;
    walk->list_name = NULL;
    return entry->outcome.status == STATUS_OK ? WALK_END : WALK_ENTRY;
}

static enum walk_step step_in_names(struct walk *walk, bool may_wait, struct walk_entry *entry)
{
    if (walk->held_path)
        return visit_named(walk, entry, walk->held_path);
    if (walk->list_name)
        return step_in_list(walk, may_wait, entry);
    if (walk->list_is_open)
        return WALK_END;

    const struct string_list *paths = &walk->settings.query->paths;
    size_t index = walk->next_argument++;
    if (index < paths->count)
        return visit_named(walk, entry, string_list_text(paths, index));
    return index == 0 && !walk->settings.refuses_pipes ? visit_named(walk, entry, "-") : WALK_END;
}

static enum walk_step take_step(struct walk *walk, bool may_wait, struct walk_entry *entry)
{
    if (walk->level)
        return step_in_directory(walk, entry);
    if (walk->urls.count == 0)
        return step_in_names(walk, may_wait, entry);
    bool takes_more = !walk->held_path && !remote_walk_is_full(&walk->urls, &walk->settings);
    enum walk_step step = takes_more ? step_in_names(walk, false, entry) : WALK_END;
    return step == WALK_END || step == WALK_NOT_YET ? step_in_urls(walk, entry) : step;
}

enum walk_step walk_next(struct walk *walk, bool may_wait, struct walk_entry *entry)
{
    *entry = (struct walk_entry){0};
    enum walk_step step = take_step(walk, may_wait, entry);
    entry->hides_files |= entry->outcome.status == STATUS_CANCELLED;
    if (step == WALK_ENTRY && !entry->place.is_standard_input && !path_is_remote(entry->place.path))
        entry->place.noted = note(walk, &entry->place, false);
    walk->has_file |= step == WALK_ENTRY && entry->outcome.status != STATUS_SKIPPED;
    return step;
}

static bool has_braces(const struct string_list *globs)
{
    for (size_t i = 0; i < globs->count; i++) {
        if (strchr(string_list_text(globs, i), '{'))
            return true;
    }
    return false;
}

void walk_add_warnings(const struct walk *walk, struct warnings *warnings)
{
    const struct query *query = walk->settings.query;
    if (walk->has_filtered_entry && !walk->has_file)
        warnings_add_general(
            warnings, "no file is left to count after %s%s",
            query->include.count   ? (query->exclude.count ? "--include and --exclude" : "--include")
            : query->exclude.count ? "--exclude"
                                   : "--exclude-dir",
            has_braces(&query->include) ? "; a glob has no {a,b}, so give each its own --include" : "");
    if (walk->has_argument_after_missing && query->pattern_count == 0)
        warnings_add_general(warnings, "'%s' was taken for a path; if it is a pattern, put -e before it",
                             excerpt_of(bytes_of(walk->missing_argument)).text);
}
