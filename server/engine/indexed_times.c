/* A scan's time index. Runs on the worker that holds the scan. */
#include "server/engine/indexed_times.h"

#include <stdlib.h>

#include "server/engine/rounds.h"
#include "server/execute/profile.h"
#include "server/execute/time_index.h"
#include "server/result/doubts.h"

struct indexed_times {
    struct time_index index;
    bool is_put_off; /* nothing is added, and the index is kept empty, which tells the next scan to fill it */
    bool has_narrowed;
};

static bool load(struct scan *scan, struct indexed_times *times)
{
    struct buffer value = {0};
    uint64_t size;
    bool is_growing = scan->growth.is_followed;
    if (is_growing ? !remembered_get_prefix(scan, STORE_TIME_INDEX, &size, &value)
                   : !remembered_get(scan, STORE_TIME_INDEX, &value))
        return false;
    struct wire wire = {.rest = buffer_bytes(&value)};
    bool is_loaded = time_index_decode(&times->index, &wire);
    buffer_fini(&value);
    return is_loaded;
}

/* Reading the times that a query would skip can take as long as the query, and is lost on a file that is
 * asked about once. */
static bool is_costly(const struct scan *scan)
{
    return profile_skips_events(scan->profile, plan_events(scan->job->request.plan));
}

void indexed_times_begin(struct scan *scan)
{
    const struct query *query = scan->job->request.query;
    if (scan->times || !query->times.are_needed || query->times.is_sorted || query->events.lists_fields ||
        !(scan->growth.is_followed || scan->remembered.is_settled))
        return;
    struct indexed_times *times = scan->times = calloc(1, sizeof *times);
    if (!times)
        return;
    time_index_init(&times->index);
    times->is_put_off = !load(scan, times) && is_costly(scan);
    if (times->is_put_off)
        times->index.limit = 0;
    else if (scan->growth.is_followed)
        times->index.limit = scan->growth.whole.size;
    else if (times->index.covered > 0)
        times->index.limit = times->index.covered;
}

void indexed_times_free(struct scan *scan)
{
    if (scan->times)
        time_index_fini(&scan->times->index);
    free(scan->times);
    scan->times = NULL;
}

void indexed_times_give_up(struct scan *scan)
{
    if (!scan->times)
        return;
    scan->times->index.limit = 0;
    scan->times->index.has_failed = true;
}

struct time_index *indexed_times_index(const struct scan *scan)
{
    return scan->times ? &scan->times->index : NULL;
}

/* The first block is always read, since it shows which fields there are. Returns how many ranges there are.
 */
static size_t list_ranges(const struct time_index *index, struct time_window window, uint64_t content_size,
                          struct byte_range *ranges)
{
    size_t count = 0;
    for (size_t block = 0; block <= index->covered / TIME_BLOCK_BYTES; block++) {
        uint64_t from = block * TIME_BLOCK_BYTES;
        bool has_new_bytes = from + TIME_BLOCK_BYTES > index->covered && content_size > index->covered;
        if (block > 0 && !has_new_bytes &&
            !time_index_may_hold(index, block, window.since_ns, window.until_ns))
            continue;
        if (count == 0 || ranges[count - 1].to < from)
            ranges[count++].from = from;
        ranges[count - 1].to = has_new_bytes ? UINT64_MAX : from + TIME_BLOCK_BYTES;
    }
    return count;
}

static bool may_leave_blocks_out(const struct layout_profile *layout)
{
    return layout->traits.cut != LAYOUT_CUT_NEVER && !layout->traits.needs_start;
}

void indexed_times_narrow(struct scan *scan)
{
    struct indexed_times *times = scan->times;
    if (!times || !may_leave_blocks_out(scan->profile->layout) || scan_needs_one_tally(scan))
        return;
    struct time_window window = rounds_window(scan);
    if (window.since_ns == INT64_MIN && window.until_ns == INT64_MAX)
        return;
    struct byte_range *kept = calloc(times->index.covered / TIME_BLOCK_BYTES / 2 + 1, sizeof *kept);
    uint64_t before = ranges_most_bytes(&scan->ranges);
    if (kept &&
        ranges_narrow(&scan->ranges, kept,
                      list_ranges(&times->index, window, scan_whole_range(scan).to, kept)) &&
        ranges_most_bytes(&scan->ranges) < before) {
        times->has_narrowed = true;
        rounds_note_unread(scan);
    }
    free(kept);
}

/* The blocks that were left out may have the field, or make the suspects few. */
static bool needs_other_blocks(struct aggregate *aggregate)
{
    return aggregate &&
           (!field_checks_all_seen(aggregate_field_checks(aggregate)) || doubts_have_suspects(aggregate));
}

bool indexed_times_need_more(struct scan *scan, struct aggregate *events)
{
    if (!scan->times || !scan->times->has_narrowed)
        return false;
    scan->times->has_narrowed = false;
    return needs_other_blocks(events) || needs_other_blocks(scan->aggregate);
}

void indexed_times_save(struct scan *scan, uint64_t from, uint64_t to)
{
    struct indexed_times *times = scan->times;
    if (!times || times->index.has_failed || from > times->index.covered || to <= times->index.covered)
        return;
    times->index.covered = times->is_put_off ? 0 : to;
    struct buffer value = {0};
    time_index_encode(&times->index, &value);
    if (!value.failed && scan->growth.is_followed)
        remembered_put_prefix(scan, STORE_TIME_INDEX, scan->growth.whole, buffer_bytes(&value));
    else if (!value.failed)
        remembered_put(scan, STORE_TIME_INDEX, buffer_bytes(&value));
    buffer_fini(&value);
}
