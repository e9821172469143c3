/* The parts of a file that are left to count. Runs on one worker at a time. */
#include "server/engine/ranges.h"

#include <stdlib.h>
#include <sys/param.h>

void ranges_init(struct ranges *ranges, struct byte_range whole)
{
    *ranges = (struct ranges){.current = whole};
}

void ranges_fini(struct ranges *ranges)
{
    free(ranges->later);
}

/* False when none is left. */
static bool fill_current(struct ranges *ranges)
{
    if (ranges->current.from == ranges->current.to && ranges->next < ranges->count) {
        ranges->current = ranges->later[ranges->next++];
        ranges->later_bytes -= byte_range_size(ranges->current);
    }
    return ranges->current.from < ranges->current.to;
}

bool ranges_narrow(struct ranges *ranges, const struct byte_range *kept, size_t count)
{
    struct ranges narrowed = {.shard = ranges->shard, .path = ranges->path};
    narrowed.later = calloc(1 + ranges->count + count, sizeof *narrowed.later);
    if (!narrowed.later)
        return false;
    for (size_t i = 0; i < count && fill_current(ranges);) {
        struct byte_range *current = &ranges->current;
        struct byte_range both = {MAX(kept[i].from, current->from), MIN(kept[i].to, current->to)};
        if (both.from < both.to) {
            narrowed.later[narrowed.count++] = both;
            narrowed.later_bytes += byte_range_size(both);
        }
        if (kept[i].to < current->to)
            i++;
        else
            current->from = current->to;
    }
    ranges_fini(ranges);
    *ranges = narrowed;
    return true;
}

void ranges_narrow_to_shard(struct ranges *ranges, const struct shard *shard, const char *path)
{
    ranges->shard = shard;
    ranges->path = path;
}

bool ranges_split(struct ranges *ranges, uint64_t bytes, bool from_end, struct ranges *part)
{
    *part = (struct ranges){.later = calloc(1 + ranges->count, sizeof *part->later)};
    if (!part->later)
        return false;
    uint64_t total = ranges_most_bytes(ranges), skipped = from_end ? total - MIN(bytes, total) : 0;
    struct ranges walked = *ranges;
    for (; fill_current(&walked) && part->later_bytes < bytes; walked.current.from = walked.current.to) {
        struct byte_range range = walked.current;
        range.from += MIN(skipped, byte_range_size(range));
        skipped -= range.from - walked.current.from;
        range.to = range.from + MIN(byte_range_size(range), bytes - part->later_bytes);
        part->later[part->count] = range;
        part->count += range.from < range.to;
        part->later_bytes += byte_range_size(range);
    }
    if (part->count == 0 ||
        ranges_narrow(ranges,
                      from_end ? &(struct byte_range){0, part->later->from}
                               : &(struct byte_range){part->later[part->count - 1].to, UINT64_MAX},
                      1))
        return true;
    part->count = part->later_bytes = 0;
    return false;
}

uint64_t ranges_most_bytes(const struct ranges *ranges)
{
    return byte_range_size(ranges->current) + ranges->later_bytes;
}

struct byte_range ranges_take(struct ranges *ranges, uint64_t bytes, uint64_t alignment, struct stop *stop)
{
    const struct shard *shard = ranges->shard;
    while (fill_current(ranges)) {
        struct byte_range taken = ranges->current;
        if (shard)
            taken.to = taken.from +
                       MIN(byte_range_size(taken), shard->range_bytes - taken.from % shard->range_bytes);
        bool is_owned = !shard || shard_owns(shard, ranges->path, taken.from / shard->range_bytes) ||
                        stop_check(stop, NULL);
        if (is_owned)
            taken.to = MIN(taken.to, (taken.from + bytes) / alignment * alignment);
        ranges->current.from = taken.to;
        if (is_owned)
            return taken;
    }
    return (struct byte_range){0};
}
