/* Growing an array from malloc. */
#ifndef HAYRAKE_BASE_ARRAY_H
#define HAYRAKE_BASE_ARRAY_H

#include <stdlib.h>

#include "proto/base/bytes.h"

static inline bool array_grow(void *address_of_items, size_t *capacity, size_t count, size_t item_size)
{
    void *items;
    size_t larger = count > 2 * *capacity + 4 ? count : 2 * *capacity + 4;
    memcpy((void *)&items, address_of_items, sizeof items);
    if (!(items = reallocarray(items, larger, item_size)))
        return false;
    memcpy(address_of_items, (void *)&items, sizeof items);
    *capacity = larger;
    return true;
}

/* Makes room for `count` items, and at least doubles the array if it has to grow. False when out of memory.
 */
#define ARRAY_RESERVE(items, capacity, count)                                                                \
    ((count) <= (capacity) || array_grow((void *)&(items), &(capacity), count, sizeof *(items)))

#endif
