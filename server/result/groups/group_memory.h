/* The memory of one table of groups. One thread uses it at a time. */
#ifndef HAYRAKE_RESULT_GROUPS_GROUP_MEMORY_H
#define HAYRAKE_RESULT_GROUPS_GROUP_MEMORY_H

#include "proto/base/bytes.h"
#include "proto/base/quota.h"

/* A block of a multiple of this size lies in huge pages, where the system has them. */
#define GROUP_MEMORY_HUGE_BYTES (2 * MIB)

#define CACHE_LINE_BYTES 64

enum groups_failure {
    GROUPS_OK,
    GROUPS_OVER_LIMIT, /* of the table's own quota: --max-group-memory */
    GROUPS_NO_MEMORY,  /* under --max-memory */
    GROUPS_MALFORMED   /* the input of groups_decode() */
};

/* It reserves in steps, so that most allocations touch nothing shared. */
struct group_memory {
    struct reservation reserved;
    uint64_t used;
    uint64_t freed;              /* since it last gave some back */
    enum groups_failure failure; /* the first */
};

/* Zeroed memory, or NULL with `failure` set. */
void *group_memory_allocate(struct group_memory *memory, size_t size);
/* The same for a hash table's slots, which are read before they are written. */
void *group_memory_allocate_slots(struct group_memory *memory, size_t size);
void group_memory_free(struct group_memory *memory, void *block, size_t size);

/* Whether it has not failed. If it has, `outcome` says so of the `holders`, such as "the groups". */
bool group_memory_check(const struct group_memory *memory, const char *holders, struct outcome *outcome);

/* The address may lie outside the block, where no pointer may point. */
static inline __attribute__((always_inline)) void prefetch_after(const void *start, size_t offset)
{
    __builtin_prefetch((const void *)((uintptr_t)start + offset)); // NOLINT(performance-no-int-to-ptr)
}

static inline void group_memory_fail(struct group_memory *memory, enum groups_failure failure)
{
    if (memory->failure == GROUPS_OK)
        memory->failure = failure;
}

#endif
