/* From a request to its response. Runs on the loop's thread. */
#include "server/daemon/http/routes.h"

#include "proto/base/digits.h"
#include "proto/base/version.h"
#include "server/cli/command.h"
#include "server/daemon/http/event_source.h"
#include "server/daemon/http/page_files.h"
#include "server/daemon/http/request_words.h"
#include "server/daemon/http/response.h"

#define PAGE_POLICY                                                                                          \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "          \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

struct api_route {
    const char *path;
    enum command_id command; /* as it is logged and counted */
    const char *implied_words[3];
};

static const struct api_route routes[] = {
    {"/api/v1/count", .command = COMMAND_COUNT},
    {"/api/v1/tail", COMMAND_STREAM, {"--tail", "--last=0"}},
    {"/api/v1/info", .command = COMMAND_INFO},
};

void site_fini(struct site *site)
{
    string_list_fini(&site->host_names.own);
    string_list_fini(&site->host_names.given);
    string_list_fini(&site->paths);
    string_list_fini(&site->options);
    string_list_fini(&site->words);
}

/* For a request that does not log its own end. `refusal` and `words` may be NULL. */
static void log_exchange(const struct exchange *exchange, const struct refusal *refusal,
                         const struct resp_request *words)
{
    struct buffer arguments = {0};
    if (words)
        request_log_format_arguments(&arguments, words->words, words->word_count);
    request_log_add(
        exchange->session->backend->log,
        &(struct request_log_entry){.client = exchange->session->client,
                                    .command = exchange->route ? exchange->route->command : COMMAND_UNKNOWN,
                                    .refusal = refusal,
                                    .started_ns = exchange->started_ns,
                                    .arguments = buffer_bytes(&arguments)});
    buffer_fini(&arguments);
}

/* ---- The page ---- */

static const struct page_file *find_page_file(const char *path)
{
    const char *name = strcmp(path, "/") == 0 ? "index.html" : path + (path[0] == '/');
    const struct page_file *file = page_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->name ? file : NULL;
}

static const char *content_type_of(const struct page_file *file)
{
    struct bytes name = bytes_of(file->name);
    return bytes_end_with(name, bytes_of(".js"))    ? "text/javascript; charset=utf-8"
           : bytes_end_with(name, bytes_of(".css")) ? "text/css; charset=utf-8"
           : bytes_end_with(name, bytes_of(".svg")) ? "image/svg+xml"
                                                    : "text/html; charset=utf-8";
}

static enum MHD_Result send_page_file(struct exchange *exchange, const struct page_file *file)
{
    const char *kept = exchange_header(exchange, "If-None-Match");
    unsigned status = kept && strstr(kept, page_files_tag) ? 304 : 200;
    return respond(
        exchange, (struct response_head){status, content_type_of(file), PAGE_POLICY, .tag = page_files_tag},
        MHD_create_response_from_buffer(strlen(file->text), (void *)file->text, MHD_RESPMEM_PERSISTENT));
}

/* ---- The API ---- */

static enum MHD_Result send_info(struct exchange *exchange, const struct site *site)
{
    struct payload *body = payload_new(NULL);
    if (!body)
        return MHD_NO;
    struct emitter emitter = {.out = &body->content};
    emit_map(&emitter, NULL);
    emit_text(&emitter, "version", bytes_of(HAYRAKE_VERSION));
    emit_texts(&emitter, "paths", site->paths.items, site->paths.count);
    emit_list(&emitter, "command");
    emit_text(&emitter, NULL, bytes_of(COMMAND_NAME));
    emit_each_text(&emitter, site->options.items, site->options.count);
    emit_end(&emitter);
    emit_texts(&emitter, "words", site->words.items, site->words.count);
    emit_text(&emitter, "zone", bytes_of(site->zone));
    emit_end(&emitter);
    buffer_fini(&emitter.scratch);
    log_exchange(exchange, NULL, NULL);
    enum MHD_Result result =
        respond_with_payload(exchange, (struct response_head){200, .content_type = CONTENT_TYPE_JSON}, body);
    payload_release(body);
    return result;
}

