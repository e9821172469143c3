/* The state of one measure in one group. Each kind of cell has one entry in a table, which is all that a new
 * kind needs beside a way to add to it. A zeroed cell is empty. */
#ifndef HAYRAKE_RESULT_GROUPS_CELLS_H
#define HAYRAKE_RESULT_GROUPS_CELLS_H

#include "proto/base/number.h"
#include "proto/base/wire.h"
#include "server/result/groups/group_memory.h"
#include "server/result/groups/shape.h"

/* Those that return false have set the memory's failure, except `decode` when its input is malformed. */
struct cell_type {
    size_t size; /* a multiple of 8 */
    /* NULL for a cell that takes no numbers, or takes them in batches as buckets do. */
    bool (*add_number)(void *cell, const struct number *number, struct group_memory *memory);
    bool (*combine)(void *cell, const void *other, struct group_memory *memory);
    /* False if the value is null. NULL for a cell of texts. */
    bool (*value)(const void *cell, const struct shaped_measure *measure, struct number *value);
    /* These two are NULL for sparse counts. */
    void (*encode)(const void *cell, struct buffer *out);
    /* Adds to what the cell holds. */
    bool (*decode)(void *cell, struct wire *in, struct group_memory *memory);
    /* These two are NULL for a cell that holds no memory, and the second if it holds little. Of two cells,
     * the heavier is kept in a merge. */
    void (*fini)(void *cell, struct group_memory *memory);
    size_t (*weight)(const void *cell);
    /* Starts to fetch what the cell points to. It may be NULL. */
    void (*prefetch)(const void *cell);
};

/* By enum cell_kind. A CELL_COUNT is a uint64_t, a CELL_SPARSE_COUNTS a `struct counts`, a CELL_SET a key
 * table without payloads, and a CELL_BUCKETS a `struct buckets`. */
extern const struct cell_type cell_types[];

/* That of CELL_COUNT, for loops over many groups. */
static inline bool count_combine(void *cell, const void *other, struct group_memory *memory)
{
    uint64_t *count = cell;
    if (!__builtin_add_overflow(*count, *(const uint64_t *)other, count))
        return true;
    *count = UINT64_MAX;
    group_memory_fail(memory, GROUPS_MALFORMED);
    return false;
}

#endif
