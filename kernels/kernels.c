/* The table of tiers, from which the dispatch table is filled. Any thread. */
#include "kernels/kernels.h"

#include "kernels/tiers.h"

#if defined(__x86_64__)
/* This also checks that the operating system saves the wide registers. Every CPU that has AVX2 has the other
 * two, but a virtual machine may hide them. */
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("pclmul");
}

/* The CPUs before Ice Lake, which lack VBMI2, slow down when they use the widest registers. */
static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2");
}
#endif

static const struct {
    void (*install)(struct kernels *kernels); /* NULL for a tier of another architecture */
    bool (*is_supported)(void);               /* NULL if every CPU of the architecture has it */
} tiers[KERNEL_TIER_END] = {
    [KERNEL_SCALAR] = {scalar_install, NULL},
#if defined(__x86_64__)
    [KERNEL_SSE2] = {sse2_install, NULL},
    [KERNEL_AVX2] = {avx2_install, has_avx2},
    [KERNEL_AVX512] = {avx512_install, has_avx512},
#elif defined(__aarch64__)
    [KERNEL_NEON] = {neon_install, NULL},
#endif
};

#define TIER_NAME(constant, name) [constant] = (name),

const char *kernel_tier_name(enum kernel_tier tier)
{
    static const char *const names[] = {[KERNEL_AUTO] = "auto", KERNEL_TIERS(TIER_NAME)};
    return names[tier];
}

bool kernels_select(struct kernels *kernels, enum kernel_tier cap)
{
    enum kernel_tier end = cap == KERNEL_AUTO ? KERNEL_TIER_END : cap + 1;
    for (enum kernel_tier tier = KERNEL_SCALAR; tier < end; tier++) {
        if (!tiers[tier].install || (tiers[tier].is_supported && !tiers[tier].is_supported()))
            continue;
        tiers[tier].install(kernels);
        kernels->tier = tier;
        kernels->name = kernel_tier_name(tier);
    }
    return cap == KERNEL_AUTO || tiers[cap].install;
}
