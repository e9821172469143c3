/* The table of a standing query's files. Runs on its follower's thread. */
#include "server/standing/logs.h"

#include <search.h>
#include <stdlib.h>
#include <unistd.h>

/* With a path of the usual length and the tree's node. */
#define LOG_BYTES (sizeof(struct log) + 256)

void logs_init(struct logs *logs, struct quota *quota)
{
    *logs = (struct logs){.memory.quota = quota};
    TAILQ_INIT(&logs->all);
}

void logs_fini(struct logs *logs)
{
    for (struct log *log = TAILQ_FIRST(&logs->all), *next; log; log = next) {
        next = TAILQ_NEXT(log, link);
        logs_remove(logs, log);
    }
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

bool log_set_path(struct log *log, const char *path)
{
    char *copy = strdup(path);
    if (!copy)
        return false;
    free(log->path);
    log->path = copy;
    return true;
}

struct log *logs_add(struct logs *logs, const struct log_inode *inode, const char *path)
{
    struct log *log = malloc(sizeof *log);
    if (!log)
        return NULL;
    *log = (struct log){
        .inode = inode ? *inode : (struct log_inode){0}, .has_inode = inode != NULL, .descriptor = -1};
    if (!log_set_path(log, path) || (inode && !tsearch(log, &logs->tree, compare_inodes))) {
        free(log->path);
        free(log);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&logs->all, log, link);
    (void)reservation_record(&logs->memory, ++logs->count * LOG_BYTES);
    return log;
}

void logs_remove(struct logs *logs, struct log *log)
{
    logs_drop_inode(logs, log);
    logs_set_bookmark(logs, log, (struct bookmark){0});
    TAILQ_REMOVE(&logs->all, log, link);
    free(log->path);
    free(log);
    (void)reservation_record(&logs->memory, --logs->count * LOG_BYTES);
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

void logs_set_bookmark(struct logs *logs, struct log *log, struct bookmark bookmark)
{
    if (log->bookmark.offset > 0)
        LIST_REMOVE(log, alike);
    log->bookmark = bookmark;
    if (bookmark.offset > 0)
        LIST_INSERT_HEAD(&logs->buckets[bookmark.opening % LOGS_BUCKETS], log, alike);
}

static struct log *next_with_opening(const struct logs *logs, uint64_t opening, const struct log *after)
{
    struct log *log = after ? LIST_NEXT(after, alike) : LIST_FIRST(&logs->buckets[opening % LOGS_BUCKETS]);
    while (log && log->bookmark.opening != opening)
        log = LIST_NEXT(log, alike);
    return log;
}

struct log *logs_next_alike(const struct logs *logs, struct openings openings, const struct log *after)
{
    uint64_t opening = after ? after->bookmark.opening : openings.line;
    struct log *log = next_with_opening(logs, opening, after);
    return log || opening == openings.start ? log : next_with_opening(logs, openings.start, NULL);
}

/* The order is that of the saved state. */
#define SAVED_NUMBERS(log, bookmark)                                                                         \
    {                                                                                                        \
        &(log)->lineage, &(log)->size, &(log)->pending_bytes, &(bookmark)->offset, &(bookmark)->opening,     \
            &(bookmark)->head, &(bookmark)->tail                                                             \
    }
#define SAVED_TIMES(log)                                                                                     \
    {                                                                                                        \
        &(log)->born_ns, &(log)->gone_ns, &(log)->modified_ns                                                \
    }
#define SAVED_FLAGS(log, bookmark)                                                                           \
    {                                                                                                        \
        &(log)->is_packed, &(log)->was_copied, &(log)->was_truncated, &(log)->is_in_doubt, &(log)->is_read,  \
            &(bookmark)->is_telling, &(bookmark)->needs_start                                                \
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
    wire_add_number(out, log->bookmark.is_verbatim);
    wire_add_number(out, log->bookmark.ends_record);
    wire_add_number(out, log->bookmark.lead_from);
    wire_add_number(out, log->bookmark.lead_to);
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
    bookmark.is_verbatim = version == 1 ? bookmark.offset > 0 : wire_take_number(in);
    if (version > 1) {
        bookmark.ends_record = wire_take_number(in);
        bookmark.lead_from = wire_take_number(in);
        bookmark.lead_to = wire_take_number(in);
    }
    logs_set_bookmark(logs, log, bookmark);
    return true;
}

void logs_encode(const struct logs *logs, struct buffer *out)
{
    wire_add_number(out, logs->last_lineage);
    wire_add_number(out, logs->count);
    for (const struct log *log = TAILQ_FIRST(&logs->all); log; log = TAILQ_NEXT(log, link))
        encode_log(log, out);
}

void logs_decode(struct logs *logs, struct wire *in, unsigned version)
{
    logs->last_lineage = wire_take_number(in);
    for (uint64_t left = wire_take_number(in); left > 0 && !in->failed; left--)
        in->failed |= !decode_log(logs, in, version);
}
