/* The table of a standing query's files. Runs on its follower's thread. */
#include "server/follow/logs.h"

#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/input/rotated_name.h"
#include "server/system/hash.h"

/* With a path of the usual length, the tree's node, its share of the index, and its part of a saved state. */
#define LOG_BYTES (sizeof(struct log) + 512)
/* Few logs have all their keys at once. */
#define USUAL_KEYS 3

bool log_may_have_had_more(const struct log *log)
{
    return !log->was_copied && !log->is_packed && !log->is_wiped && !log->is_presumed_copy &&
           (!rotated_name_has_suffix(log->path) || log->pending_bytes > 0);
}

void logs_init(struct logs *logs)
{
    *logs = (struct logs){0};
    TAILQ_INIT(&logs->all);
}

void logs_fini(struct logs *logs)
{
    for (struct log *log = TAILQ_FIRST(&logs->all), *next; log; log = next) {
        next = TAILQ_NEXT(log, link);
        logs_remove(logs, log);
    }
    log_index_fini(&logs->index);
    reservation_release(&logs->memory);
}

static int compare_inodes(const void *left, const void *right)
{
    const struct log_inode *a = left, *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return (a->device > b->device) - (a->device < b->device);
}

struct log *logs_find(const struct logs *logs, struct log_inode inode)
{
    struct log *const *found = tfind(&inode, &logs->tree, compare_inodes);
    return found ? *found : NULL;
}

static uint64_t key_of(enum log_key kind, uint64_t value)
{
    return hash_of((struct bytes){(const uint8_t *)&value, sizeof value}, kind);
}

static uint64_t hash_beside(const char *path, const char *name)
{
    struct bytes directory = bytes_first(bytes_of(path), (size_t)(base_name_of(path) - path));
    return hash_of(bytes_of(name), hash_of(directory, 0));
}

static uint64_t hash_path(const char *path)
{
    return hash_beside(path, base_name_of(path));
}

static uint64_t hash_series(const char *path, uint64_t opening)
{
    return hash_of(bytes_of(rotated_name_series(path).text), opening);
}

static void set_key(struct logs *logs, struct log *log, enum log_key kind, uint64_t value)
{
    log_index_remove(&log->entries[kind]);
    log_index_add(&logs->index, &log->entries[kind], log, key_of(kind, value), NULL);
}

struct log *logs_add(struct logs *logs, const struct log_inode *inode, const char *path)
{
    if (!reservation_resize(&logs->memory, (logs->count + 1) * LOG_BYTES) ||
        !log_index_grow(&logs->index, (logs->count + 1) * USUAL_KEYS))
        return NULL;
    struct log *log = malloc(sizeof *log);
    if (!log)
        return NULL;
    *log = (struct log){.inode = inode ? *inode : (struct log_inode){0},
                        .has_inode = inode != NULL,
                        .path = strdup(path),
                        .descriptor = -1};
    if (!log->path || (inode && !tsearch(log, &logs->tree, compare_inodes))) {
        free(log->path);
        free(log);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&logs->all, log, link);
    logs->count++;
    set_key(logs, log, KEY_PATH, hash_path(path));
    return log;
}

void logs_remove(struct logs *logs, struct log *log)
{
    logs_drop_inode(logs, log);
    logs_set_bookmark(logs, log, (struct bookmark){0});
    for (size_t i = 0; i < LOG_KEYS; i++)
        log_index_remove(&log->entries[i]);
    TAILQ_REMOVE(&logs->all, log, link);
    free(log->path);
    free(log);
    (void)reservation_resize(&logs->memory, --logs->count * LOG_BYTES);
}

/* A hash of 0 stands for none. */
static void set_former_path(struct logs *logs, struct log *log, uint64_t hash)
{
    log->former_path = hash;
    if (hash)
        set_key(logs, log, KEY_FORMER_PATH, hash);
}

void logs_set_former_path(struct logs *logs, struct log *log, const char *path)
{
    set_former_path(logs, log, hash_path(path));
}

void logs_copy_renaming(struct logs *logs, struct log *log, const struct log *source)
{
    log->was_rotated = source->was_rotated;
    log->renamed_ns = source->renamed_ns;
    set_former_path(logs, log, source->former_path);
}

bool logs_rename(struct logs *logs, struct log *log, const char *path)
{
    char *copy = strdup(path);
    if (!copy)
        return false;
    logs_set_former_path(logs, log, log->path);
    free(log->path);
    log->path = copy;
    set_key(logs, log, KEY_PATH, hash_path(path));
    logs_reindex(logs, log);
    return true;
}

void logs_set_gone(struct logs *logs, struct log *log, int64_t gone_ns)
{
    log->gone_ns = gone_ns;
    TAILQ_REMOVE(&logs->all, log, link);
    TAILQ_INSERT_TAIL(&logs->all, log, link);
    set_key(logs, log, KEY_PATH, hash_path(log->path));
    logs_reindex(logs, log);
}

