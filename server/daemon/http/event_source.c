/* The writers of pushes run on the thread of the request's work, and the rest on the loop's. */
#include "server/daemon/http/event_source.h"

#include <inttypes.h>

#include "server/daemon/http/response.h"
#include "server/document/parts_writer.h"

enum {
    PROGRESS_MS = 200,
    HEARTBEAT_MS = 15000 /* proxies close a response that is silent for a minute */
};
#define PIECE_BYTES (64 * KIB)

static void add_event(struct emitter *push, const struct schema *schema, const struct example *example)
{
    buffer_add_text(push->out, "data: ");
    emit_example(push, schema, example);
    buffer_add_byte(push->out, '\n');
}

/* A word with no text has no data, so that a script which reads every line of data is not misled. */
static void add_word(struct emitter *push, const char *kind, const char *text)
{
    buffer_printf(push->out, "event: %s\n", kind);
    if (text) {
        buffer_add_text(push->out, "data: ");
        emit_map(push, NULL);
        emit_text(push, kind, bytes_of(text));
        emit_end(push);
        buffer_fini(&push->scratch);
    }
    buffer_add_byte(push->out, '\n');
}

const struct push_writer event_source_pushes = {.add_event = add_event, .add_word = add_word};

/* A piece at a time, so that a large result is not kept twice. JSON has newlines only between its values. */
static void add_result_piece(struct event_source *events)
{
    struct bytes piece = bytes_first(events->result, PIECE_BYTES);
    uint8_t *room = buffer_reserve(&events->ready, piece.size);
    if (!room)
        return;
    for (size_t i = 0; i < piece.size; i++)
        room[i] = piece.data[i] == '\n' ? ' ' : piece.data[i];
    buffer_commit(&events->ready, piece.size);
    events->result = bytes_after(events->result, piece.size);
    if (events->result.size == 0)
        buffer_add_text(&events->ready, "\n\n");
}

static void add_end(struct event_source *events, const struct reply *reply)
{
    events->has_ended = true;
    if (reply->refusal.code) {
        buffer_add_text(&events->ready, "event: error\ndata: ");
        refusal_add_json(&events->ready, &reply->refusal, true);
        buffer_add_byte(&events->ready, '\n');
    } else {
        buffer_add_text(&events->ready, "event: result\ndata: ");
        events->result = buffer_bytes(&reply->payload->content);
        add_result_piece(events);
    }
}

static void add_report(struct event_source *events, const struct request *request)
{
    struct job_progress progress = request_progress(request);
    if (request->is_tail)
        buffer_add_text(&events->ready, ":\n\n");
    else
        buffer_printf(&events->ready,
                      "event: progress\ndata: {\"files\": %" PRIu64 ", \"bytes\": %" PRIu64 "}\n\n",
                      progress.files, progress.bytes);
}

static void make_ready(struct event_source *events, struct request *request)
{
    buffer_fini(&events->ready);
    events->sent_bytes = 0;
    if (events->result.size > 0)
        add_result_piece(events);
    else if (request_has_pushes(request))
        request_take_pushes(request, &events->ready);
    else if (request->state == REQUEST_ENDED && !events->has_ended)
        add_end(events, &request->reply);
    else if (events->is_report_due && !events->has_ended)
        add_report(events, request);
    events->is_report_due = false;
}

static ssize_t on_read(void *connection, uint64_t position, char *room, size_t room_size)
{
    (void)position;
    struct exchange *exchange = exchange_of(connection);
    if (!exchange)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    struct event_source *events = &exchange->events;
    if (events->sent_bytes == events->ready.size)
        make_ready(events, exchange->request);
    if (events->ready.failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    struct bytes next = bytes_first(bytes_after(buffer_bytes(&events->ready), events->sent_bytes), room_size);
    if (next.size == 0 && events->has_ended)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (next.size == 0)
        exchange_suspend(exchange);
    else
        memcpy(room, next.data, next.size);
    events->sent_bytes += next.size;
    return (ssize_t)next.size;
}

enum MHD_Result event_source_open(struct exchange *exchange)
{
    exchange->events =
        (struct event_source){.is_open = true, .reported_ms = uv_now(exchange->session->backend->loop)};
    return respond(
        exchange, (struct response_head){200, .content_type = CONTENT_TYPE_EVENTS},
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 4 * KIB, on_read, exchange->connection, NULL));
}

bool event_source_tick(struct exchange *exchange)
{
    struct event_source *events = &exchange->events;
    uint64_t now_ms = uv_now(exchange->session->backend->loop);
    if (now_ms - events->reported_ms < (exchange->request->is_tail ? HEARTBEAT_MS : PROGRESS_MS))
        return false;
    events->reported_ms = now_ms;
    return events->is_report_due = true;
}
