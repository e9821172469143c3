/* The least and the greatest time of the events that start in each block of a content. Tallies on several
 * threads add to it at once; all else is for one thread, while none does. */
#ifndef HAYRAKE_EXECUTE_TIME_INDEX_H
#define HAYRAKE_EXECUTE_TIME_INDEX_H

#include <pthread.h>

#include "proto/base/quota.h"
#include "proto/base/wire.h"
#include "server/layouts/layout.h"

/* A block takes some 4 bytes in the store, and a millisecond or less to count. */
#define TIME_BLOCK_BYTES (256 * KIB)

struct time_block {
    int64_t least_s, greatest_s; /* rounded down; the least is the greater if it has no time */
    bool is_always_read;         /* whatever the window; see time_index_add() */
};

struct time_index {
    uint64_t covered; /* it holds all the events that start before this */
    uint64_t limit;   /* tallies add those from there up to this */
    bool has_failed;  /* memory ran out, or it was spoiled */

    struct time_block *blocks;
    size_t count, capacity;
    pthread_mutex_t lock;
    struct reservation memory;
};

/* It is empty, and has no limit. */
void time_index_init(struct time_index *index);
void time_index_fini(struct time_index *index);

/* `selection` lists `count` places in `batch`. Whether any of those events is still to be added. */
bool time_index_wants(const struct time_index *index, const struct event_batch *batch,
                      const uint16_t *selection, size_t count);
/* Their times have been extracted. A block is always read if an event in it earns a warning, or if a block
 * that starts inside that event would be misread. */
void time_index_add(struct time_index *index, const struct layout_profile *layout,
                    const struct event_batch *batch, const uint16_t *selection, size_t count);

/* Whether a query of since <= time < until has to read what is covered of the block. */
bool time_index_may_hold(const struct time_index *index, size_t block, int64_t since_ns, int64_t until_ns);

void time_index_encode(const struct time_index *index, struct buffer *out);
/* Into an empty index, which stays so if false. */
bool time_index_decode(struct time_index *index, struct wire *wire);

/* For a content in which a block that was left out could change how the others are read. */
void time_index_spoil(struct time_index *index);

#endif
