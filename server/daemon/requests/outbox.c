/* Replies that wait to be sent. Runs on the loop's thread. */
#include "server/daemon/requests/outbox.h"

#include <stdlib.h>

#include "proto/resp/resp_write.h"

#define COPY_BYTES (16 * KIB) /* up to here a copy is cheaper than a send of its own */
#define KEPT_BYTES (4 * KIB)  /* what an empty tail may hold on to */

struct segment {
    STAILQ_ENTRY(segment) link;
    struct payload *payload;
};

struct payload *payload_new(struct quota *quota)
{
    struct payload *payload = malloc(sizeof *payload);
    if (payload)
        *payload = (struct payload){.content.memory.quota = quota, .references = 1};
    return payload;
}

void payload_release(struct payload *payload)
{
    if (!payload || --payload->references)
        return;
    buffer_fini(&payload->content);
    free(payload);
}

void outbox_init(struct outbox *outbox, struct quota *quota)
{
    *outbox = (struct outbox){.memory.quota = quota};
    STAILQ_INIT(&outbox->segments);
}

static void drop_first_segment(struct outbox *outbox)
{
    struct segment *segment = STAILQ_FIRST(&outbox->segments);
    STAILQ_REMOVE_HEAD(&outbox->segments, link);
    outbox->first_sent_bytes = 0;
    payload_release(segment->payload);
    free(segment);
}

void outbox_fini(struct outbox *outbox)
{
    while (!STAILQ_EMPTY(&outbox->segments))
        drop_first_segment(outbox);
    buffer_fini(&outbox->tail);
    reservation_release(&outbox->memory);
}

/* Takes over a reference to `payload`. */
static void add_segment(struct outbox *outbox, struct segment *segment, struct payload *payload)
{
    segment->payload = payload;
    outbox->segment_bytes += payload->content.size;
    STAILQ_INSERT_TAIL(&outbox->segments, segment, link);
}

static void seal_tail(struct outbox *outbox)
{
    if (outbox->tail.size == 0 || outbox->tail.failed)
        return;
    struct segment *segment = malloc(sizeof *segment);
    struct payload *payload = segment ? payload_new(outbox->memory.quota) : NULL;
    if (!payload) {
        free(segment);
        outbox->tail.failed = true;
        return;
    }
    reservation_release(&outbox->tail.memory);
    payload->content = outbox->tail;
    payload->content.memory.quota = outbox->memory.quota;
    outbox->tail = (struct buffer){0};
    reservation_record(&payload->content.memory, payload->content.capacity);
    add_segment(outbox, segment, payload);
}

void outbox_add_payload(struct outbox *outbox, struct payload *payload)
{
    if (payload->content.size <= COPY_BYTES) {
        buffer_add(&outbox->tail, buffer_bytes(&payload->content));
        return;
    }
    seal_tail(outbox);
    struct segment *segment = malloc(sizeof *segment);
    if (!segment) {
        outbox->tail.failed = true;
        return;
    }
    payload->references++;
    add_segment(outbox, segment, payload);
}

void outbox_add_refusal(struct outbox *outbox, const struct refusal *refusal)
{
    resp_add_error(&outbox->tail, refusal->code, refusal->error.text);
}

struct bytes outbox_peek(struct outbox *outbox)
{
    /* What is left of the tail is moved to its front after a send, so it must stay short. */
    if (outbox->tail.size > COPY_BYTES)
        seal_tail(outbox);
    const struct segment *segment = STAILQ_FIRST(&outbox->segments);
    return segment ? bytes_after(buffer_bytes(&segment->payload->content), outbox->first_sent_bytes)
                   : buffer_bytes(&outbox->tail);
}

void outbox_consume(struct outbox *outbox, size_t size)
{
    const struct segment *segment = STAILQ_FIRST(&outbox->segments);
    if (!segment) {
        buffer_consume(&outbox->tail, size);
        return;
    }
    outbox->segment_bytes -= size;
    outbox->first_sent_bytes += size;
    if (outbox->first_sent_bytes == segment->payload->content.size)
        drop_first_segment(outbox);
}

void outbox_settle(struct outbox *outbox)
{
    if (outbox->tail.size == 0 && outbox->tail.capacity > KEPT_BYTES && !outbox->tail.failed)
        buffer_fini(&outbox->tail);
    reservation_record(&outbox->memory, buffer_unreserved_bytes(&outbox->tail));
}
