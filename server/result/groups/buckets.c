/* A list of values, or a small hash table of their buckets. Runs on the thread that holds its group. */
#include "server/result/groups/buckets.h"

#include <math.h>
#include <sys/param.h>

#include "proto/base/number.h"
#include "server/result/groups/shape.h"

#define INDEX_BITS 19 /* a sign, eleven bits of exponent and seven of mantissa */
#define DIGIT_BITS 5
#define FIRST_SLOTS 2
#define FIRST_LISTED 4
/* Up to here a list grows fourfold, since moving it costs a miss of the cache whatever its size. */
#define SHORT_LIST 64
#define PREFETCHED_BYTES 512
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
    return (line * NEIGHBOURS + index % NEIGHBOURS) & (buckets->capacity - 1U);
}

static inline struct bucket *slot_for(const struct buckets *buckets, double value)
{
    uint32_t index = index_of(value), at = home_of(buckets, index);
    while (index_of(buckets->slots[at].greatest) != index && buckets->slots[at].count > 0)
        at = (at + 1) & (buckets->capacity - 1U);
    return &buckets->slots[at];
}

static size_t item_bytes(const struct buckets *buckets)
{
    return buckets->is_table ? sizeof *buckets->slots : sizeof *buckets->values;
}

void buckets_fini(struct buckets *buckets, struct group_memory *memory)
{
    group_memory_free(memory, buckets->slots, buckets->capacity * item_bytes(buckets));
    *buckets = (struct buckets){0};
}

/* ---- Adding ---- */

/* A table is at most half full. */
static uint32_t slots_for(uint32_t bucket_count)
{
    uint32_t capacity = FIRST_SLOTS;
    while (capacity / 2 < bucket_count)
        capacity *= 2;
    return capacity;
}

static inline void fill(struct buckets *table, struct bucket *slot, struct bucket added)
{
    if (slot->count == 0) {
        *slot = added;
        table->used++;
        return;
    }
    slot->greatest = added.greatest > slot->greatest ? added.greatest : slot->greatest;
    if (__builtin_add_overflow(slot->count, added.count, &slot->count))
        slot->count = UINT64_MAX;
}

static uint32_t item_count(const struct buckets *buckets)
{
    return buckets->is_table ? buckets->capacity : buckets->used;
}

/* Its count is 0 for a free slot. */
static struct bucket item_at(const struct buckets *buckets, uint32_t index)
{
    return buckets->is_table ? buckets->slots[index] : (struct bucket){buckets->values[index], 1};
}

/* `slots` are zeroed, and enough. */
static struct buckets copy_to_table(const struct buckets *buckets, struct bucket *slots, uint32_t capacity)
{
    struct buckets table = {.slots = slots, .capacity = capacity & INT32_MAX, .is_table = true};
    for (uint32_t i = 0; i < item_count(buckets); i++) {
        struct bucket item = item_at(buckets, i);
        if (item.count > 0)
            fill(&table, slot_for(&table, item.greatest), item);
    }
    return table;
}

struct buckets buckets_as_table(const struct buckets *buckets, struct bucket room[BUCKETS_ROOM])
{
    if (buckets->is_table)
        return *buckets;
    uint32_t capacity = slots_for(buckets->used);
    return copy_to_table(buckets, memset(room, 0, capacity * sizeof *room), capacity);
}

/* Whether a table of the list's buckets would take as much room as a list of that capacity. Buckets that lie
 * a multiple of eight octaves apart count as one, which only makes it a table sooner. */
static bool is_worth_listing(const struct buckets *list, uint32_t capacity)
{
    /* With more buckets than this, a table has four times as many slots. */
    const size_t too_few = capacity * sizeof(double) / sizeof(struct bucket) / 4;
    uint64_t seen[16] = {0};
    uint32_t count = 0;
    for (uint32_t i = 0; i < list->used && count <= too_few; i++) {
        uint32_t index = index_of(list->values[i]);
        uint64_t *word = &seen[index % LENGTH_OF(seen)], bit = UINT64_C(1) << index / LENGTH_OF(seen) % 64;
        count += !(*word & bit);
        *word |= bit;
    }
    return count > too_few;
}

static uint32_t count_buckets(const struct buckets *buckets)
{
    struct bucket room[BUCKETS_ROOM];
    return buckets_as_table(buckets, room).used;
}

static bool make_table(struct buckets *buckets, uint32_t bucket_count, struct group_memory *memory)
{
    uint32_t capacity = slots_for(bucket_count);
    struct bucket *slots = group_memory_allocate_slots(memory, capacity * sizeof *slots);
    if (!slots)
        return false;
    struct buckets table = copy_to_table(buckets, slots, capacity);
    buckets_fini(buckets, memory);
    *buckets = table;
    return true;
}

