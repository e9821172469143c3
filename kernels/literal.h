/* Finding one literal, in time linear in the data whatever it holds. The rules of kernels.h apply. */
#ifndef HAYRAKE_KERNELS_LITERAL_H
#define HAYRAKE_KERNELS_LITERAL_H

#include <string.h>

#include "kernels/kernels.h"

#define LITERAL_NONE SIZE_MAX
#define LITERAL_PROBES 3
#define LITERAL_CASE_BIT 0x20

/* A test of one place, which the vector tiers make first: (byte | fold) is from highest - span to highest. */
struct probe {
    size_t place;
    uint8_t fold, highest, span;
};

struct literal {
    size_t size;
    bool caseless;   /* for ASCII letters */
    bool whole_word; /* no letter, digit or underscore may touch it */

    /* A byte of data matches at place i if (byte | folds[i]) == bytes[i]. */
    const uint8_t *bytes, *folds;
    /* borders[i] is the length of the longest proper prefix of bytes[0..i] that is also its suffix. */
    const uint32_t *borders;
    struct probe probes[LITERAL_PROBES];
};

static inline size_t literal_storage_bytes(size_t size)
{
    return size * (sizeof(uint32_t) + 2);
}

/* `size` is below 4 GiB. `storage` is aligned as by malloc, and lives as long as the literal. */
void literal_init(struct literal *literal, const uint8_t *text, size_t size, bool caseless, bool whole_word,
                  void *storage);

/* A rough guess at how many bytes of a log, in LITERAL_ALL_FREQUENCIES, are this one. */
#define LITERAL_ALL_FREQUENCIES 1008
unsigned literal_byte_frequency(uint8_t byte);

static inline uint64_t literal_word_at(const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

static inline bool literal_is_letter(uint8_t byte)
{
    return (uint8_t)((byte | LITERAL_CASE_BIT) - 'a') < 26;
}

static inline bool literal_is_word_byte(uint8_t byte)
{
    return literal_is_letter(byte) || (uint8_t)(byte - '0') < 10 || byte == '_';
}

static inline bool literal_is_whole_word(const uint8_t *data, size_t size, size_t start, size_t end)
{
    return (start == 0 || !literal_is_word_byte(data[start - 1])) &&
           (end == size || !literal_is_word_byte(data[end]));
}

#endif
