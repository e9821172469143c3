/* The vector search that literals and class sequences share. It tests a few of the needle's places at 64
 * starts at once, and judges in full only the starts at which they all agree. A tier supplies that test, as
 * vector_test_probes(). All of it is inlined, so that each use becomes one loop with its probes in registers.
 */
#ifndef HAYRAKE_KERNELS_PROBES_H
#define HAYRAKE_KERNELS_PROBES_H

#include "kernels/literal.h"

#define PROBES_INLINE static inline __attribute__((always_inline))
#define MAX_PROBES 4
#define STARTS_PER_STEP 64
/* On Zen 3 this saves a tenth of the time over a mapped file; 512 saved less. A prefetch cannot fault. */
#define PREFETCH_BYTES 3072
/* Judging may cost this many comparisons for each byte passed, before the scalar search takes over. */
#define COMPARISONS_PER_BYTE 8

/* How many probes there are, and which of their fields are in use. */
struct probing {
    size_t count;
    bool folds, spans;
};

/* Bit i tells whether the probes all agree for the start data + i. */
typedef uint64_t probes_test_fn(const struct probe *probes, struct probing how, const uint8_t *data);
/* Whether the needle is at `start`. If not, it adds its cost to `comparisons`. */
typedef bool probes_judge_fn(const void *needle, const uint8_t *data, size_t size, size_t start,
                             size_t *comparisons);

/* For data with at least STARTS_PER_STEP starts for a needle of `width` bytes. True with the first start from
 * `*from` on, or LITERAL_NONE, in `*from`. False if the data is too hostile to go on from there. */
PROBES_INLINE bool probes_search(probes_test_fn *test, const struct probe *probes, struct probing how,
                                 probes_judge_fn *judge, const void *needle, size_t width,
                                 const uint8_t *data, size_t size, size_t *from)
{
    /* Read before the loop, or GCC 12 loads and broadcasts the probes again in every step. */
    struct probe own[MAX_PROBES];
#pragma GCC unroll 4
    for (size_t p = 0; p < how.count; p++)
        own[p] = probes[p];

    size_t first = *from, last_step = size - width + 1 - STARTS_PER_STEP, comparisons = 0;
    for (size_t at = first; at < last_step + STARTS_PER_STEP; at += STARTS_PER_STEP) {
        uint64_t starts = 0;
        for (; at <= last_step; at += STARTS_PER_STEP) {
            __builtin_prefetch(data + at + PREFETCH_BYTES);
            if ((starts = test(own, how, data + at)))
                break;
        }
        if (at > last_step && at - last_step < STARTS_PER_STEP)
            starts = test(own, how, data + last_step) >> (at - last_step);

        for (; starts; starts &= starts - 1) {
            size_t start = at + (size_t)__builtin_ctzll(starts);
            bool found = judge(needle, data, size, start, &comparisons);
            if (found || comparisons > COMPARISONS_PER_BYTE * (start - first + width)) {
                *from = start;
                return found;
            }
        }
    }
    *from = LITERAL_NONE;
    return true;
}

PROBES_INLINE bool probes_fit(size_t width, size_t size)
{
    return width > 0 && size >= width + STARTS_PER_STEP - 1;
}

#endif
