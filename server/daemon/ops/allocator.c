/* Talks to jemalloc. Runs on the loop's thread. */
#include "server/daemon/ops/allocator.h"

#ifdef HAYRAKE_JEMALLOC

#include <jemalloc/jemalloc.h>

const char *allocator_name(void)
{
    return "jemalloc";
}

bool allocator_start_background_thread(void)
{
    size_t threads = 1;
    bool enabled = true;
    return mallctl("max_background_threads", NULL, NULL, &threads, sizeof threads) == 0 &&
           mallctl("background_thread", NULL, NULL, &enabled, sizeof enabled) == 0;
}

static uint64_t read_figure(const char *name)
{
    size_t value = 0, size = sizeof value;
    mallctl(name, &value, &size, NULL, 0);
    return value;
}

void allocator_read_stats(struct allocator_stats *stats)
{
    /* The figures are those of the last epoch, so begin a new one. */
    uint64_t epoch = 1;
    mallctl("epoch", NULL, NULL, &epoch, sizeof epoch);
    *stats =
        (struct allocator_stats){.allocated_bytes = read_figure("stats.allocated"),
                                 .active_bytes = read_figure("stats.active"),
                                 .resident_bytes = read_figure("stats.resident"),
                                 .mapped_bytes = read_figure("stats.mapped"),
                                 .retained_bytes = read_figure("stats.retained"),
                                 .metadata_bytes = read_figure("stats.metadata"),
                                 .background_threads = read_figure("stats.background_thread.num_threads")};
}

#else

const char *allocator_name(void)
{
    return "system";
}

bool allocator_start_background_thread(void)
{
    return true;
}

void allocator_read_stats(struct allocator_stats *stats)
{
    *stats = (struct allocator_stats){0};
}

#endif
