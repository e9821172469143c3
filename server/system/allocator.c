/* Talks to jemalloc. Runs on any thread. */
#include "server/system/allocator.h"

#include "proto/base/build.h"
#include "proto/base/quota.h"

#if BUILD_USES_JEMALLOC
#include <jemalloc/jemalloc.h>
_Static_assert(MALLCTL_ARENAS_ALL == 4096, "the name in purge() holds it");
#else
/* Every control is accepted, and every stat stays 0. */
static int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
{
    (void)name, (void)old, (void)old_size, (void)new, (void)new_size;
    return 0;
}
#endif

const char *allocator_name(void)
{
    return BUILD_USES_JEMALLOC ? "jemalloc" : "system";
}

bool allocator_start_background_thread(void)
{
    size_t threads = 1;
    bool enabled = true;
    return mallctl("max_background_threads", NULL, NULL, &threads, sizeof threads) == 0 &&
           mallctl("background_thread", NULL, NULL, &enabled, sizeof enabled) == 0;
}

static uint64_t read_stat(const char *name)
{
    size_t value = 0, size = sizeof value;
    mallctl(name, &value, &size, NULL, 0);
    return value;
}

void allocator_read_stats(struct allocator_stats *stats)
{
    /* The stats are those of the last epoch, so begin a new one. */
    uint64_t epoch = 1;
    mallctl("epoch", NULL, NULL, &epoch, sizeof epoch);
    *stats = (struct allocator_stats){.allocated_bytes = read_stat("stats.allocated"),
                                      .active_bytes = read_stat("stats.active"),
                                      .resident_bytes = read_stat("stats.resident"),
                                      .mapped_bytes = read_stat("stats.mapped"),
                                      .retained_bytes = read_stat("stats.retained"),
                                      .metadata_bytes = read_stat("stats.metadata"),
                                      .background_threads = read_stat("stats.background_thread.num_threads")};
}

static uint64_t purge(void)
{
    mallctl("arena.4096.purge", NULL, NULL, NULL, 0);
    struct allocator_stats stats;
    allocator_read_stats(&stats);
    return stats.resident_bytes > stats.allocated_bytes ? stats.resident_bytes - stats.allocated_bytes : 0;
}

void allocator_join_quota(void)
{
    if (BUILD_USES_JEMALLOC)
        quota_set_purge(quota_top(), purge);
}
