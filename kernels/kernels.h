/* Counting over memory, in the best instruction set that the CPU has. Kernels do no I/O, allocate nothing,
 * take no locks, accept any alignment and size, and never read outside [data, data + size). */
#ifndef HAYRAKE_KERNELS_KERNELS_H
#define HAYRAKE_KERNELS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In the order of KERNEL_TIER_CHOICES. */
enum kernel_tier {
    KERNEL_AUTO,
    KERNEL_SCALAR,
    KERNEL_SSE2,
    KERNEL_AVX2,
    KERNEL_NEON
};
#define KERNEL_TIER_CHOICES "auto|scalar|sse2|avx2|neon"

struct kernels {
    enum kernel_tier tier; /* the one chosen, so never KERNEL_AUTO */
    const char *name;      /* of the tier */

    uint64_t (*count_byte)(const uint8_t *data, size_t size, uint8_t value);

    /* Adds to counts[i] the number of bytes equal to values[i], for any number of values. */
    void (*count_bytes)(const uint8_t *data, size_t size, const uint8_t *values, size_t value_count,
                        uint64_t *counts);

    /* The words that start here. `in_word` tells whether the byte before `data` belongs to a word. */
    uint64_t (*count_words)(const uint8_t *data, size_t size, bool in_word);

    /* Adds to counts[v] the number of bytes equal to v. */
    void (*histogram)(const uint8_t *data, size_t size, uint64_t counts[256]);
};

static inline bool kernel_is_word_byte(uint8_t byte)
{
    return byte != ' ' && (byte < '\t' || byte > '\r');
}

/* Fills `kernels` with the best tier that this CPU has, up to `cap`. False if `cap` is a tier of another
 * architecture. */
bool kernels_select(struct kernels *kernels, enum kernel_tier cap);

#endif
