/* Moves bytes between a connection and libmicrohttpd. Runs on the loop's thread, and so do the library's
 * callbacks, which are all called from run_library(). */
#include "server/daemon/http/http_session.h"

#include <errno.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "proto/resp/resp_request.h"
#include "server/daemon/http/event_source.h"
#include "server/daemon/http/response.h"
#include "server/system/clock.h"

/* The library's memory for one connection. It holds a request's URL and headers, and then the head of the
 * response too. If that does not fit, the library closes the connection without a word. */
#define LIBRARY_BYTES (32 * KIB)
#define HEAD_BYTES (28 * KIB)
#define FIELD_BYTES 64 /* the library's note of one header, cookie or argument */
#define PIECE_BYTES (16 * KIB)
#define BRIDGE_BYTES (64 * KIB) /* of output; the kernel doubles it */
/* With no call of on_request(). A run of the library writes 2 KiB or more, so half of these fill a bridge. */
#define MAX_RUNS 128
#define NOT_HTTP "the request is not valid HTTP/1.1"

struct http_session {
    struct session base;
    struct exchange exchange;
    int bridge;                /* this end, or -1 */
    void **library_context;    /* where the library keeps `exchange`; NULL unless it has the other end */
    struct reservation memory; /* the library's */
    size_t answer_bytes;       /* at the front of the bridge: the rest of the responses that have ended */
    size_t fresh_bytes;        /* of the input, since the last exchange ended */
    bool is_trusted;           /* it needs no token */
    bool has_input;            /* the library has bytes of a request that it has not handed over */
    bool has_more;             /* another run would move more bytes */
};

static struct http_session *session_of(const struct exchange *exchange)
{
    return (struct http_session *)exchange->session;
}

static void end_exchange(struct exchange *exchange)
{
    if (exchange->request)
        request_release(exchange->request);
    buffer_fini(&exchange->body);
    buffer_fini(&exchange->events.ready);
    *exchange = (struct exchange){exchange->session, .connection = exchange->connection};
}

/* ---- The library's callbacks ---- */

static void on_connection(void *context, struct MHD_Connection *connection, void **library_context,
                          enum MHD_ConnectionNotificationCode change)
{
    struct http_server *server = context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        server->arriving->library_context = library_context;
        server->arriving->exchange.connection = connection;
        *library_context = &server->arriving->exchange;
    } else if (*library_context) {
        session_of(*library_context)->library_context = NULL;
    }
}

static bool refuse_large_head(struct refusal *refusal)
{
    return refuse(refusal, "TOOLARGE", "the URL and the headers take more than %s; send long words with POST",
                  excerpt_of_size(HEAD_BYTES).text);
}

/* Dismisses the client unless its head fits. The library reads into half of its memory at once, which later
 * requests may fill. */
static bool admit_head(struct exchange *exchange, size_t read_bytes, size_t other_bytes)
{
    if (MAX(read_bytes, LIBRARY_BYTES / 2) + other_bytes <= HEAD_BYTES)
        return true;
    struct refusal refusal;
    (void)refuse_large_head(&refusal);
    session_dismiss(exchange->session, &refusal);
    return false;
}

/* Version 0.9.75 neither answers nor closes if it runs out of memory among the arguments. */
static void *on_url(void *context, const char *url, struct MHD_Connection *connection)
{
    (void)context;
    struct exchange *exchange = exchange_of(connection);
    size_t size = 0, arguments = 1;
    for (; url && url[size]; size++)
        arguments += url[size] == '&';
    if (exchange)
        (void)admit_head(exchange, size, arguments * FIELD_BYTES);
    return NULL;
}

