/* The parts of a plain file that a scan has still to count. They start as the whole file, and are narrowed
 * before the first is taken. One thread uses them at a time. */
#ifndef HAYRAKE_ENGINE_RANGES_H
#define HAYRAKE_ENGINE_RANGES_H

#include "proto/base/hash.h"
#include "proto/query/query.h"
#include "server/system/stop.h"

/* Which shard counts what. Shards may run on different machines and releases, so these two never change. */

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

/* Zeroed, there are none. */
struct ranges {
    struct byte_range current; /* what is left of the one in hand */
    struct byte_range *later;  /* in order, from `next` up to `count` */
    size_t next, count;
    uint64_t later_bytes;

    /* A shard's ranges may be too many to list, so they are picked out as they come. */
    const struct shard *shard;
    const char *path;
};

void ranges_init(struct ranges *ranges, struct byte_range whole);
void ranges_fini(struct ranges *ranges);

/* Keeps only what lies in `kept`, which are in order and do not overlap. False, with nothing changed, when
 * out of memory. */
bool ranges_narrow(struct ranges *ranges, const struct byte_range *kept, size_t count);
/* Keeps only what `shard` owns of the file at `path`. It borrows both. */
void ranges_narrow_to_shard(struct ranges *ranges, const struct shard *shard, const char *path);

/* Moves up to `bytes` from one end to `part`, which is not initialised. Neither is a shard's. False, with
 * none moved, when out of memory. */
bool ranges_split(struct ranges *ranges, uint64_t bytes, bool from_end, struct ranges *part);

/* No more than this is left. */
uint64_t ranges_most_bytes(const struct ranges *ranges);
/* Takes up to `bytes` from the front, ending at a multiple of `alignment` (no more than `bytes`) unless the
 * range ends first. Empty when none is left. After a stop it may be another shard's, so that a row tells of
 * the stop. */
struct byte_range ranges_take(struct ranges *ranges, uint64_t bytes, uint64_t alignment, struct stop *stop);

#endif
