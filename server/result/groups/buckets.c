/* A small hash table of buckets. Runs on the thread that holds its group. */
#include "server/result/groups/buckets.h"

#include "proto/base/number.h"
#include "server/result/groups/shape.h"

#define INDEX_BITS 19 /* a sign, eleven bits of exponent and seven of mantissa */
#define DIGIT_BITS 5
#define FIRST_CAPACITY 2
#define NEIGHBOURS 4

/* Indexes are in the order of their values. */
static uint32_t index_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint32_t)((bits ^ (-(bits >> 63) | UINT64_C(1) << 63)) >> (64 - INDEX_BITS));
}

/* Neighbours are busy together, so a few of them share a cache line, and multiplying by the golden ratio
 * spreads those lines evenly. It needs no seed: with so few indexes, no choice of them makes a run of more
 * than a few thousand slots. */
static uint32_t home_of(const struct buckets *buckets, uint32_t index)
{
    uint32_t spread = index / NEIGHBOURS * UINT32_C(2654435769);
    uint32_t line = (uint32_t)((uint64_t)spread * buckets->capacity >> 32) / NEIGHBOURS;
    return (line * NEIGHBOURS + index % NEIGHBOURS) & (buckets->capacity - 1);
}

static inline struct bucket *slot_for(const struct buckets *buckets, double value)
{
    uint32_t index = index_of(value), at = home_of(buckets, index);
    while (index_of(buckets->slots[at].greatest) != index && buckets->slots[at].count > 0)
        at = (at + 1) & (buckets->capacity - 1);
    return &buckets->slots[at];
}

void buckets_fini(struct buckets *buckets, struct group_memory *memory)
{
    group_memory_free(memory, buckets->slots, buckets->capacity * sizeof *buckets->slots);
    *buckets = (struct buckets){0};
}

static bool grow(struct buckets *buckets, struct group_memory *memory)
{
    uint32_t capacity = buckets->capacity ? 2 * buckets->capacity : FIRST_CAPACITY;
    struct buckets larger = {group_memory_allocate_slots(memory, capacity * sizeof *larger.slots),
                             buckets->used, capacity};
    if (!larger.slots)
        return false;
    for (uint32_t i = 0; buckets->slots && i < buckets->capacity; i++) {
        if (buckets->slots[i].count > 0)
            *slot_for(&larger, buckets->slots[i].greatest) = buckets->slots[i];
    }
    buckets_fini(buckets, memory);
    *buckets = larger;
    return true;
}

bool buckets_add(struct buckets *buckets, double value, uint64_t count, struct group_memory *memory)
{
    struct bucket *bucket = buckets->slots ? slot_for(buckets, value) : NULL;
    if (bucket && bucket->count > 0) {
        bucket->greatest = value > bucket->greatest ? value : bucket->greatest;
        if (__builtin_add_overflow(bucket->count, count, &bucket->count))
            bucket->count = UINT64_MAX;
        return true;
    }
    if ((!bucket || buckets->used >= buckets->capacity / 2) && !grow(buckets, memory))
        return false;
    *slot_for(buckets, value) = (struct bucket){value, count};
    buckets->used++;
    return true;
}

bool buckets_add_all(struct buckets *const *targets, const double *values, size_t count,
                     struct group_memory *memory)
{
    for (size_t i = 0; i < count; i++) {
        if (targets[i]->slots)
            __builtin_prefetch(&targets[i]->slots[home_of(targets[i], index_of(values[i]))], 1);
    }
    for (size_t i = 0; i < count; i++) {
        struct bucket *bucket = targets[i]->slots ? slot_for(targets[i], values[i]) : NULL;
        if (bucket && bucket->count > 0 && bucket->count < UINT64_MAX) {
            bucket->greatest = values[i] > bucket->greatest ? values[i] : bucket->greatest;
            bucket->count++;
        } else if (!buckets_add(targets[i], values[i], 1, memory)) {
            return false;
        }
    }
    return true;
}

/* Settles the wanted bucket's index a digit at a time, from the top, which needs no sorted copy. */
static const struct bucket *select_bucket(const struct buckets *buckets, int128 place)
{
    const struct bucket *found = NULL;
    uint32_t prefix = 0;
    for (int shift = INDEX_BITS / DIGIT_BITS * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        int128 counts[1 << DIGIT_BITS] = {0};
        const struct bucket *members[1 << DIGIT_BITS] = {0};
        for (const struct bucket *at = buckets->slots; at < buckets->slots + buckets->capacity; at++) {
            uint32_t digit = (index_of(at->greatest) >> shift) - (prefix << DIGIT_BITS);
            if (at->count > 0 && digit < LENGTH_OF(counts)) {
                counts[digit] += at->count;
                members[digit] = at;
            }
        }
        uint32_t digit = 0;
        for (; place > counts[digit]; digit++)
            place -= counts[digit];
        prefix = prefix << DIGIT_BITS | digit;
        found = members[digit];
    }
    return found;
}

bool buckets_percentile(const struct buckets *buckets, uint32_t rank, double *value)
{
    if (buckets->used == 0)
        return false;
    int128 total = 0;
    for (uint32_t i = 0; i < buckets->capacity; i++)
        total += buckets->slots[i].count;
    int128 place = (total * rank + STATISTIC_FULL_RANK - 1) / STATISTIC_FULL_RANK;
    *value = select_bucket(buckets, place < 1 ? 1 : place > total ? total : place)->greatest;
    return true;
}
