/* How many values fell near each other, for percentiles. Values share a bucket if their doubles agree in
 * sign, exponent and the top seven bits of the mantissa, so they differ by less than 0.8%. A bucket keeps the
 * greatest of its values, so a percentile is always a value that occurred. Zeroed buckets are empty. */
#ifndef HAYRAKE_RESULT_GROUPS_BUCKETS_H
#define HAYRAKE_RESULT_GROUPS_BUCKETS_H

#include "server/result/groups/group_memory.h"

struct bucket {
    double greatest;
    uint64_t count; /* 0 in a free slot */
};

struct buckets {
    struct bucket *slots;
    uint32_t used, capacity;
};

void buckets_fini(struct buckets *buckets, struct group_memory *memory);

/* `value` is finite, and `count` is not 0. False when memory runs out. */
bool buckets_add(struct buckets *buckets, double value, uint64_t count, struct group_memory *memory);

/* Adds values[i] once to targets[i]. Their cache misses overlap. */
bool buckets_add_all(struct buckets *const *targets, const double *values, size_t count,
                     struct group_memory *memory);

/* The value of nearest rank; `rank` is out of STATISTIC_FULL_RANK. False if there are no values. */
bool buckets_percentile(const struct buckets *buckets, uint32_t rank, double *value);

#endif
