/* The memory that the tables of one query may hold together. Any thread may use it. */
#ifndef HAYRAKE_GROUPS_ALLOWANCE_H
#define HAYRAKE_GROUPS_ALLOWANCE_H

#include <stdatomic.h>

#include "proto/base/bytes.h"

/* A block of a multiple of this size lies in huge pages, where the system has them. */
#define GROUP_MEMORY_HUGE_BYTES (2 * MIB)

enum groups_failure {
    GROUPS_OK,
    GROUPS_OVER_LIMIT, /* the allowance's own: --max-group-memory */
    GROUPS_OVER_QUOTA, /* its `reserve` refused: --max-memory */
    GROUPS_NO_MEMORY,
    GROUPS_MALFORMED /* the input of groups_decode() */
};

/* Set `limit`, and the rest if a larger quota is to be charged too. It outlives its tables. */
struct allowance {
    uint64_t limit;
    bool (*reserve)(void *quota, uint64_t size);
    void (*release)(void *quota, uint64_t size);
    void *quota;
    _Atomic uint64_t used;
};

/* One table's part of an allowance. It draws in steps, so that most allocations touch nothing shared. */
struct group_memory {
    struct allowance *allowance; /* or NULL for no limit */
    uint64_t used, drawn;
    enum groups_failure failure; /* the first */
};

/* Zeroed memory, or NULL with `failure` set. */
void *group_memory_allocate(struct group_memory *memory, size_t size);
/* The same for a hash table's slots, which are read before they are written. */
void *group_memory_allocate_slots(struct group_memory *memory, size_t size);
void group_memory_free(struct group_memory *memory, void *block, size_t size);
/* Charges memory that is allocated elsewhere. False with `failure` set. */
bool group_memory_charge(struct group_memory *memory, uint64_t size);
/* Takes back all that was charged so. */
void group_memory_discharge(struct group_memory *memory);

static inline void group_memory_fail(struct group_memory *memory, enum groups_failure failure)
{
    if (memory->failure == GROUPS_OK)
        memory->failure = failure;
}

#endif
