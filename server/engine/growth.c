/* The checkpoints of a growing file. Runs on the worker that holds the scan. */
#include "server/engine/indexed_times.h"
#include "server/execute/profile.h"

/* The last event's start is looked for in this much of the file's end, and then in that. */
#define SHORT_TAIL_BYTES (4 * KIB)
#define LONG_TAIL_BYTES (READER_BUFFER_BYTES / 2)

/* Until a file has the bytes of a head, more can change what format or layout it is taken for. */
bool growth_may_follow(const struct scan *scan)
{
    const struct query *query = scan->job->request.query;
    return scan->remembered.only_grows && scan->remembered.is_on && !scan->is_sharded &&
           !query->times.is_sorted && !query->events.examples.is_streamed &&
           query->events.examples.context == 0 && scan->object.is_whole &&
           scan->object.size >= scan->job->head_bytes;
}

/* Where the events start that are open after `lines`, which end at `end`. It is 0 if the lines show no start
 * of an event. They begin in mid-text, so the answer may be wrong. The count then finds that its seam does
 * not hold, and keeps no checkpoint. */
static uint64_t start_of_open_events(const struct scan *scan, struct bytes lines, uint64_t end)
{
    const struct layout_profile *layout = scan->profile ? scan->profile->layout : NULL;
    if (!layout || layout->single_lines || layout->traits.takes_pieces)
        return end;
    struct tally *tally = scan_new_tally(scan, &(struct outcome){0});
    if (!tally)
        return 0;
    tally_begin_span(tally, scan->profile, end - lines.size, end == lines.size ? TALLY_AT_START : 0);
    tally_feed(tally, lines);
    struct cursor cursor = tally_suspend(tally);
    tally_free(tally);
    bool is_known =
        !layout->traits.has_continuations || !cursor.streams[0].is_unknown || !cursor.streams[1].is_unknown;
    return is_known ? cursor_first_open(&cursor) : 0;
}

/* 0 if there is none near the end. */
static uint64_t find_end_of_whole(const struct scan *scan, struct reader *reader)
{
    static const uint64_t sizes[] = {SHORT_TAIL_BYTES, LONG_TAIL_BYTES};
    const struct object *object = &scan->object;
    struct outcome left_for_the_count = {0};
    uint64_t found = 0;
    for (size_t i = 0; i < LENGTH_OF(sizes) && !found && left_for_the_count.status == STATUS_OK; i++) {
        uint64_t from = object->size > sizes[i] ? object->size - sizes[i] : 0;
        struct bytes tail = reader_peek(reader, object, from, object->size, &left_for_the_count);
        const uint8_t *newline = tail.size ? memrchr(tail.data, '\n', tail.size) : NULL;
        size_t size = newline ? (size_t)(newline + 1 - tail.data) : 0;
        found = newline ? start_of_open_events(scan, bytes_first(tail, size), from + size) : 0;
    }
    return found;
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
    growth->is_followed = object_digest(&scan->object, growth->whole.size, &growth->whole.digest);
    if (!growth->is_followed)
        return;
    indexed_times_begin(scan);
    growth->resumed_at = resume(scan);
}

void growth_save(struct scan *scan)
{
    const struct growth *growth = &scan->growth;
    struct outcome outcome = {0};
    (void)object_verify(&scan->object, &outcome);
    if (!aggregate_check(scan->aggregate, &outcome) || outcome.status != STATUS_OK)
        return;
    indexed_times_save(scan, growth->resumed_at, growth->whole.size);
    struct buffer value = {.limit = store_value_limit(scan->job->engine->store)};
    aggregate_encode(scan->aggregate, &value);
    if (!value.failed)
        remembered_put_prefix(scan, STORE_CHECKPOINT, growth->whole, buffer_bytes(&value));
    buffer_fini(&value);
}
