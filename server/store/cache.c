/* The daemon's remembered results. Runs on any worker. */
#include "server/store/cache.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>

#include "server/decode/content.h"
#include "server/system/clock.h"
#include "server/system/invariant.h"

enum {
    SETTLE_SECONDS = 2,  /* the coarsest timestamps in use, FAT's */
    TREE_NODE_BYTES = 32 /* what tsearch() allocates for an entry */
};

struct cache_entry {
    struct cache_key key;
    TAILQ_ENTRY(cache_entry) link;
    size_t size;
    uint8_t rows[];
};

struct cache {
    struct reclaimer reclaimer; /* first, so that on_reclaim() finds the cache */
    uint64_t limit_bytes;
    uint64_t seed; /* random, so that no client can prepare two queries with one hash */

    pthread_mutex_t lock;
    void *tree;
    TAILQ_HEAD(, cache_entry) by_use; /* the oldest first */
    struct reservation memory;
    struct cache_stats stats;
};

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct cache_key));
}

static uint64_t weight_of(size_t rows_size)
{
    return sizeof(struct cache_entry) + rows_size + TREE_NODE_BYTES;
}

/* With the lock held. */
static void evict_down_to(struct cache *cache, uint64_t bytes)
{
    struct cache_entry *oldest = TAILQ_FIRST(&cache->by_use);
    while (cache->stats.bytes > bytes) {
        INVARIANT(oldest && cache->stats.entries > 0 && cache->stats.bytes >= weight_of(oldest->size));
        struct cache_entry *next = TAILQ_NEXT(oldest, link);
        TAILQ_REMOVE(&cache->by_use, oldest, link);
        (void)tdelete(oldest, &cache->tree, compare_keys);
        cache->stats.entries--;
        cache->stats.bytes -= weight_of(oldest->size);
        free(oldest);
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

struct cache *cache_new(struct quota *quota, uint64_t limit_bytes)
{
    struct cache *cache = malloc(sizeof *cache);
    if (!cache)
        return NULL;
    *cache = (struct cache){.reclaimer.reclaim = on_reclaim,
                            .memory.quota = quota,
                            .limit_bytes = limit_bytes,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    arc4random_buf(&cache->seed, sizeof cache->seed);
    TAILQ_INIT(&cache->by_use);
    quota_add_reclaimer(quota, &cache->reclaimer);
    return cache;
}

void cache_free(struct cache *cache)
{
    if (!cache)
        return;
    quota_remove_reclaimer(cache->memory.quota, &cache->reclaimer);
    evict_down_to(cache, 0);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

bool cache_hash_query(const struct cache *cache, const struct query *query, struct wide_hash *hash)
{
    struct buffer text = {0};
    buffer_add(&text, (struct bytes){(const uint8_t *)&query->limits, sizeof query->limits});
    query_add_fingerprint(query, &text);
    *hash = wide_hash_of(buffer_bytes(&text), cache->seed);
    bool ok = !text.failed;
    buffer_fini(&text);
    return ok;
}

static bool has_settled(struct timespec changed, struct timespec now)
{
    now.tv_sec -= SETTLE_SECONDS;
    return clock_compare(changed, now) < 0;
}

bool cache_make_key(struct cache_key *key, struct wide_hash query, const struct file *file, struct bytes name)
{
    const struct stat *status = &file->opened;
    *key = (struct cache_key){
        .query = query,
        .device = status->st_dev,
        .inode = status->st_ino,
        .size = (uint64_t)status->st_size,
        .times = {status->st_mtim.tv_sec, status->st_mtim.tv_nsec, status->st_ctim.tv_sec,
                  status->st_ctim.tv_nsec},
        .name_class = content_name_class(name),
    };
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return file->is_sized && file->start == 0 && has_settled(status->st_mtim, now) &&
           has_settled(status->st_ctim, now);
}

size_t cache_entry_limit(const struct cache *cache)
{
    return cache->limit_bytes / 4 + 1;
}

bool cache_find(struct cache *cache, const struct cache_key *key, struct buffer *rows)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_entry **found = tfind(key, &cache->tree, compare_keys);
    if (found) {
        TAILQ_REMOVE(&cache->by_use, *found, link);
        TAILQ_INSERT_TAIL(&cache->by_use, *found, link);
        buffer_add(rows, (struct bytes){(*found)->rows, (*found)->size});
    }
    bool is_hit = found && !rows->failed;
    cache->stats.hits += is_hit;
    cache->stats.misses += !is_hit;
    pthread_mutex_unlock(&cache->lock);
    if (!is_hit)
        buffer_fini(rows);
    return is_hit;
}

/* When the quota has nothing to spare, a new entry can still take the place of old ones. */
static bool reserve(struct cache *cache, uint64_t bytes)
{
    if (reservation_try_spare(&cache->memory, cache->stats.bytes + bytes))
        return true;
    evict(cache, bytes);
    return reservation_try_spare(&cache->memory, cache->stats.bytes + bytes);
}

void cache_store(struct cache *cache, const struct cache_key *key, struct bytes rows)
{
    struct cache_entry *entry =
        rows.size <= cache_entry_limit(cache) ? malloc(sizeof *entry + rows.size) : NULL;
    if (!entry)
        return;
    *entry = (struct cache_entry){.key = *key, .size = rows.size};
    if (rows.size)
        memcpy(entry->rows, rows.data, rows.size);

    pthread_mutex_lock(&cache->lock);
    struct cache_entry **found =
        reserve(cache, weight_of(rows.size)) ? tsearch(entry, &cache->tree, compare_keys) : NULL;
    if (found && *found == entry) {
        TAILQ_INSERT_TAIL(&cache->by_use, entry, link);
        cache->stats.entries++;
        cache->stats.bytes += weight_of(rows.size);
    } else {
        free(entry);
    }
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
