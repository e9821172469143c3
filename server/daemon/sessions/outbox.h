/* What waits to be sent. Large results are shared, not copied. For the loop's thread alone. */
#ifndef HAYRAKE_SESSIONS_OUTBOX_H
#define HAYRAKE_SESSIONS_OUTBOX_H

#include "server/daemon/requests/reply.h"

struct outbox {
    struct buffer tail; /* replies are written here; if it fails, the stream is broken */

    /* Private: what goes before the tail. */
    struct buffer converted; /* to RESP 2, from the first segment */
    size_t verbatim_bytes;   /* that segment goes on with so many that need no conversion */
    STAILQ_HEAD(, segment) segments;
    uint64_t segment_bytes; /* unsent */
    size_t first_sent_bytes;
    struct reservation memory;
};

void outbox_init(struct outbox *outbox, struct quota *quota);
void outbox_fini(struct outbox *outbox);

/* A result in RESP 3 is converted for a client of `version` 2, as it is sent. */
void outbox_add_reply(struct outbox *outbox, const struct reply *reply, int version);
/* RESP as it is to be sent. NULL breaks the stream. */
void outbox_add_payload(struct outbox *outbox, struct payload *payload);
void refusal_add_resp(struct buffer *out, const struct refusal *refusal);

static inline uint64_t outbox_size(const struct outbox *outbox)
{
    return outbox->converted.size + outbox->segment_bytes + outbox->tail.size;
}

/* To send, call these two in turn, and outbox_settle() at the end. Until bytes are consumed, each peek gives
 * the same ones again, and perhaps more. It gives none once the stream is broken. */
struct bytes outbox_peek(struct outbox *outbox);
/* Returns how many plain bytes could have been sent in the time that these took. */
uint64_t outbox_consume(struct outbox *outbox, size_t size);
/* Frees the memory that is spare, and accounts for the rest. */
void outbox_settle(struct outbox *outbox);

#endif
