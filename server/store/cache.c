/* The store's entries in memory. Runs on any worker. */
#include "server/store/cache.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "proto/base/invariant.h"

#define TREE_NODE_BYTES 32 /* what tsearch() allocates for an entry */

struct cache_entry {
    struct wide_hash key;
    TAILQ_ENTRY(cache_entry) link;
    size_t size;
    uint8_t value[];
};

struct cache {
    struct reclaimer reclaimer; /* first, so that on_reclaim() finds the cache */
    uint64_t limit_bytes;

    pthread_mutex_t lock;
    void *tree;
    TAILQ_HEAD(, cache_entry) by_use; /* the oldest first */
    struct reservation memory;
    struct cache_stats stats;
};

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct wide_hash));
}

static uint64_t weight_of(size_t value_size)
{
    return sizeof(struct cache_entry) + value_size + TREE_NODE_BYTES;
}

/* With the lock held. */
static void drop(struct cache *cache, struct cache_entry *entry)
{
    INVARIANT(cache->stats.entries > 0 && cache->stats.bytes >= weight_of(entry->size));
    TAILQ_REMOVE(&cache->by_use, entry, link);
    (void)tdelete(entry, &cache->tree, compare_keys);
    cache->stats.entries--;
    cache->stats.bytes -= weight_of(entry->size);
    free(entry);
}

static void evict_down_to(struct cache *cache, uint64_t bytes)
{
    struct cache_entry *oldest = TAILQ_FIRST(&cache->by_use);
    while (cache->stats.bytes > bytes) {
        INVARIANT(oldest);
        struct cache_entry *next = TAILQ_NEXT(oldest, link);
        drop(cache, oldest);
        oldest = next;
    }
    INVARIANT((cache->stats.entries == 0) == TAILQ_EMPTY(&cache->by_use) &&
              cache->stats.bytes <= cache->memory.bytes);
    (void)reservation_try_spare(&cache->memory, cache->stats.bytes);
}

static void evict(struct cache *cache, uint64_t bytes)
{
    evict_down_to(cache, cache->stats.bytes > bytes ? cache->stats.bytes - bytes : 0);
}

static void on_reclaim(struct reclaimer *reclaimer, uint64_t bytes)
{
    struct cache *cache = (struct cache *)reclaimer;
    pthread_mutex_lock(&cache->lock);
    evict(cache, bytes);
    pthread_mutex_unlock(&cache->lock);
}

struct cache *cache_new(uint64_t limit_bytes)
{
    struct cache *cache = malloc(sizeof *cache);
    if (!cache)
        return NULL;
    *cache = (struct cache){
        .reclaimer.reclaim = on_reclaim, .limit_bytes = limit_bytes, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&cache->by_use);
    quota_add_reclaimer(quota_top(), &cache->reclaimer);
    return cache;
}

void cache_free(struct cache *cache)
{
    if (!cache)
        return;
    quota_remove_reclaimer(quota_top(), &cache->reclaimer);
    evict_down_to(cache, 0);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

size_t cache_entry_limit(const struct cache *cache)
{
    return cache->limit_bytes / 4 + 1;
}

/* The value's size if it is there, and else SIZE_MAX. It is copied only if `value` has the room already. */
static size_t copy_value(struct cache *cache, struct wide_hash key, struct buffer *value)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_entry **found = tfind(&key, &cache->tree, compare_keys);
    size_t size = found ? (*found)->size : SIZE_MAX;
    if (size < value->capacity - value->size) {
        TAILQ_REMOVE(&cache->by_use, *found, link);
        TAILQ_INSERT_TAIL(&cache->by_use, *found, link);
        buffer_add(value, (struct bytes){(*found)->value, size});
    }
    pthread_mutex_unlock(&cache->lock);
    return size;
}

/* A buffer that grows may ask this cache for memory, so it grows outside the lock. */
bool cache_find(struct cache *cache, struct wide_hash key, struct buffer *value)
{
    for (;;) {
        size_t room = value->capacity - value->size, size = copy_value(cache, key, value);
        if (size < room && !value->failed)
            return true;
        if (size == SIZE_MAX || !buffer_reserve(value, size))
            break;
    }
    buffer_fini(value);
    return false;
}

/* When the quota has nothing to spare, a new entry can still take the place of old ones. */
static bool reserve(struct cache *cache, uint64_t bytes)
{
    if (reservation_try_spare(&cache->memory, cache->stats.bytes + bytes))
        return true;
    evict(cache, bytes);
    return reservation_try_spare(&cache->memory, cache->stats.bytes + bytes);
}

/* With the lock held, and its weight reserved. */
static void add(struct cache *cache, struct wide_hash key, struct bytes value)
{
    struct cache_entry *entry = malloc(sizeof *entry + value.size);
    if (!entry)
        return;
    *entry = (struct cache_entry){.key = key, .size = value.size};
    if (value.size)
        memcpy(entry->value, value.data, value.size);
    if (!tsearch(entry, &cache->tree, compare_keys)) {
        free(entry);
        return;
    }
    TAILQ_INSERT_TAIL(&cache->by_use, entry, link);
    cache->stats.entries++;
    cache->stats.bytes += weight_of(value.size);
}

void cache_store(struct cache *cache, struct wide_hash key, struct bytes value)
{
    if (value.size > cache_entry_limit(cache))
        return;
    pthread_mutex_lock(&cache->lock);
    struct cache_entry **earlier = tfind(&key, &cache->tree, compare_keys);
    if (earlier)
        drop(cache, *earlier);
    if (reserve(cache, weight_of(value.size)))
        add(cache, key, value);
    evict_down_to(cache, cache->limit_bytes);
    pthread_mutex_unlock(&cache->lock);
}

struct cache_stats cache_read_stats(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_stats stats = cache->stats;
    pthread_mutex_unlock(&cache->lock);
    return stats;
}
