/* kernel_rate TIER KERNEL BYTES < SAMPLE: runs one kernel over the sample's first BYTES again and again, and
 * prints its bytes a second and its bytes a cycle. Cycles come from a chain of additions timed beside it,
 * since most virtual machines have no counters. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/kernels.h"
#include "proto/base/bytes.h"
#include "tests/bench/seconds.h"

#define ROUNDS 40
#define ROUND_BYTES (32 * MIB)
#define ROUND_CYCLES 2000000

static double time_cycles(void)
{
    uint64_t sum = 1;
    double start = seconds_now();
#pragma GCC unroll 16
    for (int i = 0; i < ROUND_CYCLES; i++) {
        sum += sum;
        __asm__ volatile("" : "+r"(sum));
    }
    return seconds_now() - start;
}

static double time_kernel(const struct kernels *kernels, const char *name, struct bytes sample, size_t passes)
{
    uint64_t counts[256] = {0};
    bool is_byte = strcmp(name, "byte") == 0;
    bool is_words = strcmp(name, "words") == 0;
    double start = seconds_now();
    for (size_t pass = 0; pass < passes; pass++) {
        if (is_byte)
            kernels->count_byte(sample.data, sample.size, '\n');
        else if (is_words)
            kernels->count_words(sample.data, sample.size, false);
        else
            kernels->histogram(sample.data, sample.size, counts);
    }
    return seconds_now() - start;
}

static bool select_tier(struct kernels *kernels, const char *name)
{
    for (enum kernel_tier tier = KERNEL_SCALAR; tier < KERNEL_TIER_END; tier++)
        if (kernels_select(kernels, tier) && strcmp(kernels->name, name) == 0)
            return true;
    return false;
}

int main(int argc, char **argv)
{
    static _Alignas(4096) uint8_t buffer[ROUND_BYTES];
    struct kernels kernels;
    size_t size = argc == 4 ? strtoull(argv[3], NULL, 10) : 0;
    if (size == 0 || size > sizeof buffer || fread(buffer, 1, size, stdin) != size) {
        fputs("usage: kernel_rate TIER byte|words|histogram BYTES < SAMPLE\n", stderr);
        return 2;
    }
    if (!select_tier(&kernels, argv[1])) {
        fprintf(stderr, "this CPU has no %s\n", argv[1]);
        return 1;
    }

    /* The fastest round of each is the one that was not disturbed. */
    size_t passes = ROUND_BYTES / size;
    double kernel_seconds = 1e9, cycles_seconds = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double seconds = time_kernel(&kernels, argv[2], (struct bytes){buffer, size}, passes);
        kernel_seconds = seconds < kernel_seconds ? seconds : kernel_seconds;
        seconds = time_cycles();
        cycles_seconds = seconds < cycles_seconds ? seconds : cycles_seconds;
    }
    double bytes_per_second = (double)(passes * size) / kernel_seconds;
    printf("%.0f %.2f\n", bytes_per_second, bytes_per_second * cycles_seconds / ROUND_CYCLES);
    return 0;
}
