/* The NEON tier, which every 64-bit Arm CPU has. */
#include "kernels/probes.h"
#include "kernels/tiers.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#define VECTOR_TARGET
typedef uint8_t vector __attribute__((vector_size(16)));

static inline uint64_t vector_sum(vector lanes)
{
    return vaddlvq_u8((uint8x16_t)lanes);
}

static inline vector vector_spaces(vector bytes)
{
    return (vector)(bytes - '\t' <= '\r' - '\t') | (vector)(bytes == ' ');
}

/* Zero in the lanes that agree. */
PROBES_INLINE uint8x16_t probe_misses(const struct probe *probe, struct probing how, const uint8_t *data)
{
    uint8x16_t bytes = vld1q_u8(data + probe->place);
    if (how.folds)
        bytes |= vdupq_n_u8(probe->fold);
    bytes = vsubq_u8(vdupq_n_u8(probe->highest), bytes);
    return how.spans ? vqsubq_u8(bytes, vdupq_n_u8(probe->span)) : bytes;
}

/* NEON cannot gather a bit from each lane, so each lane keeps its own bit, and neighbours are added up. */
PROBES_INLINE uint64_t vector_gather_bits(const vector lanes[4])
{
    const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t sums = vpaddq_u8(vpaddq_u8((uint8x16_t)lanes[0] & bits, (uint8x16_t)lanes[1] & bits),
                                vpaddq_u8((uint8x16_t)lanes[2] & bits, (uint8x16_t)lanes[3] & bits));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

PROBES_INLINE uint64_t vector_test_probes(const struct probe *probes, struct probing how, const uint8_t *data)
{
    vector agreeing[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        uint8x16_t misses = vdupq_n_u8(0);
#pragma GCC unroll 4
        for (size_t p = 0; p < how.count; p++)
            misses |= probe_misses(&probes[p], how, data + i * sizeof(vector));
        agreeing[i] = (vector)vceqzq_u8(misses);
    }
    return vector_gather_bits(agreeing);
}

static inline vector vector_table(const uint8_t entries[16])
{
    return (vector)vld1q_u8(entries);
}

static inline vector vector_narrow(vector bits, vector table, vector lanes)
{
    return bits & (vector)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)lanes);
}

#include "kernels/vector_fingerprints.h"
#include "kernels/vector_loops.h"
#include "kernels/vector_searches.h"
#include "kernels/vector_separators.h"

void neon_install(struct kernels *kernels)
{
    vector_install_counts(kernels);
    vector_install_searches(kernels);
    vector_install_separators(kernels);
    kernels->mark_fingerprints = vector_mark_fingerprints;
}
#endif
