/* Finds the values of a batch that repeat an earlier one. With few groups nearly all do, and such a value
 * needs no key, hash or look-up of its own. It may miss a repeat, so it needs no seed. */
#ifndef HAYRAKE_RESULT_SINKS_REPEATS_H
#define HAYRAKE_RESULT_SINKS_REPEATS_H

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
    uint8_t sizes[1 << REPEATS_SLOT_BITS]; /* of the slots, or 0 for one that is not in use */
    struct repeat slots[1 << REPEATS_SLOT_BITS];
};

static inline void repeats_clear(struct repeats *repeats)
{
    memset(repeats->sizes, 0, sizeof repeats->sizes);
}

static inline uint64_t repeats_load(const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

static inline uint32_t repeats_load_half(const uint8_t *data)
{
    uint32_t half;
    memcpy(&half, data, sizeof half);
    return half;
}

/* `word_count` is a constant: the others are 0 in every value of this size. */
static inline __attribute__((always_inline)) uint32_t repeats_match(struct repeats *repeats,
                                                                    struct repeat value, size_t word_count)
{
    uint64_t sum = value.words[0] + 3 * value.words[1] + 5 * value.words[2];
    size_t index = sum * UINT64_C(0x9e3779b97f4a7c15) >> (64 - REPEATS_SLOT_BITS);
    struct repeat *slot = &repeats->slots[index];
    bool is_same =
        repeats->sizes[index] == value.size && slot->words[0] == value.words[0] &&
        (word_count == 1 || (slot->words[1] == value.words[1] && slot->words[2] == value.words[2]));
    if (__builtin_expect(is_same, 1))
        return slot->place;
    repeats->sizes[index] = (uint8_t)value.size;
    *slot = value;
    return value.place;
}

/* The place of an earlier value that equals this one, or else `place`. */
static inline uint32_t repeats_find(struct repeats *repeats, struct bytes value, uint32_t place)
{
    const uint8_t *data = value.data;
    size_t size = value.size;
    if (size - 8 <= REPEATS_MAX_BYTES - 8) {
        uint64_t front = repeats_load(data), middle = repeats_load(data + (size - 8) / 2),
                 back = repeats_load(data + size - 8);
        return repeats_match(repeats, (struct repeat){{front, middle, back}, (uint32_t)size, place}, 3);
    }
    uint64_t word;
    if (size - 4 < 4)
        word = (uint64_t)repeats_load_half(data) << 32 | repeats_load_half(data + size - 4);
    else if (size - 1 < 3)
        word = (uint64_t)data[0] << 16 | (uint64_t)data[size / 2] << 8 | data[size - 1];
    else
        return place;
    return repeats_match(repeats, (struct repeat){{word}, (uint32_t)size, place}, 1);
}

#endif