static enum MHD_Result take_head(struct exchange *exchange, const struct site *site, const char *method,
                                 const char *path)
{
    struct http_session *session = session_of(exchange);
    exchange->phase = EXCHANGE_RECEIVING;
    exchange->started_ns = clock_now_ns();
    session->has_input = false;

    struct MHD_Connection *connection = exchange->connection;
    const char *cookies = exchange_header(exchange, "Cookie");
    size_t other_bytes = cookies ? strlen(cookies) : 0; /* the library keeps a copy */
    static const enum MHD_ValueKind kinds[] = {MHD_HEADER_KIND, MHD_COOKIE_KIND, MHD_GET_ARGUMENT_KIND};
    for (size_t i = 0; i < LENGTH_OF(kinds); i++)
        other_bytes += FIELD_BYTES * (size_t)MHD_get_connection_values(connection, kinds[i], NULL, NULL);
    size_t read_bytes =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
    if (!admit_head(exchange, read_bytes, other_bytes))
        return MHD_NO;
    return routes_take_head(exchange, site,
                            &(struct request_head){method, path, session->is_trusted, session->base.has_tls});
}

/* The library takes no response in the middle of a body, so the refusal goes around it. */
static enum MHD_Result take_body(struct exchange *exchange, struct bytes piece)
{
    struct buffer *body = &exchange->body;
    struct refusal refusal;
    if (routes_check_body_size(exchange, body->size + piece.size, &refusal)) {
        body->memory.quota = exchange->session->backend->quota;
        buffer_add(body, piece);
        if (!body->failed)
            return MHD_YES;
        (void)refuse_for_memory(&body->memory, &refusal);
    }
    session_dismiss(exchange->session, &refusal);
    return MHD_NO;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state)
{
    (void)version, (void)state;
    struct http_server *server = context;
    server->runs = 0;
    struct exchange *exchange = exchange_of(connection);
    if (!exchange || exchange->session->state != SESSION_OPEN)
        return MHD_NO;
    struct http_session *session = session_of(exchange);
    if (exchange->phase == EXCHANGE_NONE)
        return take_head(exchange, server->site, method, path);
    if (exchange->phase == EXCHANGE_COUNTING)
        return respond_with_reply(exchange);
    struct bytes piece = {(const uint8_t *)upload, *upload_size};
    *upload_size = 0;
    if (piece.size > 0)
        return take_body(exchange, piece);
    session->has_input = false;
    session->base.exchanges++;
    return routes_answer(exchange, server->site, path);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode cause)
{
    (void)context, (void)state, (void)cause;
    struct exchange *exchange = exchange_of(connection);
    if (!exchange || exchange->phase == EXCHANGE_NONE)
        return;
    struct http_session *session = session_of(exchange);
    int unread = 0;
    if (exchange->phase == EXCHANGE_SENDING && ioctl(session->bridge, FIONREAD, &unread) == 0)
        session->answer_bytes = (size_t)unread;
    session->fresh_bytes = 0;
    session->base.exchanges++;
    end_exchange(exchange);
}

bool http_server_start(struct http_server *server, const struct site *site, struct error *error)
{
    server->site = site;
    server->library =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_TURBO,
                         0, NULL, NULL, on_request, server, MHD_OPTION_CONNECTION_LIMIT, UINT_MAX,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)LIBRARY_BYTES,
                         MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_NOTIFY_COMPLETED,
                         on_completed, NULL, MHD_OPTION_URI_LOG_CALLBACK, on_url, NULL, MHD_OPTION_END);
    return server->library || error_set(error, "cannot start the HTTP server");
}

void http_server_fini(struct http_server *server)
{
    if (server->library)
        MHD_stop_daemon(server->library);
}

/* ---- The bridge ---- */

/* Its connections have no time limits, so it names a time only while it has work in hand. False if it has not
 * come to rest. */
static bool run_library(const struct http_session *session)
{
    struct http_server *server = session->base.backend->http;
    for (server->runs = 0; server->runs < MAX_RUNS; server->runs++) {
        MHD_run(server->library);
        MHD_UNSIGNED_LONG_LONG wait_ms;
        if (MHD_get_timeout(server->library, &wait_ms) != MHD_YES || wait_ms > 0)
            return true;
    }
    return false;
}

static void resume(struct exchange *exchange)
{
    exchange->is_suspended = false;
    MHD_resume_connection(exchange->connection);
}

