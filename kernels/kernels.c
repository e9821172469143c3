/* Fills the dispatch table. Any thread. */
#include "kernels/kernels.h"

#include "kernels/tiers.h"

bool kernels_select(struct kernels *kernels, enum kernel_tier cap)
{
    scalar_install(kernels);
#if defined(__x86_64__)
    return cap != KERNEL_NEON;
#elif defined(__aarch64__)
    return cap != KERNEL_SSE2 && cap != KERNEL_AVX2;
#else
    return cap == KERNEL_AUTO || cap == KERNEL_SCALAR;
#endif
}
