/* The daemon's remembered results: the packed rows of one file for one query. The least recently used go
 * first. Safe on any thread. */
#ifndef HAYRAKE_STORE_CACHE_H
#define HAYRAKE_STORE_CACHE_H

#include "proto/query/query.h"
#include "server/input/file.h"
#include "server/system/hash.h"
#include "server/system/quota.h"

/* Compared as bytes, so it has no padding. */
struct cache_key {
    struct wide_hash query;
    uint64_t device, inode, size;
    int64_t times[4]; /* mtime and ctime */
    uint64_t name_class;
    uint64_t name; /* a digest of as much of the path as events depend on; the caller sets it */
};

struct cache_stats {
    uint64_t hits, misses, entries, bytes;
};

struct cache;

/* It takes only memory that `quota` can spare, and gives it back when others need it. NULL when out of
 * memory. */
struct cache *cache_new(struct quota *quota, uint64_t limit_bytes);
void cache_free(struct cache *cache);

/* The query's part of a key. False when out of memory. */
bool cache_hash_query(const struct cache *cache, const struct query *query, struct wide_hash *hash);
/* False for a file whose result must not be kept: one that is not sized, or that changed so lately that
 * another change might leave its timestamps as they are. */
bool cache_make_key(struct cache_key *key, struct wide_hash query, const struct file *file,
                    struct bytes name);

/* The most that one file's rows may take. */
size_t cache_entry_limit(const struct cache *cache);
/* Copies the rows to `rows`, which is empty. */
bool cache_find(struct cache *cache, const struct cache_key *key, struct buffer *rows);
void cache_store(struct cache *cache, const struct cache_key *key, struct bytes rows);
struct cache_stats cache_read_stats(struct cache *cache);

#endif
