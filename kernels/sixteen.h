/* Sixteen bytes at once, in the instructions that every CPU of the architecture has, so that a parser can
 * have them inline. A comparison gives a lane of -1 where it holds. */
#ifndef HAYRAKE_KERNELS_SIXTEEN_H
#define HAYRAKE_KERNELS_SIXTEEN_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

typedef uint8_t sixteen __attribute__((vector_size(16)));
typedef int8_t sixteen_truths __attribute__((vector_size(16)));

static inline sixteen sixteen_load(const uint8_t *at)
{
    sixteen bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Bit i tells whether lane i holds. */
static inline unsigned sixteen_bits(sixteen_truths lanes)
{
#if defined(__SSE2__)
    return (unsigned)_mm_movemask_epi8((__m128i)lanes);
#else
    /* Each lane keeps a bit of its own, and the product adds them up in its top byte. */
    const uint64_t own_bits = UINT64_C(0x8040201008040201), adder = UINT64_C(0x0101010101010101);
    uint64_t halves[2];
    memcpy(halves, &lanes, sizeof halves);
    return (unsigned)((le64toh(halves[0]) & own_bits) * adder >> 56 |
                      (le64toh(halves[1]) & own_bits) * adder >> 56 << 8);
#endif
}

/* How many lanes come before the first that holds. */
static inline unsigned sixteen_before(sixteen_truths lanes)
{
    return (unsigned)__builtin_ctz(sixteen_bits(lanes) | 1U << 16);
}

#endif
