/* Joins the counted parts of a content. Runs on the thread that holds the list. */
#include "server/result/extents.h"

#include <stdlib.h>

#include "proto/base/array.h"

void extents_fini(struct extents *extents)
{
    free(extents->items);
    *extents = (struct extents){0};
}

static size_t count_before(const struct extents *extents, uint64_t start)
{
    size_t low = 0, high = extents->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (extents->items[middle].start < start)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void extents_add(struct extents *extents, struct extent extent,
                 void (*on_join)(void *context, struct extent later, uint64_t newlines), void *context)
{
    if (extent.start >= extent.end)
        return;
    extents->failed |= !ARRAY_RESERVE(extents->items, extents->capacity, extents->count + 1);
    if (extents->failed)
        return;
    struct extent *items = extents->items;
    size_t first = count_before(extents, extent.start), after = first;
    if (after < extents->count && items[after].start == extent.end) {
        struct extent later = items[after++];
        on_join(context, later, extent.newlines);
        extent = (struct extent){extent.start, later.end, extent.newlines + later.newlines};
    }
    if (first > 0 && items[first - 1].end == extent.start) {
        struct extent earlier = items[--first];
        on_join(context, extent, earlier.newlines);
        extent = (struct extent){earlier.start, extent.end, earlier.newlines + extent.newlines};
    }
    memmove(items + first + 1, items + after, (extents->count - after) * sizeof *items);
    items[first] = extent;
    extents->count = extents->count + 1 - (after - first);
}

/* Whoever gives no extents has numbered the lines from the start. */
bool extents_reach(const struct extents *extents, struct position position)
{
    return extents->count == 0 || (extents->items[0].start == 0 && position.offset < extents->items[0].end);
}
