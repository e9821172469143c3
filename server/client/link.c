/* The client's connection to a daemon. Runs on the main thread, which is the client's only one. */
#include "server/client/link.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "proto/resp/resp_write.h"
#include "server/result/sinks/example.h"
#include "server/system/clock.h"

#define READ_BYTES (64 * KIB)
/* To connect, to shake hands and to be greeted, each; none of them waits for a daemon's workers. */
#define STEP_MS 4000
/* A daemon that is counting reports every second at least, so one that is silent for this long is gone. */
#define SILENCE_MS 30000
/* A Unix socket with a full backlog cannot be polled for. */
#define RETRY_MS 10
#define MAX_GREETING_BYTES (64 * KIB)
/* Above any daemon's sensible limit on a result. */
#define MAX_REPLY_BYTES (4 * GIB)

static void allow_time(struct client_link *link, uint64_t ms)
{
    link->deadline_ns = link->attempt_deadline_ns = clock_now_ns() + ms * NS_PER_MS;
}

static void queue_greeting(struct buffer *out, const struct token *token)
{
    resp_add_array(out, token->size ? 5 : 2);
    resp_add_text(out, "HELLO");
    resp_add_text(out, "3");
    if (token->size) {
        resp_add_text(out, "AUTH");
        resp_add_text(out, "default");
        resp_add_bulk(out, token_bytes(token));
    }
}

bool client_link_open(struct client_link *link, const struct server *server,
                      const struct link_credentials *credentials, struct error *error)
{
    *link = (struct client_link){excerpt_of(bytes_of(server->name)), .transport.socket = -1, .server = server,
                                 .credentials = credentials};
    const struct address *address = &link->address;
    if (server->problem)
        return error_set(error, "cannot find the host of %s: %s", link->name.text, server->problem);
    if (!address_parse(bytes_of(server->name), &link->address, error))
        return false;
    if (!address->is_unix) {
        struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
        int failure = getaddrinfo(address->host, address->port, &hints, &link->peers);
        if (failure)
            return error_set(error, "cannot find the host of %s: %s", link->name.text, gai_strerror(failure));
        link->peer = link->peers;
    }
    allow_time(link, STEP_MS);
    queue_greeting(&link->output, &credentials->token);
    return !link->output.failed || error_no_memory(error);
}

static void add_words(struct buffer *out, const struct string_list *words)
{
    for (size_t i = 0; i < words->count; i++)
        resp_add_bulk(out, words->items[i]);
}

bool client_link_ask(struct client_link *link, const struct query *query, bool shows_progress)
{
    struct buffer *out = &link->output;
    resp_add_array(out, 2);
    resp_add_text(out, "PROGRESS");
    resp_add_text(out, shows_progress ? "100" : "1000");

    struct string_list options = {0};
    bool described = query_to_words(query, &options);
    resp_add_array(out, 1 + options.count + 1 + query->paths.count);
    resp_add_text(out, example_rules_of(query).is_streamed ? "STREAM" : "COUNT");
    add_words(out, &options);
    resp_add_text(out, "--");
    add_words(out, &query->paths);
    string_list_fini(&options);
    return described && !out->failed;
}

void client_link_close(struct client_link *link)
{
    transport_close(&link->transport);
    if (link->peers)
        freeaddrinfo(link->peers);
    buffer_fini(&link->output);
    buffer_fini(&link->input);
}

static bool has_code(struct bytes text, const char *code)
{
    return bytes_start_with(text, bytes_of(code));
}

bool client_link_explain(const struct client_link *link, struct bytes text, struct error *error)
{
    const char *name = link->name.text;
    if (has_code(text, "NOAUTH"))
        return error_set(error, "%s needs a token: name its file with --token-file", name);
    if (has_code(text, "WRONGPASS"))
        return error_set(error, "%s refused the token", name);
    if (has_code(text, "NEEDTLS"))
        return error_set(error, "%s speaks TLS: write the address as " ADDRESS_TLS_PREFIX "%s", name, name);

    /* A wrong request reads as it would in a local run. */
    struct buffer message = {0};
    if (has_code(text, "ERR "))
        text = bytes_after(text, strlen("ERR "));
    else
        buffer_printf(&message, "%s refused: ", name);
    text_add_escaped(&message, text);
    error_write(error, "%s", message.failed ? ERROR_NO_MEMORY : buffer_text(&message));
    buffer_fini(&message);
    return false;
}

