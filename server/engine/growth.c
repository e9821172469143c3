/* The checkpoints of a growing file. Runs on the worker that holds the scan. */
#include "server/engine/growth.h"

#include "server/engine/indexed_times.h"
#include "server/measure/profile.h"

/* The last event's start is looked for in this much of the file's end, and then in that. */
#define SHORT_TAIL_BYTES (4 * KIB)
#define LONG_TAIL_BYTES (READER_BUFFER_BYTES / 2)

/* Until a file is this long, more bytes can change what format or layout it is taken for. */
static uint64_t least_size(const struct scan *scan)
{
    return plan_events(scan->job->request.plan) ? PROFILE_SAMPLE_BYTES : DETECT_HEAD_BYTES;
}

bool growth_may_follow(const struct scan *scan)
{
    const struct query *query = scan->job->request.query;
    return query->is_append_only && scan->remembered.is_on && !scan->is_sharded && !query->times.is_sorted &&
           scan->file.start == 0 && scan->file.end >= least_size(scan);
}

/* How much of `tail` comes before what may be unfinished; 0 if that cannot be seen. Where a later line may
 * continue an event, the last event is never known to be whole. */
static size_t size_of_whole(const struct scan *scan, struct bytes tail)
{
    const struct layout_profile *layout = scan->profile ? scan->profile->layout : NULL;
    const uint8_t *end = tail.size ? memrchr(tail.data, '\n', tail.size) : NULL;
    bool ends_with_line = !layout || !layout->traits.has_continuations;
    for (bool is_found = ends_with_line; end && !is_found;) {
        const uint8_t *before = memrchr(tail.data, '\n', (size_t)(end - tail.data));
        is_found = before && layout_starts_event(layout, (struct bytes){before + 1, (size_t)(end - before)});
        end = before;
    }
    return end ? (size_t)(end + 1 - tail.data) : 0;
}

/* 0 if there is none near the end. */
static uint64_t find_end_of_whole(const struct scan *scan, struct reader *reader)
{
    static const uint64_t sizes[] = {SHORT_TAIL_BYTES, LONG_TAIL_BYTES};
    const struct file *file = &scan->file;
    struct outcome left_for_the_count = {0};
    for (size_t i = 0; i < LENGTH_OF(sizes) && left_for_the_count.status == STATUS_OK; i++) {
        uint64_t from = file->end > sizes[i] ? file->end - sizes[i] : 0;
        size_t size = size_of_whole(scan, reader_peek(reader, file, from, file->end, &left_for_the_count));
        if (size > 0)
            return from + size;
    }
    return 0;
}

static uint64_t resume(struct scan *scan)
{
    struct buffer value = {0};
    uint64_t size;
    if (!remembered_get_prefix(scan, STORE_CHECKPOINT, &size, &value))
        return 0;
    bool is_resumed = aggregate_decode(scan->aggregate, buffer_bytes(&value)) &&
                      aggregate_check(scan->aggregate, &(struct outcome){0});
    buffer_fini(&value);
    if (!is_resumed)
        aggregate_clear(scan->aggregate);
    return is_resumed ? size : 0;
}

void growth_begin(struct scan *scan, struct reader *reader)
{
    struct growth *growth = &scan->growth;
    if (!growth_may_follow(scan))
        return;
    growth->whole.size = find_end_of_whole(scan, reader);
    growth->is_followed = file_digest(&scan->file, growth->whole.size, &growth->whole.digest);
    if (!growth->is_followed)
        return;
    indexed_times_begin(scan);
    growth->resumed_at = resume(scan);
}

void growth_save(struct scan *scan)
{
    const struct growth *growth = &scan->growth;
    struct outcome outcome = {0};
    (void)file_verify(&scan->file, &outcome);
    if (!aggregate_check(scan->aggregate, &outcome) || outcome.status != STATUS_OK)
        return;
    indexed_times_save_part(scan, growth->resumed_at, growth->whole.size);
    struct buffer value = {.limit = store_value_limit(scan->job->engine->store)};
    aggregate_encode(scan->aggregate, &value);
    if (!value.failed)
        remembered_put_prefix(scan, STORE_CHECKPOINT, growth->whole, buffer_bytes(&value));
    buffer_fini(&value);
}
