/* The vector search that literals and class sequences share. It tests a few of the needle's places at 64
 * starts at once, and judges in full only the starts at which they all agree. A tier supplies that test. All
 * of it is inlined, so that each use becomes one loop with its probes in registers. */
#ifndef HAYRAKE_KERNELS_PROBES_H
#define HAYRAKE_KERNELS_PROBES_H

#include "kernels/literal.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define PROBES_INLINE static inline __attribute__((always_inline))
#define PROBES_AVX2 __attribute__((target("avx2")))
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

#if defined(__x86_64__)

/* Zero in the lanes that agree. */
PROBES_INLINE __m128i probe_sse2(const struct probe *probe, struct probing how, const uint8_t *data)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)(data + probe->place));
    if (how.folds)
        bytes |= _mm_set1_epi8((char)probe->fold);
    bytes = _mm_sub_epi8(_mm_set1_epi8((char)probe->highest), bytes);
    return how.spans ? _mm_subs_epu8(bytes, _mm_set1_epi8((char)probe->span)) : bytes;
}

PROBES_INLINE uint64_t probes_test_sse2(const struct probe *probes, struct probing how, const uint8_t *data)
{
    uint64_t starts = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < STARTS_PER_STEP; i += sizeof(__m128i)) {
        __m128i misses = _mm_setzero_si128();
#pragma GCC unroll 4
        for (size_t p = 0; p < how.count; p++)
            misses |= probe_sse2(&probes[p], how, data + i);
        starts |= (uint64_t)(uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(misses, _mm_setzero_si128())) << i;
    }
    return starts;
}

PROBES_AVX2 PROBES_INLINE __m256i probe_avx2(const struct probe *probe, struct probing how,
                                             const uint8_t *data)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)(data + probe->place));
    if (how.folds)
        bytes |= _mm256_set1_epi8((char)probe->fold);
    bytes = _mm256_sub_epi8(_mm256_set1_epi8((char)probe->highest), bytes);
    return how.spans ? _mm256_subs_epu8(bytes, _mm256_set1_epi8((char)probe->span)) : bytes;
}

PROBES_AVX2 PROBES_INLINE uint64_t probes_test_avx2(const struct probe *probes, struct probing how,
                                                    const uint8_t *data)
{
    uint64_t starts = 0;
#pragma GCC unroll 2
    for (size_t i = 0; i < STARTS_PER_STEP; i += sizeof(__m256i)) {
        __m256i misses = _mm256_setzero_si256();
#pragma GCC unroll 4
        for (size_t p = 0; p < how.count; p++)
            misses |= probe_avx2(&probes[p], how, data + i);
        starts |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(misses, _mm256_setzero_si256()))
                  << i;
    }
    return starts;
}

#elif defined(__aarch64__)

/* Zero in the lanes that agree. */
PROBES_INLINE uint8x16_t probe_neon(const struct probe *probe, struct probing how, const uint8_t *data)
{
    uint8x16_t bytes = vld1q_u8(data + probe->place);
    if (how.folds)
        bytes |= vdupq_n_u8(probe->fold);
    bytes = vsubq_u8(vdupq_n_u8(probe->highest), bytes);
    return how.spans ? vqsubq_u8(bytes, vdupq_n_u8(probe->span)) : bytes;
}

/* NEON cannot gather a bit from each lane, so each lane keeps its own bit, and neighbours are added up. */
PROBES_INLINE uint64_t probes_test_neon(const struct probe *probes, struct probing how, const uint8_t *data)
{
    const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t parts[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        uint8x16_t misses = vdupq_n_u8(0);
#pragma GCC unroll 4
        for (size_t p = 0; p < how.count; p++)
            misses |= probe_neon(&probes[p], how, data + i * sizeof bits);
        parts[i] = vceqzq_u8(misses) & bits;
    }
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(parts[0], parts[1]), vpaddq_u8(parts[2], parts[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

#endif

#endif
