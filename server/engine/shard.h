/* Which shard counts what. Shards may run on different machines and releases, so these values never change.
 */
#ifndef HAYRAKE_ENGINE_SHARD_H
#define HAYRAKE_ENGINE_SHARD_H

#include "proto/base/status.h"
#include "proto/query/query.h"
#include "server/system/hash.h"

/* A file that is counted whole is its own range 0. */
static inline bool shard_owns(const struct shard *shard, const char *path, uint64_t range)
{
    return hash_of(bytes_of(path), range) % shard->count == shard->index;
}

/* One entry's term in the digest of a listing. The terms are added, so their order does not matter. */
static inline uint64_t shard_digest(const char *path, enum status status, uint64_t size, bool is_split)
{
    return hash_of(bytes_of(path), hash_of(bytes_of(status_name(status)), size * 2 + is_split));
}

#endif
