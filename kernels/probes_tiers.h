/* One search in every tier. A search's file includes this once, after it has defined:
 *
 *     needle_type    what is searched for
 *     find_scalar    the search with no vectors
 *     find           the same, given a tier's test of the probes
 */
#ifndef HAYRAKE_KERNELS_PROBES_TIERS_H
#define HAYRAKE_KERNELS_PROBES_TIERS_H

#include "kernels/probes.h"

typedef size_t find_fn(const needle_type *needle, const uint8_t *data, size_t size, size_t from);

#if defined(__x86_64__)

static size_t find_sse2(const needle_type *needle, const uint8_t *data, size_t size, size_t from)
{
    return find(probes_test_sse2, needle, data, size, from);
}

PROBES_AVX2 static size_t find_avx2(const needle_type *needle, const uint8_t *data, size_t size, size_t from)
{
    return find(probes_test_avx2, needle, data, size, from);
}

static find_fn *find_for_tier(enum kernel_tier tier)
{
    return tier == KERNEL_AVX2 ? find_avx2 : tier == KERNEL_SSE2 ? find_sse2 : find_scalar;
}

#elif defined(__aarch64__)

static size_t find_neon(const needle_type *needle, const uint8_t *data, size_t size, size_t from)
{
    return find(probes_test_neon, needle, data, size, from);
}

static find_fn *find_for_tier(enum kernel_tier tier)
{
    return tier == KERNEL_NEON ? find_neon : find_scalar;
}

#else

static find_fn *find_for_tier(enum kernel_tier tier)
{
    (void)tier;
    return find_scalar;
}

#endif

#endif
