/* Fills the dispatch table. Any thread. */
#include "kernels/kernels.h"

#include "kernels/tiers.h"

bool kernels_select(struct kernels *kernels, enum kernel_tier cap)
{
    scalar_install(kernels);
    if (cap == KERNEL_SCALAR)
        return true;
#if defined(__x86_64__)
    sse2_install(kernels);
    /* This also checks that the operating system saves the wide registers. */
    if (cap != KERNEL_SSE2 && __builtin_cpu_supports("avx2"))
        avx2_install(kernels);
    return cap != KERNEL_NEON;
#elif defined(__aarch64__)
    neon_install(kernels);
    return cap == KERNEL_AUTO || cap == KERNEL_NEON;
#else
    return cap == KERNEL_AUTO;
#endif
}
