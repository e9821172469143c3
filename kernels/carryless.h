/* For the tiers of x86-64 that have PCLMULQDQ: running_parity() of vector_key_index.h as one product without
 * carries. */
#ifndef HAYRAKE_KERNELS_CARRYLESS_H
#define HAYRAKE_KERNELS_CARRYLESS_H

#include <immintrin.h>
#include <stdint.h>

#define HAS_RUNNING_PARITY
__attribute__((target("pclmul"))) static inline uint64_t running_parity(uint64_t bits)
{
    return (uint64_t)_mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0)[0];
}

#endif
