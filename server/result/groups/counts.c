/* Sparse counts, in a table with linear probing that is at most half full. Runs on the thread that holds
 * them. */
#include "server/result/groups/counts.h"

#include "proto/base/digits.h"

#define FIRST_CAPACITY 8
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

void counts_fini(struct counts *counts, struct group_memory *memory)
{
    group_memory_free(memory, counts->slots, counts->capacity * sizeof *counts->slots);
    *counts = (struct counts){0};
}

/* A table that grew is let go, or one large row would slow every later one. */
void counts_clear(struct counts *counts, struct group_memory *memory)
{
    if (counts->capacity != FIRST_CAPACITY) {
        counts_fini(counts, memory);
        return;
    }
    if (counts->used > 0)
        memset(counts->slots, 0, FIRST_CAPACITY * sizeof *counts->slots);
    counts->used = 0;
}

static struct counts_slot *find(const struct counts *counts, size_t measure)
{
    size_t mask = counts->capacity - 1;
    size_t index = (measure * GOLDEN_RATIO >> 32) & mask;
    while (counts->slots[index].count && counts->slots[index].measure != measure)
        index = (index + 1) & mask;
    return &counts->slots[index];
}

static bool reserve(struct counts *counts, size_t used, struct group_memory *memory)
{
    if (2 * used <= counts->capacity)
        return true;
    struct counts larger = {.capacity = FIRST_CAPACITY, .used = counts->used};
    while (2 * used > larger.capacity)
        larger.capacity *= 2;
    larger.slots = group_memory_allocate(memory, larger.capacity * sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < counts->capacity; i++) {
        if (counts->slots[i].count)
            *find(&larger, counts->slots[i].measure) = counts->slots[i];
    }
    counts_fini(counts, memory);
    *counts = larger;
    return true;
}

bool counts_add(struct counts *counts, size_t measure, uint64_t count, struct group_memory *memory)
{
    if (count == 0)
        return true;
    if (!reserve(counts, (size_t)counts->used + 1, memory))
        return false;
    struct counts_slot *slot = find(counts, measure);
    counts->used += slot->count == 0;
    *slot = (struct counts_slot){multiply_add(slot->count, 1, count), measure};
    return true;
}

uint64_t counts_get(const struct counts *counts, size_t measure)
{
    return counts->capacity ? find(counts, measure)->count : 0;
}

/* Here and in decoding, room is made first: keys that come in the order of a larger table would crowd. */
bool counts_merge(struct counts *into, const struct counts *from, struct group_memory *memory)
{
    bool good = reserve(into, from->used, memory);
    for (size_t i = 0; good && i < from->capacity; i++)
        good = counts_add(into, from->slots[i].measure, from->slots[i].count, memory);
    return good;
}

void counts_encode(const struct counts *counts, struct buffer *out)
{
    wire_add_number(out, counts->used);
    for (size_t i = 0; i < counts->capacity; i++) {
        if (!counts->slots[i].count)
            continue;
        wire_add_number(out, counts->slots[i].measure);
        wire_add_number(out, counts->slots[i].count);
    }
}

void counts_decode(struct counts *counts, size_t measure_count, struct wire *wire,
                   struct group_memory *memory)
{
    uint64_t left = wire_take_at_most(wire, measure_count);
    (void)reserve(counts, left, memory);
    for (; left > 0 && !wire->failed; left--) {
        size_t measure = wire_take_at_most(wire, measure_count - 1);
        (void)counts_add(counts, measure, wire_take_number(wire), memory);
    }
}