void logs_drop_inode(struct logs *logs, struct log *log)
{
    logs_set_descriptor(logs, log, -1);
    if (log->has_inode)
        tdelete(log, &logs->tree, compare_inodes);
    log->has_inode = false;
}

void logs_set_descriptor(struct logs *logs, struct log *log, int descriptor)
{
    if (log->descriptor >= 0) {
        close(log->descriptor);
        logs->open_count--;
    }
    log->descriptor = descriptor;
    logs->open_count += descriptor >= 0;
}

static void index_text(struct logs *logs, struct log *log)
{
    struct index_search copies = logs_copies_of(logs, log);
    struct log *first = log_index_next(&copies);
    bool is_behind = first && first->bookmark.offset > log->bookmark.offset;
    log_index_add(&logs->index, &log->entries[KEY_TEXT], log, key_of(KEY_TEXT, log->text_id),
                  is_behind ? &first->entries[KEY_TEXT] : NULL);
}

void logs_reindex(struct logs *logs, struct log *log)
{
    for (enum log_key kind = KEY_HEAD; kind < LOG_KEYS; kind++)
        log_index_remove(&log->entries[kind]);
    if (log->bookmark.offset == 0)
        return;
    set_key(logs, log, KEY_HEAD, log->bookmark.head + log_is_orphan(log));
    set_key(logs, log, KEY_SERIES, hash_series(log->path, log->bookmark.opening) + log_is_orphan(log));
    if (log->text_id)
        index_text(logs, log);
}

static size_t head_size(const struct bookmark *bookmark)
{
    return bookmark->offset < BOOKMARK_SAMPLE_BYTES ? (size_t)bookmark->offset : BOOKMARK_SAMPLE_BYTES;
}

void logs_set_bookmark(struct logs *logs, struct log *log, struct bookmark bookmark)
{
    logs->head_sizes[head_size(&log->bookmark)] -= log->bookmark.offset > 0;
    logs->counted_count -= log->bookmark.offset > 0;
    logs->verbatim_count -= log->bookmark.is_verbatim;
    log->bookmark = bookmark;
    logs->verbatim_count += bookmark.is_verbatim;
    logs->head_sizes[head_size(&bookmark)] += bookmark.offset > 0;
    logs->counted_count += bookmark.offset > 0;
    logs_reindex(logs, log);
}

static struct index_search search(const struct logs *logs, enum log_key kind, uint64_t value)
{
    return log_index_search(&logs->index, key_of(kind, value));
}

struct index_search logs_at(const struct logs *logs, const char *path)
{
    return search(logs, KEY_PATH, hash_path(path));
}

struct index_search logs_beside(const struct logs *logs, const char *path, const char *name)
{
    return search(logs, KEY_PATH, hash_beside(path, name));
}

struct index_search logs_formerly_at(const struct logs *logs, const char *path)
{
    return search(logs, KEY_FORMER_PATH, hash_path(path));
}

struct index_search logs_with_head(const struct logs *logs, uint64_t head, bool are_orphans)
{
    return search(logs, KEY_HEAD, head + are_orphans);
}

struct index_search logs_in_series(const struct logs *logs, const char *path, uint64_t opening,
                                   bool are_orphans)
{
    return search(logs, KEY_SERIES, hash_series(path, opening) + are_orphans);
}

struct index_search logs_copies_of(const struct logs *logs, const struct log *log)
{
    return search(logs, KEY_TEXT, log->text_id);
}

/* The order is that of the saved state. */
#define SAVED_NUMBERS(log, bookmark)                                                                         \
    {                                                                                                        \
        &(log)->text_id, &(log)->size, &(log)->pending_bytes, &(bookmark)->offset, &(bookmark)->opening,     \
            &(bookmark)->head, &(bookmark)->tail                                                             \
    }
#define SAVED_TIMES(log)                                                                                     \
    {                                                                                                        \
        &(log)->born_ns, &(log)->gone_ns, &(log)->modified_ns                                                \
    }
#define SAVED_FLAGS(log, bookmark)                                                                           \
    {                                                                                                        \
        &(log)->is_packed, &(log)->was_copied, &(log)->was_truncated, &(log)->is_in_doubt, &(log)->is_read,  \
            &(bookmark)->is_distinctive                                                                      \
    }

/* Version 1 has none of these. */
#define HISTORY_TIMES(log)                                                                                   \
    {                                                                                                        \
        &(log)->listed_ns, &(log)->filled_ns, &(log)->renamed_ns                                             \
    }
#define HISTORY_FLAGS(log)                                                                                   \
    {                                                                                                        \
        &(log)->was_rotated, &(log)->was_edited, &(log)->follows_rotation, &(log)->is_presumed_copy,         \
            &(log)->is_wiped                                                                                 \
    }