#define fail(error, ...) (error_write((error), __VA_ARGS__), LINK_FAILED)

static bool is_late(const struct client_link *link)
{
    return clock_now_ns() >= link->attempt_deadline_ns;
}

/* Each of a host's addresses gets a share of the time, so that a dead one does not hide the next. */
static bool open_socket(struct client_link *link)
{
    int family = link->peer ? link->peer->ai_family : AF_UNIX;
    link->transport.socket = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->transport.socket < 0)
        return false;
    if (link->peer)
        (void)setsockopt(link->transport.socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    uint64_t now_ns = clock_now_ns();
    bool shares = link->peer && link->peer->ai_next && now_ns < link->deadline_ns;
    link->attempt_deadline_ns = shares ? now_ns + (link->deadline_ns - now_ns) / 2 : link->deadline_ns;
    return true;
}

/* 0, EINPROGRESS, or why this address has failed. A repeated connect() tells how the first one went. */
static int try_peer(struct client_link *link)
{
    if (link->transport.socket < 0 && !open_socket(link))
        return errno;
    const struct sockaddr *peer = link->peer ? link->peer->ai_addr : (struct sockaddr *)&link->address.local;
    socklen_t size = link->peer ? link->peer->ai_addrlen : sizeof link->address.local;
    if (connect(link->transport.socket, peer, size) == 0 || errno == EISCONN)
        return 0;
    if (errno != EINPROGRESS && errno != EALREADY && errno != EAGAIN)
        return errno;
    link->awaited_events = errno == EAGAIN ? 0 : POLLOUT;
    return is_late(link) ? ETIMEDOUT : EINPROGRESS;
}

static enum link_event begin_greeting(struct client_link *link)
{
    link->state = LINK_GREETING;
    link->scan = (struct resp_reply_scan){.max_bytes = MAX_GREETING_BYTES};
    allow_time(link, STEP_MS);
    return LINK_CONNECTED;
}

/* A daemon that has no room for another handshake says so in clear. */
static enum link_event explain_plain_peer(struct client_link *link, struct error *error)
{
    uint8_t room[sizeof error->text];
    ssize_t size = transport_read(&link->transport, room, sizeof room);
    struct bytes said = {room, size > 0 ? (size_t)size : 0};
    struct resp_item item;
    if (!resp_reply_take_typed(&said, RESP_ERROR, &item) || !has_code(item.text, "BUSY"))
        return fail(error,
                    "%s does not speak TLS: leave " ADDRESS_TLS_PREFIX
                    " out of the address, or check the port",
                    link->name.text);
    (void)client_link_explain(link, item.text, error);
    return LINK_FAILED;
}

static enum link_event advance_handshake(struct client_link *link, struct error *error)
{
    struct error cause;
    enum handshake_state state = transport_handshake(&link->transport, &cause);
    switch (state) {
    case HANDSHAKE_DONE:
        return begin_greeting(link);
    case HANDSHAKE_NOT_TLS:
        return explain_plain_peer(link, error);
    case HANDSHAKE_CLOSED:
        return fail(error, "%s closed the connection in the TLS handshake; does it speak TLS?",
                    link->name.text);
    case HANDSHAKE_FAILED:
        return fail(error, "the TLS handshake with %s failed: %s", link->name.text, cause.text);
    default:
        link->awaited_events = state == HANDSHAKE_WANTS_INPUT ? POLLIN : POLLOUT;
        return is_late(link) ? fail(error, "%s did not finish the TLS handshake in time; does it speak TLS?",
                                    link->name.text)
                             : LINK_WAITING;
    }
}

