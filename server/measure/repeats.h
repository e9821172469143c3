/* Finds the values of a batch that repeat an earlier one. With few groups nearly all do, and such a value
 * needs no key, hash or look-up of its own. It may miss a repeat, so it needs no seed. */
#ifndef HAYRAKE_MEASURE_REPEATS_H
#define HAYRAKE_MEASURE_REPEATS_H

#include "proto/base/bytes.h"

#define REPEATS_SLOT_BITS 8
#define REPEATS_MAX_BYTES 24
/* With more groups than this, too many of them share a slot. */
#define REPEATS_MAX_GROUPS 64

/* Words that overlap, and together hold every byte of a value. */
struct repeat {
    uint64_t words[3];
    uint32_t size, place;
};

struct repeats {
    bool is_used[1 << REPEATS_SLOT_BITS];
    struct repeat slots[1 << REPEATS_SLOT_BITS];
};

static inline void repeats_clear(struct repeats *repeats)
{
    memset(repeats->is_used, 0, sizeof repeats->is_used);
}

static inline uint64_t repeats_load(const uint8_t *data, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, data, size);
    return word;
}

/* The place of an earlier value that equals this one, or else `place`. */
static inline uint32_t repeats_find(struct repeats *repeats, struct bytes value, uint32_t place)
{
    if (value.size == 0 || value.size > REPEATS_MAX_BYTES)
        return place;
    uint64_t front, middle = 0, back = 0;
    if (value.size >= 8) {
        front = repeats_load(value.data, 8);
        middle = repeats_load(value.data + (value.size - 8) / 2, 8);
        back = repeats_load(value.data + value.size - 8, 8);
    } else if (value.size >= 4) {
        front = repeats_load(value.data, 4);
        back = repeats_load(value.data + value.size - 4, 4);
    } else {
        front = (uint64_t)value.data[0] << 16 | (uint64_t)value.data[value.size / 2] << 8 |
                value.data[value.size - 1];
    }
    size_t index = (front + 3 * middle + 5 * back) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - REPEATS_SLOT_BITS);
    struct repeat *slot = &repeats->slots[index];
    if (repeats->is_used[index] && ((slot->words[0] ^ front) | (slot->words[1] ^ middle) |
                                    (slot->words[2] ^ back) | (slot->size ^ value.size)) == 0)
        return slot->place;
    repeats->is_used[index] = true;
    *slot = (struct repeat){{front, middle, back}, (uint32_t)value.size, place};
    return place;
}

#endif