/* Gives a list room for `more` values, or else makes a table of it. */
static bool grow_list(struct buckets *list, uint32_t more, struct group_memory *memory)
{
    uint32_t capacity = FIRST_LISTED;
    while (capacity < list->used + more)
        capacity *= capacity < SHORT_LIST ? 4 : 2;
    if (capacity > BUCKETS_MAX_LISTED || (capacity > FIRST_LISTED && !is_worth_listing(list, capacity)))
        return make_table(list, count_buckets(list), memory);
    struct buckets larger = {.values = group_memory_allocate(memory, capacity * sizeof *list->values),
                             list->used,
                             capacity & INT32_MAX,
                             false};
    if (!larger.values)
        return false;
    if (list->used > 0)
        memcpy(larger.values, list->values, list->used * sizeof *list->values);
    buckets_fini(list, memory);
    *list = larger;
    return true;
}

static inline bool add_to_table(struct buckets *table, struct bucket added, struct group_memory *memory)
{
    struct bucket *slot = slot_for(table, added.greatest);
    if (slot->count == 0 && table->used >= table->capacity / 2U) {
        if (!make_table(table, table->used + 1, memory))
            return false;
        slot = slot_for(table, added.greatest);
    }
    fill(table, slot, added);
    return true;
}

static inline __attribute__((always_inline)) bool add(struct buckets *buckets, struct bucket added,
                                                      struct group_memory *memory)
{
    if (!buckets->is_table && added.count > buckets->capacity - buckets->used &&
        !grow_list(buckets, (uint32_t)MIN(added.count, BUCKETS_MAX_LISTED + 1), memory))
        return false;
    if (buckets->is_table)
        return add_to_table(buckets, added, memory);
    do
        buckets->values[buckets->used++] = added.greatest;
    while (--added.count > 0);
    return true;
}

bool buckets_add(struct buckets *buckets, double value, uint64_t count, struct group_memory *memory)
{
    return add(buckets, (struct bucket){value, count}, memory);
}

bool buckets_add_all(struct buckets *const *targets, const double *values, size_t count,
                     struct group_memory *memory)
{
    for (size_t i = 0; i < count; i++) {
        const struct buckets *target = targets[i];
        prefetch_after(target->slots, target->is_table
                                          ? home_of(target, index_of(values[i])) * sizeof *target->slots
                                          : target->used * sizeof *target->values);
    }
    for (size_t i = 0; i < count; i++) {
        if (!add(targets[i], (struct bucket){values[i], 1}, memory))
            return false;
    }
    return true;
}

bool buckets_merge(struct buckets *buckets, const struct buckets *other, struct group_memory *memory)
{
    for (uint32_t i = 0, count = item_count(other); i < count; i++) {
        struct bucket item = item_at(other, i);
        if (item.count > 0 && !add(buckets, item, memory))
            return false;
    }
    return true;
}

/* ---- Reading ---- */

void buckets_prefetch(const struct buckets *buckets)
{
    size_t size = MIN(item_count(buckets) * item_bytes(buckets), PREFETCHED_BYTES);
    for (size_t offset = 0; offset < size; offset += CACHE_LINE_BYTES)
        prefetch_after(buckets->slots, offset);
}

/* The place, from 1, of the value of that rank. */
static int128 place_of(int128 total, uint32_t rank)
{
    int128 place = (total * rank + STATISTIC_FULL_RANK - 1) / STATISTIC_FULL_RANK;
    return place < 1 ? 1 : place > total ? total : place;
}

/* Each round keeps the side of one index on which the place lies, with no branch for the others. */
static uint32_t select_index(const uint32_t *indexes, uint32_t count, uint32_t place)
{
    uint32_t sides[2][BUCKETS_MAX_LISTED];
    for (;;) {
        uint32_t pivot = indexes[count / 2], below = 0, above = 0;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t index = indexes[i];
            sides[0][below] = sides[1][above] = index;
            below += index < pivot;
            above += index > pivot;
        }
        if (place > below && place <= count - above)
            return pivot;
        bool is_above = place > below;
        place -= is_above ? count - above : 0;
        indexes = sides[is_above];
        count = is_above ? above : below;
    }
}

/* The wanted value is the greatest of those that lie in no later bucket. */
static double select_listed(const struct buckets *list, uint32_t place)
{
    uint32_t indexes[BUCKETS_MAX_LISTED];
    for (uint32_t i = 0; i < list->used; i++)
        indexes[i] = index_of(list->values[i]);
    uint32_t wanted = place == list->used ? UINT32_MAX : select_index(indexes, list->used, place);
    double greatest = -INFINITY;
    for (uint32_t i = 0; i < list->used; i++) {
        double value = (const double[]){-INFINITY, list->values[i]}[indexes[i] <= wanted];
        greatest = value > greatest ? value : greatest;
    }
    return greatest;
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
    if (!buckets->is_table) {
        *value = select_listed(buckets, (uint32_t)place_of(buckets->used, rank));
        return true;
    }
    int128 total = 0;
    for (uint32_t i = 0; i < buckets->capacity; i++)
        total += buckets->slots[i].count;
    *value = select_bucket(buckets, place_of(total, rank))->greatest;
    return true;
}