static bool open_bridge(struct http_session *session, struct refusal *refusal)
{
    struct http_server *server = session->base.backend->http;
    if (quota_is_spent(session->memory.quota))
        return refuse_at_limit(refusal, "BUSY", LIMIT_MEMORY, "no memory is left for another connection");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return refuse(refusal, "BUSY", "cannot serve another connection: %s", strerror(errno));
    (void)setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){BRIDGE_BYTES}, sizeof(int));
    (void)reservation_record(&session->memory, LIBRARY_BYTES);
    session->bridge = ends[0];
    session->is_trusted = session->base.access.is_granted;
    server->arriving = session;
    /* It closes its end if it fails. */
    MHD_add_connection(server->library, ends[1],
                       (const struct sockaddr *)&(struct sockaddr_un){.sun_family = AF_UNIX},
                       sizeof(sa_family_t));
    (void)run_library(session);
    return session->library_context || refuse_no_memory(refusal);
}

static void close_bridge(struct http_session *session)
{
    if (session->bridge < 0)
        return;
    if (session->library_context)
        *session->library_context = NULL;
    if (session->exchange.is_suspended)
        resume(&session->exchange);
    close(session->bridge);
    session->bridge = -1;
    session->library_context = NULL;
    session->has_input = session->has_more = false;
    (void)run_library(session);
    end_exchange(&session->exchange);
    reservation_release(&session->memory);
}

/* Whether the library has dealt with all that it was given. */
static bool wants_input(const struct http_session *session)
{
    return session->exchange.phase < EXCHANGE_COUNTING && !session->has_more;
}

/* A piece at a time, and only when the library waits for it. So a long line can jam the library only in its
 * own session's turn, and while the library watches the bridge, whose closing then ends the jam. */
static void send_input(struct http_session *session, struct bytes *input)
{
    if (input->size == 0 || !wants_input(session))
        return;
    ssize_t sent = send(session->bridge, input->data, MIN(input->size, PIECE_BYTES), MSG_NOSIGNAL);
    if (sent <= 0) {
        session->base.state = SESSION_DROPPED;
        return;
    }
    *input = bytes_after(*input, (size_t)sent);
    session->has_input = true;
    session->fresh_bytes += (size_t)sent;
}

/* Moves the library's output to the outbox, until that holds `limit`. True if the bridge is then empty. */
static bool take_output(struct http_session *session, uint64_t limit)
{
    struct outbox *outbox = &session->base.outbox;
    uint8_t piece[PIECE_BYTES];
    for (ssize_t size = PIECE_BYTES; size == PIECE_BYTES;) {
        if (outbox_size(outbox) >= limit)
            return false;
        size = recv(session->bridge, piece, sizeof piece, 0);
        struct bytes taken = {piece, size > 0 ? (size_t)size : 0};
        buffer_add(&outbox->tail, taken);
        session->answer_bytes -= MIN(session->answer_bytes, taken.size);
    }
    return true;
}

/* The library has closed its end. It refuses a request that it cannot parse in HTML, without the headers of
 * every other response, or with no word at all. So that refusal is made anew. */
static void take_last_output(struct http_session *session)
{
    struct buffer *tail = &session->base.outbox.tail;
    size_t answers_end = tail->size + session->answer_bytes;
    (void)take_output(session, UINT64_MAX);
    session->base.state = SESSION_DISMISSED;
    struct bytes rest = bytes_after(buffer_bytes(tail), MIN(answers_end, tail->size));
    bool has_refused = bytes_take_prefix(&rest, "HTTP/1.1 ");
    if (tail->failed || !(has_refused || (rest.size == 0 && session->fresh_bytes > 0)))
        return;
    bool is_large = has_refused
                        ? bytes_start_with(rest, bytes_of("414")) || bytes_start_with(rest, bytes_of("431"))
                        : session->fresh_bytes > HEAD_BYTES / FIELD_BYTES;
    struct refusal refusal;
    (void)(is_large ? refuse_large_head(&refusal) : refuse(&refusal, "ERR", NOT_HTTP));
    buffer_truncate(tail, answers_end);
    session_dismiss(&session->base, &refusal);
}

/* ---- The calls of a connection ---- */

