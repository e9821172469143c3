/* Compares the tree with what a count saw of it. Runs on one worker at a time.
 *
 * A rotation leaves one of these traces, which are looked for in this order:
 *
 *     a copy of a counted file is still being made, or a rotated file is being wiped;
 *     a counted file has gone, has another file in its place, or was emptied;
 *     a file that the walk did not meet is a counted log's rotated copy, or was there all along. */
#include "server/input/recheck.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "server/input/local_file.h"
#include "server/input/rotated_name.h"
#include "server/system/clock.h"

#define UNCHECKED "files changed during the count, and there were too many to check them all for a rotation"

struct recheck {
    struct walk_settings settings;
    const struct tree_snapshot *snapshot;
    const struct snapshot_entry **by_name; /* in the order of base names, then of paths */

    enum recheck_phase {
        CHECK_COPIES,
        CHECK_DIRECTORIES,
        CHECK_FILES,
        WALK_AGAIN_FOR_NAMES,
        FINISHED
    } phase;
    const struct snapshot_entry *next;
    bool has_changed_directory; /* since it was listed */

    struct query query; /* the count's, which it borrows from, with the named directories as its own paths */
    struct walk *walk;

    const char *path; /* that is being looked at */
    struct outcome outcome;
};

bool recheck_is_needed(const struct tree_snapshot *snapshot)
{
    return snapshot->count > 1 && (snapshot->saw_change || snapshot->saw_new_copy);
}

static int compare_paths(const char *a, const char *b)
{
    int order = strcmp(base_name_of(a), base_name_of(b));
    return order ? order : strcmp(a, b);
}

static int compare_entries(const void *a, const void *b)
{
    return compare_paths((*(const struct snapshot_entry *const *)a)->path,
                         (*(const struct snapshot_entry *const *)b)->path);
}

struct recheck *recheck_new(const struct walk_settings *settings)
{
    const struct tree_snapshot *snapshot = settings->snapshot;
    struct recheck *recheck = malloc(sizeof *recheck);
    const struct snapshot_entry **by_name = recheck ? calloc(snapshot->count, sizeof *by_name) : NULL;
    if (!by_name) {
        free(recheck);
        return NULL;
    }
    *recheck = (struct recheck){.settings = *settings,
                                .snapshot = snapshot,
                                .by_name = by_name,
                                .next = snapshot->first,
                                .query = *settings->query};
    recheck->query.paths = (struct string_list){0};
    for (const struct snapshot_entry *entry = snapshot->first; entry; entry = entry->next)
        *by_name++ = entry;
    qsort(recheck->by_name, snapshot->count, sizeof *by_name, compare_entries);
    return recheck;
}

void recheck_free(struct recheck *recheck)
{
    if (!recheck)
        return;
    walk_free(recheck->walk);
    string_list_fini(&recheck->query.paths);
    free(recheck->by_name);
    free(recheck);
}

