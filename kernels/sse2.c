/* The SSE2 tier, which every x86-64 CPU has. */
#include "kernels/probes.h"
#include "kernels/tiers.h"

#if defined(__x86_64__)
#include <emmintrin.h>

#define VECTOR_TARGET __attribute__((target("sse2")))
typedef uint8_t vector __attribute__((vector_size(16)));

VECTOR_TARGET static inline uint64_t vector_sum(vector lanes)
{
    __m128i sums = _mm_sad_epu8((__m128i)lanes, _mm_setzero_si128());
    return (uint64_t)(sums[0] + sums[1]);
}

/* There is no unsigned comparison, so \t to \r are first moved to the top of the signed range. */
VECTOR_TARGET static inline vector vector_spaces(vector bytes)
{
    __m128i moved = (__m128i)(bytes + (INT8_MAX - '\r'));
    __m128i controls = _mm_cmpgt_epi8(moved, _mm_set1_epi8(INT8_MAX - ('\r' - '\t' + 1)));
    return (vector)controls | (vector)(bytes == ' ');
}

/* Zero in the lanes that agree. */
VECTOR_TARGET PROBES_INLINE __m128i probe_misses(const struct probe *probe, struct probing how,
                                                 const uint8_t *data)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)(data + probe->place));
    if (how.folds)
        bytes |= _mm_set1_epi8((char)probe->fold);
    bytes = _mm_sub_epi8(_mm_set1_epi8((char)probe->highest), bytes);
    return how.spans ? _mm_subs_epu8(bytes, _mm_set1_epi8((char)probe->span)) : bytes;
}

VECTOR_TARGET PROBES_INLINE uint64_t vector_test_probes(const struct probe *probes, struct probing how,
                                                        const uint8_t *data)
{
    uint64_t starts = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < STARTS_PER_STEP; i += sizeof(__m128i)) {
        __m128i misses = _mm_setzero_si128();
#pragma GCC unroll 4
        for (size_t p = 0; p < how.count; p++)
            misses |= probe_misses(&probes[p], how, data + i);
        starts |= (uint64_t)(uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(misses, _mm_setzero_si128())) << i;
    }
    return starts;
}

VECTOR_TARGET static inline uint64_t vector_gather_bits(const vector lanes[4])
{
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        bits |= (uint64_t)(uint32_t)_mm_movemask_epi8((__m128i)lanes[i]) << i * sizeof(vector);
    return bits;
}

#include "kernels/vector_loops.h"
#include "kernels/vector_searches.h"
#include "kernels/vector_separators.h"

void sse2_install(struct kernels *kernels)
{
    vector_install_counts(kernels);
    vector_install_searches(kernels);
    vector_install_separators(kernels);
}
#endif