static void init(struct session *base)
{
    struct http_session *session = (struct http_session *)base;
    session->exchange.session = base;
    session->bridge = -1;
    session->memory.quota = base->backend->quota->parent;
}

static void fini(struct session *base)
{
    close_bridge((struct http_session *)base);
}

static bool has_news(struct exchange *exchange)
{
    return exchange->request->state == REQUEST_ENDED || request_has_pushes(exchange->request) ||
           exchange->events.is_report_due;
}

static bool is_answered(const struct session *base)
{
    return base->state != SESSION_OPEN || wants_input((const struct http_session *)base);
}

static void pump(struct http_session *session, struct bytes *input)
{
    struct exchange *exchange = &session->exchange;
    struct session *base = &session->base;
    if (exchange->is_suspended && has_news(exchange))
        resume(exchange);
    send_input(session, input);
    bool is_at_rest = run_library(session);
    if (base->state == SESSION_OPEN && !session->library_context)
        take_last_output(session);
    /* Version 0.9.75 runs for ever once the line that starts a chunk has filled its memory. */
    if (base->state == SESSION_OPEN && !is_at_rest && exchange->phase == EXCHANGE_RECEIVING) {
        struct refusal refusal;
        (void)refuse(&refusal, "ERR", NOT_HTTP);
        session_dismiss(base, &refusal);
    }
    if (base->state != SESSION_OPEN)
        return;
    /* While it sends, the library rests only when the bridge is full. */
    bool is_sending = exchange->phase == EXCHANGE_SENDING && !exchange->is_suspended;
    session->has_more = !take_output(session, SESSION_LOW_BYTES) || is_sending || !is_at_rest;
    base->is_tailing = exchange->request && exchange->request->is_tail;
    base->input_bytes = exchange->body.capacity;
}

static void run(struct session *base, struct bytes *input)
{
    struct http_session *session = (struct http_session *)base;
    struct refusal refusal;
    if (base->state == SESSION_OPEN && session->bridge < 0 && input->size > 0 &&
        !open_bridge(session, &refusal))
        session_dismiss(base, &refusal);
    if (base->state == SESSION_OPEN && session->bridge >= 0)
        pump(session, input);
    if (base->state == SESSION_OPEN && base->input_is_over && is_answered(base))
        base->state = SESSION_FINISHED;
    if (base->state != SESSION_OPEN)
        close_bridge(session);
}

static bool has_work(const struct session *base, bool has_input)
{
    const struct http_session *session = (const struct http_session *)base;
    return (session->has_more || (has_input && wants_input(session))) &&
           outbox_size(&base->outbox) < SESSION_LOW_BYTES;
}

static bool is_in_request(const struct session *base)
{
    const struct http_session *session = (const struct http_session *)base;
    return session->has_input || session->exchange.phase == EXCHANGE_RECEIVING;
}

static bool hears_when_idle(const struct session *base)
{
    (void)base;
    return false;
}

static bool tick(struct session *base)
{
    struct exchange *exchange = &((struct http_session *)base)->exchange;
    return exchange->events.is_open && exchange->is_suspended && event_source_tick(exchange);
}

/* Over TCP a client that has left looks the same as one that has only closed its sending side. */
static void on_client_done(struct session *base)
{
    struct request *request = ((struct http_session *)base)->exchange.request;
    if (request)
        request_cancel(request, RESP_HALF_CLOSE_REASON);
}

static void complain(struct session *base, const struct refusal *refusal)
{
    struct http_session *session = (struct http_session *)base;
    if (session->bridge >= 0)
        (void)take_output(session, UINT64_MAX);
    refusal_add_http(&base->outbox.tail, refusal);
}

const struct protocol http_protocol = {.session_bytes = sizeof(struct http_session),
                                       .tls_advice = "use https://",
                                       .add_refusal = refusal_add_http,
                                       .init = init,
                                       .fini = fini,
                                       .run = run,
                                       .has_work = has_work,
                                       .is_answered = is_answered,
                                       .is_in_request = is_in_request,
                                       .hears_when_idle = hears_when_idle,
                                       .tick = tick,
                                       .on_client_done = on_client_done,
                                       .complain = complain};
