/* The AVX-512 tier. It has only the kernels that are bound by instructions: those that wait for memory are as
 * fast with AVX2. */
#include "kernels/tiers.h"

#if defined(__x86_64__)
#include <immintrin.h>

#include "kernels/carryless.h"

#define VECTOR_TARGET __attribute__((target("avx512bw,avx512vbmi2,bmi,pclmul")))
typedef uint8_t vector __attribute__((vector_size(64)));

VECTOR_TARGET static inline vector vector_table(const uint8_t entries[16])
{
    return (vector)_mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)entries));
}

VECTOR_TARGET static inline vector vector_look_up(vector table, vector lanes)
{
    return (vector)_mm512_shuffle_epi8((__m512i)table, (__m512i)lanes);
}

#define HAS_EQUAL_BITS
VECTOR_TARGET static inline uint64_t equal_bits(const vector a[1], const vector b[1])
{
    return _mm512_cmpeq_epi8_mask((__m512i)*a, (__m512i)*b);
}

VECTOR_TARGET static inline vector words_before(vector earlier, vector later)
{
    return (vector)_mm512_alignr_epi64((__m512i)later, (__m512i)earlier, 7);
}

#define HAS_LIST_BITS
VECTOR_TARGET static inline void list_bits(uint16_t *places, size_t base, uint64_t bits)
{
    const __m512i lanes =
        _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                         0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    __m512i found = _mm512_maskz_compress_epi8(bits, lanes);
    for (int left = __builtin_popcountll(bits);; left -= 16, places += 16) {
        __m256i some = _mm256_cvtepu8_epi16(_mm512_castsi512_si128(found));
        _mm256_storeu_si256((__m256i *)places, _mm256_add_epi16(some, _mm256_set1_epi16((int16_t)base)));
        if (__builtin_expect(left <= 16, 1))
            return;
        found = _mm512_alignr_epi64(found, found, 2);
    }
}

#define HAS_PUT_KEPT
VECTOR_TARGET static inline void put_kept(uint8_t *out, const uint8_t *step, uint64_t dropped)
{
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi8(~dropped, _mm512_loadu_si512(step)));
}

#include "kernels/vector_unquote.h"

void avx512_install(struct kernels *kernels)
{
    vector_install_syntax(kernels);
}
#endif
