/* Replies that wait to be sent. Runs on the loop's thread. */
#include "server/daemon/sessions/outbox.h"

#include <stdlib.h>

#include "proto/base/invariant.h"
#include "proto/resp/resp_reply.h"
#include "proto/resp/resp_write.h"

#define COPY_BYTES (16 * KIB) /* up to here a copy is cheaper than a send of its own */
#define KEPT_BYTES (4 * KIB)  /* what an empty tail may hold on to */
#define CONVERSION_COST 16    /* a byte takes up to this many times longer to convert than to send */

struct segment {
    STAILQ_ENTRY(segment) link;
    struct payload *payload;
    bool needs_conversion; /* it is RESP 3, and the client speaks 2 */
};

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
    buffer_fini(&outbox->converted);
    buffer_fini(&outbox->tail);
    reservation_release(&outbox->memory);
}

/* Takes a reference of its own. */
static void add_segment(struct outbox *outbox, struct payload *payload, bool needs_conversion)
{
    struct segment *segment = payload ? malloc(sizeof *segment) : NULL;
    if (!segment) {
        outbox->tail.failed = true;
        return;
    }
    *segment = (struct segment){.payload = payload, .needs_conversion = needs_conversion};
    payload->references++;
    outbox->segment_bytes += payload->content.size;
    STAILQ_INSERT_TAIL(&outbox->segments, segment, link);
}

static void seal_tail(struct outbox *outbox)
{
    if (outbox->tail.size == 0 || outbox->tail.failed)
        return;
    struct payload *payload = payload_new(outbox->memory.quota);
    if (payload) {
        reservation_release(&outbox->tail.memory);
        payload->content = outbox->tail;
        payload->content.memory.quota = outbox->memory.quota;
        outbox->tail = (struct buffer){0};
        reservation_record(&payload->content.memory, payload->content.capacity);
    }
    add_segment(outbox, payload, false);
    payload_release(payload);
}

void outbox_add_payload(struct outbox *outbox, struct payload *payload)
{
    seal_tail(outbox);
    add_segment(outbox, payload, false);
}

void refusal_add_resp(struct buffer *out, const struct refusal *refusal)
{
    resp_add_error(out, refusal->code, refusal->error.text);
}

void outbox_add_reply(struct outbox *outbox, const struct reply *reply, int version)
{
    if (reply->refusal.code) {
        refusal_add_resp(&outbox->tail, &reply->refusal);
        return;
    }
    struct bytes content = buffer_bytes(&reply->payload->content);
    bool is_bulk = reply->form != REPORT_RESP2 && reply->form != REPORT_RESP3;
    bool needs_conversion = reply->form == REPORT_RESP3 && version == 2;
    if (is_bulk)
        buffer_printf(&outbox->tail, "$%zu\r\n", content.size);
    if (content.size <= COPY_BYTES && !needs_conversion) {
        buffer_add(&outbox->tail, content);
    } else {
        seal_tail(outbox);
        add_segment(outbox, reply->payload, needs_conversion);
    }
    if (is_bulk)
        buffer_add_text(&outbox->tail, "\r\n");
}

static struct bytes rest_of_first(const struct outbox *outbox)
{
    return bytes_after(buffer_bytes(&STAILQ_FIRST(&outbox->segments)->payload->content),
                       outbox->first_sent_bytes);
}

static void consume_first(struct outbox *outbox, size_t size)
{
    outbox->segment_bytes -= size;
    outbox->first_sent_bytes += size;
    if (rest_of_first(outbox).size == 0)
        drop_first_segment(outbox);
}

/* The size of the first items of `rest` that are the same in both versions: strings, integers and the headers
 * of arrays. Nearly all are, and this daemon wrote them, so they are not checked again. */
static size_t measure_verbatim(struct bytes rest)
{
    size_t size = 0;
    while (size < rest.size && size < COPY_BYTES) {
        uint8_t mark = rest.data[size];
        if (mark != '$' && mark != ':' && mark != '*')
            break;
        size_t number = 0;
        while (rest.data[++size] != '\r')
            number = 10 * number + rest.data[size] - '0';
        size += strlen("\r\n") + (mark == '$' ? number + strlen("\r\n") : 0);
    }
    return size;
}

/* Takes an item of another type off `rest`. */
static void convert_item(struct bytes *rest, struct buffer *out)
{
    struct resp_item item;
    bool is_whole = resp_reply_take(rest, &item);
    INVARIANT(is_whole);
    if (item.type == RESP_MAP)
        resp_add_map(out, 2, item.number);
    else if (item.type == RESP_BOOLEAN)
        resp_add_boolean(out, 2, item.number);
    else if (item.type == RESP_DOUBLE)
        resp_add_double(out, 2, item.text);
    else
        resp_add_null(out, 2);
}

/* A part at a time, so that a large result neither holds up the loop nor is kept twice. */
static void convert_part(struct outbox *outbox)
{
    struct bytes all = rest_of_first(outbox), rest = all;
    while (rest.size > 0 && all.size - rest.size < COPY_BYTES) {
        if (outbox->verbatim_bytes == 0)
            outbox->verbatim_bytes = measure_verbatim(rest);
        if (outbox->verbatim_bytes == 0)
            convert_item(&rest, &outbox->converted);
        struct bytes verbatim = bytes_first(bytes_first(rest, outbox->verbatim_bytes), COPY_BYTES);
        buffer_add(&outbox->converted, verbatim);
        outbox->verbatim_bytes -= verbatim.size;
        rest = bytes_after(rest, verbatim.size);
    }
    outbox->tail.failed |= outbox->converted.failed;
    consume_first(outbox, all.size - rest.size);
}

struct bytes outbox_peek(struct outbox *outbox)
{
    /* What is left of the tail is moved to its front after a send, so it must stay short. */
    if (outbox->tail.size > COPY_BYTES)
        seal_tail(outbox);
    const struct segment *segment = STAILQ_FIRST(&outbox->segments);
    if (segment && segment->needs_conversion && outbox->converted.size == 0)
        convert_part(outbox);
    if (outbox->tail.failed)
        return (struct bytes){0};
    if (outbox->converted.size > 0)
        return buffer_bytes(&outbox->converted);
    return segment ? rest_of_first(outbox) : buffer_bytes(&outbox->tail);
}

uint64_t outbox_consume(struct outbox *outbox, size_t size)
{
    bool was_converted = outbox->converted.size > 0;
    if (was_converted)
        buffer_consume(&outbox->converted, size);
    else if (STAILQ_EMPTY(&outbox->segments))
        buffer_consume(&outbox->tail, size);
    else
        consume_first(outbox, size);
    return was_converted ? CONVERSION_COST * size : size;
}

void outbox_settle(struct outbox *outbox)
{
    if (outbox->tail.size == 0 && outbox->tail.capacity > KEPT_BYTES && !outbox->tail.failed)
        buffer_fini(&outbox->tail);
    if (outbox->converted.size == 0)
        buffer_fini(&outbox->converted);
    reservation_record(&outbox->memory,
                       buffer_unreserved_bytes(&outbox->tail) + buffer_unreserved_bytes(&outbox->converted));
}
