/* The clock of the benchmark's small programs. */
#ifndef HAYRAKE_BENCH_SECONDS_H
#define HAYRAKE_BENCH_SECONDS_H

#include <time.h>

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
