/* Objects that are fetched from a store, for this folder alone. What has been fetched lies in parts, each
 * the answer to one request. All readers of the object share them, and the last to let one go frees it. */
#ifndef HAYRAKE_INPUT_REMOTE_OBJECT_H
#define HAYRAKE_INPUT_REMOTE_OBJECT_H

#include "server/input/place.h"
#include "server/input/prefetch.h"
#include "server/input/s3/s3_client.h"

/* A window has this many parts. */
#define REMOTE_WINDOW_PARTS 4

struct part {
    struct byte_range range;
    struct s3_request *request;
    size_t holders;
    LIST_ENTRY(part) link;
};

struct remote_object {
    struct fetching *fetching;
    struct s3_question question; /* without its range */
    struct prefetch start;       /* it holds the first part for as long as the object is open */
    uint64_t window_bytes;       /* 0 until it has its memory */

    pthread_mutex_t lock;
    struct reservation memory;
    size_t depth; /* the windows of each reader */
    LIST_HEAD(, part) parts;
    /* The blocks of parts of the full size that were let go. Fresh pages would cost as much as the transfer.
     */
    struct spare_block *spares;
    struct part *sample;    /* the last that was fetched with no reader's plan behind it, or NULL */
    struct outcome failure; /* of the first read that failed, after which nothing more is fetched */
    /* The end is looked at again after the last read. */
    uint8_t tail[OBJECT_SAMPLE_BYTES];
    bool has_tail;
};

/* As place_open_object(). It borrows the place's path, and makes no request. */
bool remote_open(const struct place *place, struct object *object, struct outcome *outcome);
void remote_close(struct remote_object *remote);
/* As object_read(). */
struct bytes remote_read(struct remote_object *remote, uint64_t offset, struct output_buffer room,
                         struct outcome *outcome);
/* Lends the start of a range that is not empty, or nothing with `outcome` set. `*lender` is NULL at first,
 * and keeps the bytes in place until it is used again or taken back. */
struct bytes remote_lend(struct remote_object *remote, struct byte_range range, struct part **lender,
                         struct outcome *outcome);
void remote_take_back(struct remote_object *remote, struct part **lender);
/* False, with `outcome` set, if a read has failed, even one whose caller did without it. */
bool remote_check(struct remote_object *remote, struct outcome *outcome);
/* The latest time at which its writer may have added to it, or 0. */
int64_t remote_last_write_s(const struct remote_object *remote);

static inline uint64_t remote_part_bytes(const struct remote_object *remote)
{
    return remote->window_bytes / REMOTE_WINDOW_PARTS;
}

/* These four need the lock. */
/* The part that holds the byte at `offset`, or NULL. */
struct part *remote_find_part(const struct remote_object *remote, uint64_t offset);
/* What a new part from `offset` would cover, if it is to be no longer than `bytes`. */
struct byte_range remote_gap(const struct remote_object *remote, uint64_t offset, uint64_t bytes);
/* Sends its request. It has no holder yet. NULL if the object has failed, or does so now. */
struct part *remote_new_part(struct remote_object *remote, struct byte_range range);
void remote_release_part(struct remote_object *remote, struct part *part);

#endif
