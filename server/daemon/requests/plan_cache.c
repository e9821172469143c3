/* The cache of plans. Runs on the loop's thread, and gives memory back on any. */
#include "server/daemon/requests/plan_cache.h"

#include <stdlib.h>

/* Few enough to search one by one. */
#define MAX_ENTRIES 256

struct cached_plan {
    TAILQ_ENTRY(cached_plan) link;
    struct plan *plan;
    uint64_t weight_bytes;
    size_t key_size;
    uint8_t key[];
};

static uint64_t weight_of(size_t key_size, const struct plan *plan)
{
    return sizeof(struct cached_plan) + key_size + plan_size_bytes(plan);
}

/* This and the next three are called with the lock held. */
static void evict(struct plan_cache *cache, struct cached_plan *entry)
{
    TAILQ_REMOVE(&cache->entries, entry, link);
    cache->count--;
    cache->bytes -= entry->weight_bytes;
    (void)reservation_try_spare(&cache->key_memory, cache->key_memory.bytes - entry->key_size);
    plan_release(entry->plan);
    free(entry);
}

static void trim(struct plan_cache *cache, uint64_t max_bytes)
{
    struct cached_plan *entry = TAILQ_LAST(&cache->entries, cached_plans);
    while (entry && (cache->count > MAX_ENTRIES || cache->bytes > max_bytes)) {
        struct cached_plan *newer = TAILQ_PREV(entry, cached_plans, link);
        evict(cache, entry);
        entry = newer;
    }
}

/* A plan is weighed at each use, since it gathers scratch space. */
static void put_first(struct plan_cache *cache, struct cached_plan *entry)
{
    TAILQ_INSERT_HEAD(&cache->entries, entry, link);
    cache->bytes -= entry->weight_bytes;
    entry->weight_bytes = weight_of(entry->key_size, entry->plan);
    cache->bytes += entry->weight_bytes;
    if (entry->weight_bytes > cache->limit_bytes)
        evict(cache, entry);
    else
        trim(cache, cache->limit_bytes);
}

static struct cached_plan *find(struct plan_cache *cache, struct bytes key)
{
    struct cached_plan *entry = TAILQ_FIRST(&cache->entries);
    while (entry && !bytes_equal((struct bytes){entry->key, entry->key_size}, key))
        entry = TAILQ_NEXT(entry, link);
    return entry;
}

/* A plan that a request still uses frees nothing yet, so less than all might not be enough. */
static void on_reclaim(struct reclaimer *reclaimer, uint64_t bytes)
{
    (void)bytes;
    struct plan_cache *cache =
        (struct plan_cache *)((char *)reclaimer - offsetof(struct plan_cache, reclaimer));
    pthread_mutex_lock(&cache->lock);
    trim(cache, 0);
    pthread_mutex_unlock(&cache->lock);
}

void plan_cache_init(struct plan_cache *cache, uint64_t limit_bytes)
{
    *cache = (struct plan_cache){
        .reclaimer.reclaim = on_reclaim, .limit_bytes = limit_bytes, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&cache->entries);
    quota_add_reclaimer(quota_top(), &cache->reclaimer);
}

void plan_cache_fini(struct plan_cache *cache)
{
    quota_remove_reclaimer(quota_top(), &cache->reclaimer);
    trim(cache, 0);
    pthread_mutex_destroy(&cache->lock);
}

struct plan *plan_cache_find(struct plan_cache *cache, struct bytes key)
{
    pthread_mutex_lock(&cache->lock);
    struct cached_plan *entry = find(cache, key);
    struct plan *plan = entry ? plan_retain(entry->plan) : NULL;
    if (entry) {
        TAILQ_REMOVE(&cache->entries, entry, link);
        put_first(cache, entry);
    }
    pthread_mutex_unlock(&cache->lock);
    return plan;
}

void plan_cache_add(struct plan_cache *cache, struct bytes key, struct plan *plan)
{
    struct cached_plan *entry =
        weight_of(key.size, plan) <= cache->limit_bytes ? malloc(sizeof *entry + key.size) : NULL;
    if (!entry)
        return;
    pthread_mutex_lock(&cache->lock);
    if (reservation_try_spare(&cache->key_memory, cache->key_memory.bytes + key.size)) {
        *entry = (struct cached_plan){.plan = plan_retain(plan), .key_size = key.size};
        memcpy(entry->key, key.data, key.size);
        cache->count++;
        put_first(cache, entry);
    } else {
        free(entry);
    }
    pthread_mutex_unlock(&cache->lock);
}
