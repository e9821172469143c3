/* The AVX2 tier. Only the functions that say so use its instructions, so the program runs without them. */
#include "kernels/tiers.h"

#if defined(__x86_64__)
#include <immintrin.h>

#include "kernels/carryless.h"

#define VECTOR_TARGET __attribute__((target("avx2,bmi,pclmul")))
typedef uint8_t vector __attribute__((vector_size(32)));

VECTOR_TARGET static inline uint64_t vector_sum(vector lanes)
{
    __m256i sums = _mm256_sad_epu8((__m256i)lanes, _mm256_setzero_si256());
    __m128i halves = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    return (uint64_t)(halves[0] + halves[1]);
}

/* The six spaces differ in their low four bits, so a byte is a space if it equals the table's entry for those
 * bits. A byte above 127 looks up 0, which it cannot equal. */
VECTOR_TARGET static inline vector vector_spaces(vector bytes)
{
    /* Holds the bytes in a register. GCC 12 would load them for each use, at 37 GB/s instead of 52. */
    __asm__("" : "+x"(bytes));
    __m128i table = _mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', '\v', '\f', '\r', 0, 0);
    return (vector)(bytes == (vector)_mm256_shuffle_epi8(_mm256_set_m128i(table, table), (__m256i)bytes));
}

VECTOR_TARGET static inline vector vector_or_excess(vector misses, vector a, vector b)
{
    misses |= (vector)_mm256_subs_epu8((__m256i)a, (__m256i)b);
    /* Keeps the order, or GCC 12 would run out of registers. */
    __asm__("" : "+x"(misses));
    return misses;
}

VECTOR_TARGET static inline uint64_t vector_gather_bits(const vector lanes[2])
{
    return (uint32_t)_mm256_movemask_epi8((__m256i)lanes[0]) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)lanes[1]) << 32;
}

VECTOR_TARGET static inline vector vector_table(const uint8_t entries[16])
{
    return (vector)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)entries));
}

VECTOR_TARGET static inline vector vector_look_up(vector table, vector lanes)
{
    return (vector)_mm256_shuffle_epi8((__m256i)table, (__m256i)lanes);
}

VECTOR_TARGET static inline vector vector_narrow(vector bits, vector table, vector lanes)
{
    bits &= vector_look_up(table, lanes);
    /* Keeps the order. GCC 12 would make every look-up first, and run out of registers. */
    __asm__("" : "+x"(bits));
    return bits;
}

VECTOR_TARGET static inline vector words_before(vector earlier, vector later)
{
    return (vector)_mm256_alignr_epi8((__m256i)later,
                                      _mm256_permute2x128_si256((__m256i)earlier, (__m256i)later, 0x21), 8);
}

#include "kernels/vector_fingerprints.h"
#include "kernels/vector_loops.h"
#include "kernels/vector_searches.h"
#include "kernels/vector_separators.h"
#include "kernels/vector_unquote.h"

void avx2_install(struct kernels *kernels)
{
    vector_install_counts(kernels);
    vector_install_searches(kernels);
    vector_install_separators(kernels);
    vector_install_syntax(kernels);
    kernels->mark_fingerprints = vector_mark_fingerprints;
}
#endif
