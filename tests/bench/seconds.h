/* The clock of the benchmark's small programs. */
#ifndef HAYRAKE_BENCH_SECONDS_H
#define HAYRAKE_BENCH_SECONDS_H

#include "server/system/clock.h"

static inline double seconds_now(void)
{
    return (double)clock_now_ns() / (double)NS_PER_SECOND;
}

#endif
