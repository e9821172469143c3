/* The AVX2 tier. Only the functions that say so use its instructions, so the program runs without them. */
#include "kernels/tiers.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define VECTOR_TARGET __attribute__((target("avx2")))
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

#include "kernels/vector_loops.h"

void avx2_install(struct kernels *kernels)
{
    vector_install(kernels, KERNEL_AVX2, "avx2");
}
#endif