/* The place of the first entry that is not before `path`; or, if `by_base_name`, not before that name. */
static size_t find(const struct recheck *recheck, const char *path, bool by_base_name)
{
    size_t low = 0, high = recheck->snapshot->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const char *other = recheck->by_name[middle]->path;
        if ((by_base_name ? strcmp(base_name_of(other), path) : compare_paths(other, path)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool was_met(const struct recheck *recheck, const char *path)
{
    size_t place = find(recheck, path, false);
    return place < recheck->snapshot->count && strcmp(recheck->by_name[place]->path, path) == 0;
}

static bool open_again(const struct recheck *recheck, const char *path, struct object *object)
{
    return place_open_path(path, recheck->settings.roots, object, &(struct outcome){0});
}

static bool look_again(const struct recheck *recheck, const char *path, struct object_status *status)
{
    return place_status(&(struct place){.path = path}, recheck->settings.roots, status, &(struct outcome){0});
}

/* Whether the file at `path` now holds the sample of `file`, in the same place. */
static bool holds_sample(const struct recheck *recheck, const char *path, const struct snapshot_entry *file)
{
    struct object now;
    uint8_t sample[OBJECT_SAMPLE_BYTES];
    struct output_buffer room = {sample, file->sample_size};
    bool is_same = open_again(recheck, path, &now) &&
                   object_read(&now, file->sample_offset, room, &(struct outcome){0}).size == room.size &&
                   snapshot_digest((struct bytes){sample, room.size}) == file->sample_digest;
    object_close(&now);
    return is_same;
}

typedef bool source_test(const struct recheck *recheck, const struct snapshot_entry *source,
                         const struct snapshot_entry *copy);

/* Whether a counted file passes `test` whose base name is `name` or, with `is_prefix`, starts with it. */
static bool has_source_named(const struct recheck *recheck, const char *path, const char *name,
                             bool is_prefix, source_test *test, const struct snapshot_entry *copy)
{
    size_t size = strlen(name) + !is_prefix;
    for (size_t place = find(recheck, name, true); place < recheck->snapshot->count; place++) {
        const struct snapshot_entry *source = recheck->by_name[place];
        if (strncmp(base_name_of(source->path), name, size) != 0)
            break;
        if (source->is_opened && (!is_prefix || rotated_name_is_derived(path, source->path)) &&
            test(recheck, source, copy))
            return true;
    }
    return false;
}

/* Whether a counted file, from whose name that of `path` is derived, passes `test`. */
static bool has_source(const struct recheck *recheck, const char *path, source_test *test,
                       const struct snapshot_entry *copy)
{
    struct source_names names;
    for (source_names_init(&names, path); source_names_next(&names);) {
        if (has_source_named(recheck, path, names.name.text, false, test, copy))
            return true;
    }
    return rotated_name_is_compressed(path) &&
           has_source_named(recheck, path, rotated_name_uncompressed(path).text, true, test, copy);
}

static bool had_changed(const struct recheck *recheck, const struct snapshot_entry *source,
                        const struct snapshot_entry *copy)
{
    (void)copy;
    return source->changed_ns >= recheck->snapshot->start_ns;
}

/* Either may be the shorter, so each one's sample is looked for in the other. */
static bool is_alike(const struct recheck *recheck, const struct snapshot_entry *source,
                     const struct snapshot_entry *copy)
{
    return source->size > 0 && copy->size > 0 &&
           ((source->sample_size > 0 && holds_sample(recheck, copy->path, source)) ||
            (copy->sample_size > 0 && holds_sample(recheck, source->path, copy)));
}

/* A log is emptied only once its copy is whole. So if the copy was written after the change that the count
 * saw in the log, that change was no truncation, and these are two logs that grow side by side. */
static bool may_be_emptied_into(const struct recheck *recheck, const struct snapshot_entry *source,
                                const struct snapshot_entry *copy)
{
    struct object_status now;
    return had_changed(recheck, source, copy) && look_again(recheck, copy->path, &now) &&
           timestamp_ns(now.modified) <= source->changed_ns;
}

static bool is_compressed_into(const struct recheck *recheck, const struct snapshot_entry *source,
                               const struct snapshot_entry *copy)
{
    (void)recheck;
    return rotated_name_is_compressed_from(copy->path, source->path);
}

/* The kernel refuses a read lease on such a file, which is the only way in which it tells. It answers the
 * file's owner and root. A lease that is given ends with the descriptor; should a writer come before that,
 * the signal is one that is ignored. */
static bool is_open_for_writing(const struct recheck *recheck, const char *path)
{
    struct object now;
    bool is_written = open_again(recheck, path, &now) && fcntl(now.local.descriptor, F_SETSIG, SIGURG) == 0 &&
                      fcntl(now.local.descriptor, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    object_close(&now);
    return is_written;
}

static bool is_being_wiped(const struct recheck *recheck, const char *path)
{
    if (!rotated_name_has_suffix(path) || rotated_name_is_compressed(path))
        return false;
    struct object now;
    bool is_wiped = open_again(recheck, path, &now) && object_is_wiped(&now);
    object_close(&now);
    return is_wiped && is_open_for_writing(recheck, path);
}

/* logrotate closes the compressed file first, and keeps the source open for shred. */
static bool awaits_wiping(const struct recheck *recheck, const struct snapshot_entry *source,
                          const struct snapshot_entry *copy)
{
    return is_compressed_into(recheck, source, copy) && rotated_name_has_suffix(source->path) &&
           is_open_for_writing(recheck, source->path);
}

static void check_copy(const struct recheck *recheck, const struct snapshot_entry *copy,
                       struct outcome *outcome)
{
    if (!snapshot_is_new_copy(recheck->snapshot, copy))
        return;
    if (is_being_wiped(recheck, copy->path))
        outcome_set(outcome, STATUS_CHANGED, "it was being overwritten during the count, as shred does");
    else if (has_source(recheck, copy->path, awaits_wiping, copy))
        outcome_set(outcome, STATUS_CHANGED, "a rotation had yet to remove its source during the count");
    bool may_repeat = has_source(recheck, copy->path, is_alike, copy) ||
                      has_source(recheck, copy->path, is_compressed_into, copy);
    if (!may_repeat && !has_source(recheck, copy->path, may_be_emptied_into, copy))
        return;
    struct object_status now;
    if ((may_repeat && is_open_for_writing(recheck, copy->path)) ||
        (look_again(recheck, copy->path, &now) && now.size != copy->size))
        outcome_set(outcome, STATUS_CHANGED, "a rotation was still writing it during the count");
}

static void check_directory(struct recheck *recheck, const struct snapshot_entry *directory,
                            struct outcome *outcome)
{
    if (!directory->is_directory)
        return;
    struct object_status now;
    recheck->has_changed_directory = recheck->has_changed_directory ||
                                     !look_again(recheck, directory->path, &now) ||
                                     timestamp_ns(now.changed) != directory->changed_ns;
    if (directory->is_named && !string_list_add(&recheck->query.paths, bytes_of(directory->path)))
        outcome_set_errno(outcome, ENOMEM);
}

static void check_file(const struct recheck *recheck, const struct snapshot_entry *file,
                       struct outcome *outcome)
{
    struct object_status now;
    /* A walk reaches a path of any length, one directory at a time, but such a path cannot be looked up. */
    if (!file->is_opened || strlen(file->path) >= PATH_MAX)
        return;
    if (!look_again(recheck, file->path, &now))
        outcome_set(outcome, STATUS_CHANGED, "it was renamed or removed before the count ended");
    else if (!object_id_equal(now.id, file->id))
        outcome_set(outcome, STATUS_CHANGED, "another file took its name before the count ended");
    else if (now.size < file->size || (timestamp_ns(now.changed) >= recheck->snapshot->start_ns &&
                                       file->sample_size && !holds_sample(recheck, file->path, file)))
        outcome_set(outcome, STATUS_CHANGED, "it was emptied or rewritten before the count ended");
}

/* Without a time of birth, a file that was last written before the start must have been there by then. */
static bool is_older_than_count(const struct recheck *recheck, const char *path)
{
    struct object_status now;
    if (!look_again(recheck, path, &now))
        return false;
    int64_t born_ns = place_birth_ns(&(struct place){.path = path}, recheck->settings.roots, now.id);
    return (born_ns ? born_ns : timestamp_ns(now.modified)) < recheck->snapshot->start_ns;
}

/* With --follow or several paths, the first walk passed over a file that it had met under another name. */
static bool was_counted_by_another_name(const struct recheck *recheck, const char *path)
{
    struct object_status status;
    if ((!recheck->query.follow && recheck->snapshot->named_count < 2) || !look_again(recheck, path, &status))
        return false;
    for (const struct snapshot_entry *entry = recheck->snapshot->first; entry; entry = entry->next) {
        if (entry->is_opened && object_id_equal(entry->id, status.id))
            return true;
    }
    return false;
}

static void check_name(const struct recheck *recheck, const char *path, struct outcome *outcome)
{
    if (was_met(recheck, path) || was_counted_by_another_name(recheck, path))
        return;
    if (rotated_name_may_be_copy(path) && has_source(recheck, path, had_changed, NULL))
        outcome_set(outcome, STATUS_CHANGED, "a rotation made it after its directory was listed");
    else if (recheck->snapshot->saw_moving_names && is_older_than_count(recheck, path))
        outcome_set(outcome, STATUS_CHANGED, "it was renamed or moved while the directories were listed");
}

static bool have_names_changed(const struct recheck *recheck)
{
    return recheck->has_changed_directory || recheck->snapshot->saw_moving_names;
}

/* Lines can have moved between files only if a name has come or gone, if a copy is new, or if the files were
 * named one by one.
 */
static bool may_have_moved_lines(const struct recheck *recheck)
{
    const struct tree_snapshot *snapshot = recheck->snapshot;
    return have_names_changed(recheck) || snapshot->named_count > 1 || snapshot->saw_new_rotated;
}

/* False if it needed entries for which the snapshot had no memory. Whatever was met within the first tick of
 * the clock has an entry. */
static bool was_thorough(const struct recheck *recheck)
{
    const struct tree_snapshot *snapshot = recheck->snapshot;
    if (!snapshot->saw_sure_change && !recheck->has_changed_directory)
        return true;
    return !snapshot->lacks_directories && !(snapshot->lacks_files && may_have_moved_lines(recheck));
}

static void begin_next_phase(struct recheck *recheck, struct outcome *outcome)
{
    const struct tree_snapshot *snapshot = recheck->snapshot;
    recheck->next = snapshot->first;
    recheck->phase++;
    if (recheck->phase == CHECK_FILES && !may_have_moved_lines(recheck))
        recheck->phase = FINISHED;
    if (recheck->phase != WALK_AGAIN_FOR_NAMES)
        return;
    if (!have_names_changed(recheck) || snapshot->lacks_files) {
        recheck->phase = FINISHED;
        return;
    }
    struct walk_settings settings = {
        .query = &recheck->query, .roots = recheck->settings.roots, .stop = recheck->settings.stop};
    recheck->walk = walk_new(&settings);
    if (!recheck->walk)
        outcome_set_errno(outcome, ENOMEM);
}

static void check_next_name(struct recheck *recheck)
{
    struct walk_entry entry;
    enum walk_step step = walk_next(recheck->walk, false, &entry);
    if (step == WALK_END)
        recheck->phase = FINISHED;
    if (step != WALK_ENTRY)
        return;
    recheck->path = entry.place.path;
    if (entry.outcome.status == STATUS_OK)
        check_name(recheck, recheck->path, &recheck->outcome);
}

static void check_next_entry(struct recheck *recheck)
{
    const struct snapshot_entry *entry = recheck->next;
    recheck->next = entry->next;
    recheck->path = entry->path;
    if (recheck->phase == CHECK_COPIES)
        check_copy(recheck, entry, &recheck->outcome);
    else if (recheck->phase == CHECK_DIRECTORIES)
        check_directory(recheck, entry, &recheck->outcome);
    else
        check_file(recheck, entry, &recheck->outcome);
}

bool recheck_step(struct recheck *recheck)
{
    recheck->path = recheck->snapshot->first->path;
    if (recheck->phase == FINISHED || stop_check(recheck->settings.stop, &recheck->outcome))
        return false;
    if (recheck->phase == WALK_AGAIN_FOR_NAMES)
        check_next_name(recheck);
    else if (recheck->next)
        check_next_entry(recheck);
    else
        begin_next_phase(recheck, &recheck->outcome);
    return recheck->outcome.status == STATUS_OK;
}

const struct outcome *recheck_conclude(struct recheck *recheck, struct warnings *warnings, const char **path)
{
    bool is_in_doubt =
        recheck->outcome.status == STATUS_OK && recheck->snapshot->saw_change && !was_thorough(recheck);
    if (is_in_doubt && recheck->query.is_lenient)
        warnings_add_general(warnings, UNCHECKED);
    else if (is_in_doubt)
        outcome_set(&recheck->outcome, STATUS_CHANGED,
                    UNCHECKED "; count fewer at a time, or give --lenient");
    *path = recheck->path;
    return &recheck->outcome;
}