static enum MHD_Result start_request(struct exchange *exchange)
{
    struct session *session = exchange->session;
    const char *accepted = exchange_header(exchange, "Accept");
    bool is_tail = exchange->route->command == COMMAND_STREAM;
    bool sends_events = is_tail || (accepted && strstr(accepted, CONTENT_TYPE_EVENTS));
    struct resp_request words = {0};
    struct refusal refusal;
    bool has_words = request_words_read(&words, exchange, exchange->route->implied_words, &refusal);
    buffer_fini(&exchange->body);
    if (has_words)
        exchange->request = request_start(
            session->backend->requests,
            &(struct request_spec){.words = words.words,
                                   .word_count = words.word_count,
                                   .form = REPORT_JSON,
                                   .refuses_format = sends_events,
                                   .push_writer = is_tail ? &event_source_pushes : NULL,
                                   .client = session->client,
                                   .cancel_reason = session->client_is_done ? RESP_HALF_CLOSE_REASON : NULL,
                                   .on_end = session->on_news,
                                   .context = session->context},
            &refusal);
    if (!exchange->request)
        log_exchange(exchange, &refusal, has_words ? &words : NULL);
    resp_request_fini(&words);
    if (!exchange->request)
        return respond_with_refusal(exchange, &refusal);
    if (sends_events)
        return event_source_open(exchange);
    exchange->phase = EXCHANGE_COUNTING;
    exchange_suspend(exchange);
    return MHD_YES;
}

enum MHD_Result routes_answer(struct exchange *exchange, const struct site *site, const char *path)
{
    if (!exchange->route)
        return send_page_file(exchange, find_page_file(path));
    return exchange->route->command == COMMAND_INFO ? send_info(exchange, site) : start_request(exchange);
}

/* ---- The head ---- */

bool routes_check_body_size(const struct exchange *exchange, uint64_t size, struct refusal *refusal)
{
    uint64_t limit = exchange->session->backend->limits->request_bytes;
    if (!exchange->route)
        return size == 0 || refuse(refusal, "ERR", "a request for the page has no body");
    return size <= limit || refuse_at_limit(refusal, "ERR", LIMIT_REQUEST_SIZE,
                                            "the request is larger than %s", excerpt_of_size(limit).text);
}

static bool check_head(struct exchange *exchange, const struct site *site, const struct request_head *head,
                       struct refusal *refusal)
{
    if (!head->is_named_by_tls && !guard_check_host(exchange, &site->host_names, refusal))
        return false;
    /* The path is not repeated, since the log would keep a token that was put there. */
    if (!exchange->route && !find_page_file(head->path))
        return refuse(refusal, "NOTFOUND",
                      "there are the page at /, /api/v1/count, /api/v1/tail and /api/v1/info");
    if (exchange->route && !(guard_check_origin(exchange, &site->host_names, refusal) &&
                             (head->is_trusted || guard_check_token(exchange, refusal))))
        return false;
    const char *other_method = exchange->route ? "POST" : "HEAD";
    if (strcmp(head->method, "GET") != 0 && strcmp(head->method, other_method) != 0)
        return refuse(refusal, "METHOD", "only GET and %s are served here", other_method);
    const char *length = exchange_header(exchange, "Content-Length");
    struct bytes digits = bytes_of(length ? length : "");
    uint64_t size = 0;
    return !digits_take(&digits, 10, &size) || routes_check_body_size(exchange, size, refusal);
}

enum MHD_Result routes_take_head(struct exchange *exchange, const struct site *site,
                                 const struct request_head *head)
{
    for (size_t i = 0; i < LENGTH_OF(routes); i++) {
        if (strcmp(head->path, routes[i].path) == 0)
            exchange->route = &routes[i];
    }
    struct refusal refusal;
    if (check_head(exchange, site, head, &refusal))
        return MHD_YES;
    log_exchange(exchange, &refusal, NULL);
    return respond_with_refusal(exchange, &refusal);
}