static enum link_event begin_handshake(struct client_link *link, struct error *error)
{
    const struct link_credentials *credentials = link->credentials;
    /* A certificate must have the host's name as it was given, and not the number that it stood for. */
    struct address given;
    if (!address_parse(bytes_of(link->server->given), &given, error) ||
        !transport_start_tls(&link->transport, credentials->tls,
                             credentials->tls_name ? credentials->tls_name : given.host, error))
        return LINK_FAILED;
    link->state = LINK_HANDSHAKING;
    allow_time(link, STEP_MS);
    return advance_handshake(link, error);
}

static enum link_event advance_connect(struct client_link *link, struct error *error)
{
    int failure;
    while ((failure = try_peer(link)) && failure != EINPROGRESS) {
        transport_close(&link->transport);
        if (!link->peer || !link->peer->ai_next)
            return fail(error, "cannot connect to %s: %s", link->name.text, strerror(failure));
        link->peer = link->peer->ai_next;
    }
    if (failure)
        return LINK_WAITING;
    return link->address.is_tls ? begin_handshake(link, error) : begin_greeting(link);
}

static bool has_output(const struct client_link *link)
{
    return !link->cannot_send && link->sent < link->output.size;
}

static void note_life(struct client_link *link)
{
    if (link->state == LINK_READY)
        allow_time(link, SILENCE_MS);
}

/* A failed write is not reported: a daemon that closes first says why, and that is still there to be read. */
static void send_some(struct client_link *link)
{
    while (has_output(link)) {
        ssize_t size =
            transport_write(&link->transport, bytes_after(buffer_bytes(&link->output), link->sent));
        if (size < 0) {
            link->cannot_send = errno != EAGAIN;
            return;
        }
        link->sent += (size_t)size;
        note_life(link);
    }
}

/* In TLS 1.3 a client learns only from its first read that its certificate was refused. */
static bool explain_lost_connection(const struct client_link *link, int failure, struct error *error)
{
    const char *cause = failure == EPROTO ? transport_failure(&link->transport) : strerror(failure);
    if (failure == EPROTO && link->state == LINK_GREETING)
        return error_set(error, "%s refused the TLS connection: %s; see --tls-cert and --tls-key",
                         link->name.text, cause);
    return error_set(error, "lost the connection to %s: %s", link->name.text, cause);
}

/* One read, so that a large reply does not hold up the other links. */
static bool receive_some(struct client_link *link, struct error *error)
{
    /* Earlier replies are dropped here, once for each read, and not as each is taken. */
    buffer_consume(&link->input, link->taken);
    link->taken = 0;
    uint8_t *room = buffer_reserve(&link->input, READ_BYTES);
    if (!room)
        return error_set(error, "the reply of %s needs more memory than is left; raise --max-memory",
                         link->name.text);
    ssize_t size = transport_read(&link->transport, room, READ_BYTES);
    if (size < 0)
        return errno == EAGAIN || explain_lost_connection(link, errno, error);
    buffer_commit(&link->input, (size_t)size);
    note_life(link);
    return size > 0 || error_set(error, "%s closed the connection before it had answered", link->name.text);
}

static enum link_event take_reply(struct client_link *link, struct bytes *reply, struct error *error)
{
    struct bytes input = bytes_after(buffer_bytes(&link->input), link->taken);
    switch (resp_reply_scan(&link->scan, input)) {
    case RESP_REPLY_WHOLE:
        *reply = bytes_first(input, link->scan.size);
        link->taken += reply->size;
        link->scan = (struct resp_reply_scan){.max_bytes = MAX_REPLY_BYTES};
        return LINK_REPLY;
    case RESP_REPLY_MALFORMED:
        return fail(error, "%s is not a Hayrake server: it sent '%s'", link->name.text,
                    excerpt_of(bytes_first(bytes_after(input, link->scan.size), 40)).text);
    case RESP_REPLY_TOO_LARGE:
        return fail(error, "the reply of %s is larger than %s", link->name.text,
                    excerpt_of_size(link->scan.max_bytes).text);
    default:
        return LINK_WAITING;
    }
}

