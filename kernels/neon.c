/* The NEON tier, which every 64-bit Arm CPU has. */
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

static inline vector vector_or_excess(vector misses, vector a, vector b)
{
    return (vector)((uint8x16_t)misses | vqsubq_u8((uint8x16_t)a, (uint8x16_t)b));
}

/* NEON cannot gather a bit from each lane, so each lane keeps its own bit, and neighbours are added up. */
static inline uint64_t vector_gather_bits(const vector lanes[4])
{
    const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t sums = vpaddq_u8(vpaddq_u8((uint8x16_t)lanes[0] & bits, (uint8x16_t)lanes[1] & bits),
                                vpaddq_u8((uint8x16_t)lanes[2] & bits, (uint8x16_t)lanes[3] & bits));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

static inline vector vector_table(const uint8_t entries[16])
{
    return (vector)vld1q_u8(entries);
}

static inline vector vector_narrow(vector bits, vector table, vector lanes)
{
    return bits & (vector)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)lanes);
}

static inline vector vector_look_up(vector table, vector lanes)
{
    return (vector)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)(lanes & 15));
}

static inline vector words_before(vector earlier, vector later)
{
    return (vector)vextq_u8((uint8x16_t)earlier, (uint8x16_t)later, 8);
}

#include "kernels/vector_fingerprints.h"
#include "kernels/vector_loops.h"
#include "kernels/vector_searches.h"
#include "kernels/vector_separators.h"
#include "kernels/vector_unquote.h"

void neon_install(struct kernels *kernels)
{
    vector_install_counts(kernels);
    vector_install_searches(kernels);
    vector_install_separators(kernels);
    vector_install_syntax(kernels);
    kernels->mark_fingerprints = vector_mark_fingerprints;
}
#endif
