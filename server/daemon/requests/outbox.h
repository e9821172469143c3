/* Replies that wait to be sent. Large ones are shared, not copied. For the loop's thread alone, though a
 * payload may be filled on another before it is shared. */
#ifndef HAYRAKE_REQUESTS_OUTBOX_H
#define HAYRAKE_REQUESTS_OUTBOX_H

#include <sys/queue.h>

#include "proto/base/buffer.h"
#include "server/daemon/ops/limits.h"

struct payload {
    struct buffer content;
    size_t references;
};

/* NULL when out of memory. */
struct payload *payload_new(struct quota *quota);
/* Takes NULL too. */
void payload_release(struct payload *payload);

struct outbox {
    struct buffer tail; /* replies are written here; if it fails, the stream is broken */

    /* Private: what goes before the tail. */
    STAILQ_HEAD(, segment) segments;
    uint64_t segment_bytes; /* unsent */
    size_t first_sent_bytes;
    struct reservation memory;
};

void outbox_init(struct outbox *outbox, struct quota *quota);
void outbox_fini(struct outbox *outbox);

/* Takes a reference of its own if it needs one. */
void outbox_add_payload(struct outbox *outbox, struct payload *payload);
void outbox_add_refusal(struct outbox *outbox, const struct refusal *refusal);

static inline uint64_t outbox_size(const struct outbox *outbox)
{
    return outbox->segment_bytes + outbox->tail.size;
}

/* To send: outbox_peek(), then outbox_consume() with what was sent, as often as it takes, and outbox_settle()
 * at the end. */
/* The next run of bytes. Until they are consumed, later calls give the same bytes, and perhaps more. */
struct bytes outbox_peek(struct outbox *outbox);
void outbox_consume(struct outbox *outbox, size_t size);
/* Frees the memory that is spare, and accounts for the rest. */
void outbox_settle(struct outbox *outbox);

#endif
