/* The vector searches for a literal. They test three of its bytes at 64 starts at once, and compare the rest
 * only where all three agree. A tier supplies that test, and shares the loop. Runs on any thread. */
#include "kernels/literal.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define STARTS_PER_STEP 64
/* Comparing may cost this many bytes for each byte passed, before the scalar search takes over. */
#define COMPARED_PER_BYTE 8

struct probe {
    size_t place;
    uint8_t byte, fold;
};

/* Bit i tells whether the probes all agree for the start data + i. */
typedef uint64_t test_fn(const struct probe probes[LITERAL_PROBES], const uint8_t *data, bool caseless);

INLINE uint64_t load_word(const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

/* The literal's size if all of it is at `data`, else about the number of bytes compared, which is less. */
INLINE size_t agreeing_bytes(const struct literal *literal, const uint8_t *data)
{
    size_t i = 0;
    for (; i + sizeof(uint64_t) <= literal->size; i += sizeof(uint64_t)) {
        if ((load_word(data + i) | load_word(literal->folds + i)) != load_word(literal->bytes + i))
            return i;
    }
    while (i < literal->size && (data[i] | literal->folds[i]) == literal->bytes[i])
        i++;
    return i;
}

INLINE size_t find_with(test_fn *test, bool caseless, const struct literal *literal, const uint8_t *data,
                        size_t size, size_t from)
{
    if (literal->size == 0 || size < literal->size + STARTS_PER_STEP - 1)
        return literal_find_scalar(literal, data, size, from);
    struct probe probes[LITERAL_PROBES];
#pragma GCC unroll 3
    for (size_t i = 0; i < LITERAL_PROBES; i++) {
        size_t place = literal->probes[i];
        probes[i] = (struct probe){place, literal->bytes[place], literal->folds[place]};
    }

    size_t last_step = size - literal->size + 1 - STARTS_PER_STEP;
    size_t compared = 0;
    for (size_t at = from; at < last_step + STARTS_PER_STEP; at += STARTS_PER_STEP) {
        uint64_t starts = 0;
        while (at <= last_step && !(starts = test(probes, data + at, caseless)))
            at += STARTS_PER_STEP;
        if (at > last_step && at - last_step < STARTS_PER_STEP)
            starts = test(probes, data + last_step, caseless) >> (at - last_step);

        for (; starts; starts &= starts - 1) {
            size_t start = at + (size_t)__builtin_ctzll(starts);
            size_t agreeing = agreeing_bytes(literal, data + start);
            if (agreeing == literal->size &&
                (!literal->whole_word || literal_is_whole_word(data, size, start, start + agreeing)))
                return start;
            compared += agreeing;
            if (compared > COMPARED_PER_BYTE * (start - from + literal->size))
                return literal_find_scalar(literal, data, size, start + 1);
        }
    }
    return LITERAL_NONE;
}

INLINE size_t find(test_fn *test, const struct literal *literal, const uint8_t *data, size_t size,
                   size_t from)
{
    return literal->caseless ? find_with(test, true, literal, data, size, from)
                             : find_with(test, false, literal, data, size, from);
}

#if defined(__x86_64__)

INLINE __m128i probe_sse2(struct probe probe, const uint8_t *data, bool caseless)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)(data + probe.place));
    if (caseless)
        bytes = _mm_or_si128(bytes, _mm_set1_epi8((char)probe.fold));
    return _mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)probe.byte));
}

INLINE uint64_t test_sse2(const struct probe probes[LITERAL_PROBES], const uint8_t *data, bool caseless)
{
    uint64_t starts = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < STARTS_PER_STEP; i += sizeof(__m128i)) {
        __m128i all = probe_sse2(probes[0], data + i, caseless) & probe_sse2(probes[1], data + i, caseless) &
                      probe_sse2(probes[2], data + i, caseless);
        starts |= (uint64_t)(uint32_t)_mm_movemask_epi8(all) << i;
    }
    return starts;
}

static size_t find_sse2(const struct literal *literal, const uint8_t *data, size_t size, size_t from)
{
    return find(test_sse2, literal, data, size, from);
}

#define AVX2 __attribute__((target("avx2")))

AVX2 INLINE __m256i probe_avx2(struct probe probe, const uint8_t *data, bool caseless)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)(data + probe.place));
    if (caseless)
        bytes = _mm256_or_si256(bytes, _mm256_set1_epi8((char)probe.fold));
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)probe.byte));
}

AVX2 INLINE uint64_t test_avx2(const struct probe probes[LITERAL_PROBES], const uint8_t *data, bool caseless)
{
    uint64_t starts = 0;
#pragma GCC unroll 2
    for (size_t i = 0; i < STARTS_PER_STEP; i += sizeof(__m256i)) {
        __m256i all = probe_avx2(probes[0], data + i, caseless) & probe_avx2(probes[1], data + i, caseless) &
                      probe_avx2(probes[2], data + i, caseless);
        starts |= (uint64_t)(uint32_t)_mm256_movemask_epi8(all) << i;
    }
    return starts;
}

AVX2 static size_t find_avx2(const struct literal *literal, const uint8_t *data, size_t size, size_t from)
{
    return find(test_avx2, literal, data, size, from);
}

#elif defined(__aarch64__)

INLINE uint8x16_t probe_neon(struct probe probe, const uint8_t *data, bool caseless)
{
    uint8x16_t bytes = vld1q_u8(data + probe.place);
    if (caseless)
        bytes = vorrq_u8(bytes, vdupq_n_u8(probe.fold));
    return vceqq_u8(bytes, vdupq_n_u8(probe.byte));
}

/* NEON cannot gather a bit from each lane, so each lane keeps its own bit, and neighbours are added up. */
INLINE uint64_t test_neon(const struct probe probes[LITERAL_PROBES], const uint8_t *data, bool caseless)
{
    const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t parts[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        const uint8_t *part = data + i * sizeof bits;
        parts[i] = probe_neon(probes[0], part, caseless) & probe_neon(probes[1], part, caseless) &
                   probe_neon(probes[2], part, caseless) & bits;
    }
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(parts[0], parts[1]), vpaddq_u8(parts[2], parts[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

static size_t find_neon(const struct literal *literal, const uint8_t *data, size_t size, size_t from)
{
    return find(test_neon, literal, data, size, from);
}

#endif

literal_find_fn *literal_select(enum kernel_tier tier)
{
    switch (tier) {
#if defined(__x86_64__)
    case KERNEL_SSE2:
        return find_sse2;
    case KERNEL_AVX2:
        return find_avx2;
#elif defined(__aarch64__)
    case KERNEL_NEON:
        return find_neon;
#endif
    default:
        return literal_find_scalar;
    }
}