static void encode_history(const struct log *log, struct buffer *out)
{
    wire_add_number(out, log->former_path);
    const int64_t *times[] = HISTORY_TIMES(log);
    for (size_t i = 0; i < LENGTH_OF(times); i++)
        wire_add_signed(out, *times[i]);
    const bool *flags[] = HISTORY_FLAGS(log);
    for (size_t i = 0; i < LENGTH_OF(flags); i++)
        wire_add_number(out, *flags[i]);
    const struct last_lines *lines = &log->bookmark.last_lines;
    wire_add_number(out, lines->count);
    for (size_t i = 0; i < lines->count; i++)
        wire_add_number(out, lines->hashes[i]);
}

static void decode_history(struct logs *logs, struct log *log, struct last_lines *lines, struct wire *in)
{
    set_former_path(logs, log, wire_take_number(in));
    int64_t *times[] = HISTORY_TIMES(log);
    for (size_t i = 0; i < LENGTH_OF(times); i++)
        *times[i] = wire_take_signed(in);
    bool *flags[] = HISTORY_FLAGS(log);
    for (size_t i = 0; i < LENGTH_OF(flags); i++)
        *flags[i] = wire_take_number(in);
    lines->count = (uint32_t)wire_take_at_most(in, LAST_LINES_MAX);
    for (size_t i = 0; i < lines->count; i++)
        lines->hashes[i] = (uint32_t)wire_take_number(in);
}

static void encode_log(const struct log *log, struct buffer *out)
{
    wire_add_bytes(out, (struct bytes){(const uint8_t *)log->path, strlen(log->path) + 1});
    wire_add_number(out, log->has_inode);
    wire_add_number(out, log->inode.device);
    wire_add_number(out, log->inode.number);
    const uint64_t *numbers[] = SAVED_NUMBERS(log, &log->bookmark);
    for (size_t i = 0; i < LENGTH_OF(numbers); i++)
        wire_add_number(out, *numbers[i]);
    const int64_t *times[] = SAVED_TIMES(log);
    for (size_t i = 0; i < LENGTH_OF(times); i++)
        wire_add_signed(out, *times[i]);
    const bool *flags[] = SAVED_FLAGS(log, &log->bookmark);
    for (size_t i = 0; i < LENGTH_OF(flags); i++)
        wire_add_number(out, *flags[i]);
    encode_history(log, out);
    wire_add_number(out, log->bookmark.is_verbatim);
    wire_add_number(out, log->bookmark.layout_digest);
    wire_add_number(out, log->bookmark.waiting_streams);
    cursor_encode(&log->bookmark.cursor, out);
}

static bool decode_log(struct logs *logs, struct wire *in, unsigned version)
{
    struct bytes path = wire_take_bytes(in, SIZE_MAX);
    bool has_inode = wire_take_number(in);
    struct log_inode inode = {.device = wire_take_number(in)};
    inode.number = wire_take_number(in);
    if (path.size == 0 || path.data[path.size - 1] != 0 || (has_inode && logs_find(logs, inode)))
        return false;
    struct log *log = logs_add(logs, has_inode ? &inode : NULL, (const char *)path.data);
    if (!log)
        return false;
    struct bookmark bookmark = {0};
    uint64_t *numbers[] = SAVED_NUMBERS(log, &bookmark);
    for (size_t i = 0; i < LENGTH_OF(numbers); i++)
        *numbers[i] = wire_take_number(in);
    int64_t *times[] = SAVED_TIMES(log);
    for (size_t i = 0; i < LENGTH_OF(times); i++)
        *times[i] = wire_take_signed(in);
    bool *flags[] = SAVED_FLAGS(log, &bookmark);
    for (size_t i = 0; i < LENGTH_OF(flags); i++)
        *flags[i] = wire_take_number(in);
    if (version == 1) {
        /* Whether to read from the start, as any bookmark without a cursor does. */
        (void)wire_take_number(in);
        bookmark.is_verbatim = bookmark.offset > 0;
    } else {
        decode_history(logs, log, &bookmark.last_lines, in);
        bookmark.is_verbatim = wire_take_number(in);
        bookmark.layout_digest = wire_take_number(in);
        bookmark.waiting_streams = (unsigned)wire_take_number(in);
        bookmark.cursor = cursor_decode(in);
    }
    logs_set_bookmark(logs, log, bookmark);
    return true;
}

void logs_encode(const struct logs *logs, struct buffer *out)
{
    wire_add_number(out, logs->last_text_id);
    wire_add_number(out, logs->count);
    for (const struct log *log = TAILQ_FIRST(&logs->all); log; log = TAILQ_NEXT(log, link))
        encode_log(log, out);
}

void logs_decode(struct logs *logs, struct wire *in, unsigned version)
{
    logs->last_text_id = wire_take_number(in);
    for (uint64_t left = wire_take_number(in); left > 0 && !in->failed; left--)
        in->failed |= !decode_log(logs, in, version);
}
