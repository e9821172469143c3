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

/* Of many groups most have few values, and a list of those takes less room and time than a hash table of
 * their buckets. So the values are listed as they come, until the list would be the larger, or longer than
 * this. */
#define BUCKETS_MAX_LISTED 1024

struct buckets {
    union {
        double *values;
        struct bucket *slots;
    };
    uint32_t used;
    uint32_t capacity : 31, is_table : 1;
};

void buckets_fini(struct buckets *buckets, struct group_memory *memory);

/* `value` is finite, and `count` is not 0. False when memory runs out. */
bool buckets_add(struct buckets *buckets, double value, uint64_t count, struct group_memory *memory);

/* Adds values[i] once to targets[i]. Their cache misses overlap. */
bool buckets_add_all(struct buckets *const *targets, const double *values, size_t count,
                     struct group_memory *memory);

bool buckets_merge(struct buckets *buckets, const struct buckets *other, struct group_memory *memory);

/* For buckets that are soon to be read. */
void buckets_prefetch(const struct buckets *buckets);

/* The same buckets as a table that is only to be read, whose slots may lie in `room`. */
#define BUCKETS_ROOM (2 * BUCKETS_MAX_LISTED)
struct buckets buckets_as_table(const struct buckets *buckets, struct bucket room[BUCKETS_ROOM]);

/* The value of nearest rank; `rank` is out of STATISTIC_FULL_RANK. False if there are no values. */
bool buckets_percentile(const struct buckets *buckets, uint32_t rank, double *value);

#endif
