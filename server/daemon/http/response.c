/* Statuses, headers and errors. Runs on the loop's thread. */
#include "server/daemon/http/response.h"

#include "server/document/emitter.h"

#define CLOSED_POLICY "default-src 'none'; frame-ancestors 'none'; sandbox"

static unsigned status_of(const struct refusal *refusal)
{
    static const struct {
        const char *code;
        unsigned status;
    } statuses[] = {{"NOAUTH", 401},   {"WRONGPASS", 401}, {"FORBIDDEN", 403},  {"NOTFOUND", 404},
                    {"METHOD", 405},   {"TOOLARGE", 413},  {"INCOMPLETE", 422}, {"FAILED", 422},
                    {"UPSTREAM", 502}, {"BUSY", 503}};
    for (size_t i = 0; i < LENGTH_OF(statuses); i++) {
        if (strcmp(refusal->code, statuses[i].code) == 0)
            return statuses[i].status;
    }
    if (refusal->limit == LIMIT_REQUEST_SIZE || refusal->limit == LIMIT_ARGUMENTS)
        return 413;
    return refusal->limit == LIMIT_STALL ? 408 : 400;
}

void refusal_add_json(struct buffer *out, const struct refusal *refusal, bool states_status)
{
    struct emitter emitter = {.out = out};
    emit_map(&emitter, NULL);
    emit_text(&emitter, "error", bytes_of(refusal->error.text));
    if (refusal->error.mark[0])
        emit_text(&emitter, "mark", bytes_of(refusal->error.mark));
    if (states_status)
        emit_count(&emitter, "status", status_of(refusal));
    emit_end(&emitter);
    buffer_fini(&emitter.scratch);
}

struct headers {
    struct {
        const char *name, *value; /* one with no value is not sent */
    } items[11];
};

static struct headers headers_of(struct response_head head)
{
    return (struct headers){{
        {"Content-Type", head.content_type},
        {"Content-Security-Policy", head.policy ? head.policy : CLOSED_POLICY},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", head.tag ? "no-cache" : "no-store"},
        {"ETag", head.tag},
        {"Referrer-Policy", head.tag ? "same-origin" : NULL},
        {"X-Accel-Buffering",
         strcmp(head.content_type, CONTENT_TYPE_EVENTS) == 0 ? "no" : NULL}, /* for nginx in front */
        {"WWW-Authenticate", head.status == 401 ? "Bearer" : NULL},
        {"Allow", head.status == 405 ? head.methods : NULL},
        {"Retry-After", head.status == 503 ? "1" : NULL},
    }};
}

void refusal_add_http(struct buffer *out, const struct refusal *refusal)
{
    struct buffer body = {0};
    refusal_add_json(&body, refusal, false);
    out->failed |= body.failed;
    unsigned status = status_of(refusal);
    buffer_printf(out, "HTTP/1.1 %u %s\r\nConnection: close\r\n", status, MHD_get_reason_phrase_for(status));
    struct headers headers = headers_of((struct response_head){status, .content_type = CONTENT_TYPE_JSON});
    for (size_t i = 0; i < LENGTH_OF(headers.items); i++) {
        if (headers.items[i].value)
            buffer_printf(out, "%s: %s\r\n", headers.items[i].name, headers.items[i].value);
    }
    buffer_printf(out, "Content-Length: %zu\r\n\r\n%s", body.size, buffer_text(&body));
    buffer_fini(&body);
}

enum MHD_Result respond(struct exchange *exchange, struct response_head head, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    struct headers headers = headers_of(head);
    bool good = true;
    for (size_t i = 0; good && i < LENGTH_OF(headers.items); i++)
        good = !headers.items[i].value ||
               MHD_add_response_header(response, headers.items[i].name, headers.items[i].value);
    good = good && MHD_queue_response(exchange->connection, head.status, response);
    MHD_destroy_response(response);
    exchange->phase = EXCHANGE_SENDING;
    return good ? MHD_YES : MHD_NO;
}

static void release_payload(void *payload)
{
    payload_release(payload);
}

enum MHD_Result respond_with_payload(struct exchange *exchange, struct response_head head,
                                     struct payload *payload)
{
    if (!payload || payload->content.failed)
        return MHD_NO;
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
        payload->content.size, payload->content.data, release_payload, payload);
    payload->references += response != NULL;
    return respond(exchange, head, response);
}

enum MHD_Result respond_with_refusal(struct exchange *exchange, const struct refusal *refusal)
{
    struct payload *body = payload_new(NULL);
    if (body)
        refusal_add_json(&body->content, refusal, false);
    struct response_head head = {status_of(refusal), CONTENT_TYPE_JSON,
                                 .methods = exchange->route ? "GET, POST" : "GET, HEAD"};
    enum MHD_Result result = respond_with_payload(exchange, head, body);
    payload_release(body);
    return result;
}

enum MHD_Result respond_with_reply(struct exchange *exchange)
{
    static const struct response_head heads[] = {
        [REPORT_TEXT] = {200, .content_type = "text/plain; charset=utf-8"},
        [REPORT_JSON] = {200, .content_type = CONTENT_TYPE_JSON},
        [REPORT_CSV] = {200, .content_type = "text/csv; charset=utf-8"},
        [REPORT_PROMETHEUS] = {200, .content_type = "text/plain; version=0.0.4; charset=utf-8"},
        [REPORT_HTML] = {200, "text/html; charset=utf-8",
                         .policy = "style-src 'unsafe-inline'; " CLOSED_POLICY},
        [REPORT_JSONL] = {200, .content_type = "application/x-ndjson"},
    };
    const struct reply *reply = &exchange->request->reply;
    return reply->refusal.code ? respond_with_refusal(exchange, &reply->refusal)
                               : respond_with_payload(exchange, heads[reply->form], reply->payload);
}