static enum link_event exchange(struct client_link *link, struct bytes *reply, struct error *error)
{
    enum link_event event = take_reply(link, reply, error);
    if (event != LINK_WAITING)
        return event;
    send_some(link);
    if (!receive_some(link, error))
        return LINK_FAILED;
    event = take_reply(link, reply, error);
    if (event == LINK_WAITING && is_late(link))
        return fail(error, "%s did not answer in time", link->name.text);
    return event;
}

/* Keeps the instance. Returns whether the fields name Hayrake as the server. */
static bool read_greeting_fields(struct client_link *link, struct bytes fields)
{
    bool is_hayrake = false;
    struct bytes key, value;
    struct resp_item item;
    while (resp_reply_take_field(&fields, &key, &value)) {
        if (!resp_reply_take_typed(&value, RESP_STRING, &item))
            continue;
        if (bytes_equal(key, bytes_of("server")))
            is_hayrake = bytes_equal(item.text, bytes_of("hayrake"));
        else if (bytes_equal(key, bytes_of("instance")) && item.text.size < sizeof link->instance)
            *(char *)mempcpy(link->instance, item.text.data, item.text.size) = 0;
    }
    return is_hayrake;
}

static bool check_greeting(struct client_link *link, struct bytes reply, struct error *error)
{
    static const char *const own_codes[] = {"NOAUTH", "WRONGPASS", "BUSY", "NEEDTLS"};
    struct resp_item item;
    (void)resp_reply_take(&reply, &item);
    /* Another server's error is not shown, since it may quote the request and so the token. */
    for (size_t i = 0; item.type == RESP_ERROR && i < LENGTH_OF(own_codes); i++) {
        if (has_code(item.text, own_codes[i]))
            return client_link_explain(link, item.text, error);
    }
    if (item.type != RESP_MAP || !read_greeting_fields(link, reply))
        return error_set(error, "%s is not a Hayrake server", link->name.text);
    return link->instance[0] ||
           error_set(error, "the daemon at %s is too old for this client; upgrade it", link->name.text);
}

static enum link_event advance_greeting(struct client_link *link, struct error *error)
{
    struct bytes reply;
    enum link_event event = exchange(link, &reply, error);
    if (event != LINK_REPLY)
        return event;
    if (!check_greeting(link, reply, error))
        return LINK_FAILED;
    link->state = LINK_READY;
    note_life(link);
    return LINK_GREETED;
}

enum link_event client_link_advance(struct client_link *link, struct bytes *reply, struct error *error)
{
    switch (link->state) {
    case LINK_CONNECTING:
        return advance_connect(link, error);
    case LINK_HANDSHAKING:
        return advance_handshake(link, error);
    case LINK_GREETING:
        return advance_greeting(link, error);
    default:
        return exchange(link, reply, error);
    }
}

static bool awaits_retry(const struct client_link *link)
{
    return link->state == LINK_CONNECTING && link->awaited_events == 0;
}

struct pollfd client_link_watch(const struct client_link *link)
{
    struct pollfd watched = {.fd = awaits_retry(link) ? -1 : link->transport.socket,
                             .events = link->awaited_events};
    if (link->state == LINK_GREETING || link->state == LINK_READY)
        watched.events = has_output(link) ? POLLIN | POLLOUT : POLLIN;
    return watched;
}

int client_link_timeout_ms(const struct client_link *link)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns >= link->attempt_deadline_ns)
        return 0;
    return awaits_retry(link) ? RETRY_MS : (int)((link->attempt_deadline_ns - now_ns) / NS_PER_MS) + 1;
}

/* A malformed reply counts too, since advancing reports it. */
bool client_link_has_reply(const struct client_link *link)
{
    struct resp_reply_scan scan = link->scan;
    return resp_reply_scan(&scan, bytes_after(buffer_bytes(&link->input), link->taken)) != RESP_REPLY_PARTIAL;
}

size_t client_link_partial_bytes(const struct client_link *link)
{
    return link->input.size - link->taken;
}
