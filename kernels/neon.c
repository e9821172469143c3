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

#include "kernels/vector_loops.h"

void neon_install(struct kernels *kernels)
{
    vector_install(kernels, KERNEL_NEON, "neon");
}
#endif
