/* The SSE2 tier, which every x86-64 CPU has. It looks for fingerprints and indexes keys only where there is
 * SSSE3 too. */
#include "kernels/tiers.h"

#if defined(__x86_64__)
#include <tmmintrin.h>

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

VECTOR_TARGET static inline vector vector_or_excess(vector misses, vector a, vector b)
{
    misses |= (vector)_mm_subs_epu8((__m128i)a, (__m128i)b);
    /* Keeps the order, or GCC 12 would run out of registers. */
    __asm__("" : "+x"(misses));
    return misses;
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

#undef VECTOR_TARGET
#define VECTOR_TARGET __attribute__((target("ssse3")))

VECTOR_TARGET static inline vector vector_table(const uint8_t entries[16])
{
    return vector_load(entries);
}

VECTOR_TARGET static inline vector vector_look_up(vector table, vector lanes)
{
    return (vector)_mm_shuffle_epi8((__m128i)table, (__m128i)lanes);
}

VECTOR_TARGET static inline vector words_before(vector earlier, vector later)
{
    return (vector)_mm_alignr_epi8((__m128i)later, (__m128i)earlier, 8);
}

VECTOR_TARGET static inline vector vector_narrow(vector bits, vector table, vector lanes)
{
    bits &= vector_look_up(table, lanes);
    __asm__("" : "+x"(bits)); /* as above */
    return bits;
}

#include "kernels/vector_fingerprints.h"
#include "kernels/vector_unquote.h"

void sse2_install(struct kernels *kernels)
{
    vector_install_counts(kernels);
    vector_install_searches(kernels);
    vector_install_separators(kernels);
    if (!__builtin_cpu_supports("ssse3"))
        return;
    vector_install_syntax(kernels);
    kernels->mark_fingerprints = vector_mark_fingerprints;
}
#endif
