/* A client's socket. Runs on the loop's thread. */
#include "server/daemon/net/connection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#define READ_BYTES (16 * KIB)
#define TURN_SEND_BYTES MIB /* then the other connections have their turn */

/* OpenSSL's state and its buffers, at their largest, which is in a handshake. */
#define TLS_STATE_BYTES (64 * KIB)

static void on_news(void *context)
{
    struct connection *connection = context;
    connection->owner->on_wake(connection->owner->context, connection);
}

static void on_event(uv_poll_t *watcher, int status, int events);
static tls_step_callback on_handshake_step;

static uint64_t overhead_bytes(const struct arrival *arrival)
{
    return sizeof(struct connection) + arrival->protocol->session_bytes + READ_BYTES +
           (arrival->is_tls ? TLS_STATE_BYTES : 0);
}

struct connection *connection_new(const struct backend *backend, const struct connection_owner *owner,
                                  uint64_t id, const struct arrival *arrival)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    struct session model = {arrival->protocol,    backend, .id = id, arrival->is_tls, .on_news = on_news,
                            .context = connection};
    (void)snprintf(model.client, sizeof model.client, "%s", arrival->client);
    connection->session = session_new(&model);
    if (arrival->is_tls)
        connection->handshake = tls_handshake_new(owner->tls, arrival->socket, on_handshake_step, connection);
    if (!connection->session || (arrival->is_tls && !connection->handshake) ||
        uv_poll_init(backend->loop, &connection->watcher, arrival->socket) != 0) {
        if (connection->handshake)
            (void)tls_handshake_finish(connection->handshake);
        if (connection->session)
            session_free(connection->session);
        free(connection);
        return NULL;
    }
    connection->watcher.data = connection;
    connection->owner = owner;
    connection->memory.quota = backend->quota->parent;
    (void)reservation_record(&connection->memory, overhead_bytes(arrival));
    connection->transport.socket = arrival->socket;
    connection->opened_ms = connection->active_ms = uv_now(backend->loop);
    if (connection->handshake) {
        connection->session->access = (struct access){0};
        uv_poll_start(&connection->watcher, UV_READABLE, on_event);
    }
    return connection;
}

static void on_closed(uv_handle_t *watcher)
{
    free(watcher->data);
}

void connection_close(struct connection *connection)
{
    connection->owner->on_close(connection->owner->context, connection);
    uv_close((uv_handle_t *)&connection->watcher, on_closed);
    if (connection->handshake)
        tls_handshake_abandon(connection->handshake);
    else
        transport_close(&connection->transport);
    session_free(connection->session);
    buffer_fini(&connection->backlog);
    reservation_release(&connection->memory);
}

bool connection_is_at_rest(const struct connection *connection)
{
    const struct session *session = connection->session;
    return session_is_answered(session) && outbox_size(&session->outbox) == 0 &&
           connection->backlog.size == 0 && !session->protocol->is_in_request(session) &&
           !connection->handshake;
}

static bool has_unread_input(const struct connection *connection)
{
    uint8_t byte;
    return recv(connection->transport.socket, &byte, 1, MSG_PEEK) > 0;
}

bool connection_is_owed_nothing(const struct connection *connection)
{
    const struct session *session = connection->session;
    return connection->handshake || (session_is_answered(session) && outbox_size(&session->outbox) == 0 &&
                                     !connection->is_woken && !has_unread_input(connection));
}

static void mark_active(struct connection *connection)
{
    connection->active_ms = uv_now(connection->watcher.loop);
    connection->uncredited_bytes = 0;
}

static void watch(struct connection *connection)
{
    const struct session *session = connection->session;
    bool reads = session->state == SESSION_OPEN && connection->backlog.size == 0 && !session->input_is_over;
    int events = (reads || connection->is_lingering ? UV_READABLE : 0) |
                 (outbox_size(&session->outbox) ? UV_WRITABLE : 0) |
                 (session->client_is_done ? 0 : UV_DISCONNECT);
    /* libuv has no event for a full hang-up, but reports one as whatever is watched. Nobody sends urgent
     * data, so that event can stand for it. */
    if (events == 0)
        events = UV_PRIORITIZED;
    if (events != connection->watched_events)
        uv_poll_start(&connection->watcher, events, on_event);
    connection->watched_events = events;
}

/* Sends what the socket takes without waiting. False if the connection is lost or the stream is broken. */
static bool send_outbox(struct connection *connection)
{
    struct outbox *outbox = &connection->session->outbox;
    for (uint64_t allowed = TURN_SEND_BYTES; allowed && outbox_size(outbox) && !outbox->tail.failed;) {
        struct bytes next = bytes_first(outbox_peek(outbox), allowed);
        ssize_t sent = next.size ? transport_write(&connection->transport, next) : 0;
        if (sent < 0 && errno != EAGAIN && errno != EINTR && errno != ENOBUFS)
            return false;
        if (sent <= 0)
            break;
        uint64_t cost = outbox_consume(outbox, (size_t)sent);
        allowed -= cost < allowed ? cost : allowed;
    }
    outbox_settle(outbox);
    return !outbox->tail.failed;
}

void connection_send_last(struct connection *connection, const struct refusal *refusal)
{
    struct session *session = connection->session;
    if (connection->handshake || !session_is_answered(session) ||
        (connection_is_at_rest(connection) && !session->protocol->hears_when_idle(session)))
        return;
    session->protocol->add_refusal(&session->outbox.tail, refusal);
    (void)send_outbox(connection);
}

static bool send_replies(struct connection *connection)
{
    struct session *session = connection->session;
    uint64_t unsent = outbox_size(&session->outbox);
    if (session->state == SESSION_DROPPED || !send_outbox(connection))
        return false;
    if (outbox_size(&session->outbox) < unsent || session->exchanges != connection->seen_exchanges)
        mark_active(connection);
    connection->seen_exchanges = session->exchanges;
    return true;
}

/* Closing a socket that has unread input resets it, and the client may then lose the last replies. So where
 * more input is likely, the connection lingers. False if it can be closed. */
static bool wind_up(struct connection *connection)
{
    const struct session *session = connection->session;
    if (session->state == SESSION_OPEN || connection->is_lingering || !session_is_answered(session) ||
        outbox_size(&session->outbox))
        return true;
    if (session->state == SESSION_FINISHED && !has_unread_input(connection))
        return false;
    connection->is_lingering = true;
    mark_active(connection);
    return transport_end_output(&connection->transport);
}

/* `fresh` was just read, so there is no backlog unless it is empty. */
static void advance(struct connection *connection, struct bytes fresh)
{
    struct session *session = connection->session;
    struct buffer *backlog = &connection->backlog;
    struct bytes input = fresh.size ? fresh : buffer_bytes(backlog);
    session->protocol->run(session, &input);
    if (input.size == 0 || session->state != SESSION_OPEN)
        buffer_fini(backlog);
    else if (fresh.size)
        buffer_add(backlog, input);
    else
        buffer_consume(backlog, backlog->size - input.size);

    if (backlog->failed || !send_replies(connection) || !wind_up(connection)) {
        connection_close(connection);
        return;
    }
    if (session->protocol->has_work(session, backlog->size > 0))
        on_news(connection);
    watch(connection);
}

void connection_advance(struct connection *connection)
{
    if (!connection->handshake)
        advance(connection, (struct bytes){0});
}

/* The start of a request is a sign of life, and so is each good part of a long one. A trickle is not. */
static void credit_input(struct connection *connection, size_t size)
{
    connection->uncredited_bytes += size;
    if (connection_is_at_rest(connection) || connection->uncredited_bytes >= READ_BYTES)
        mark_active(connection);
}

/* A TLS client on a plain port would wait for ever, since its first message need not hold a newline. */
static void dismiss_if_tls(struct connection *connection, struct bytes input)
{
    struct session *session = connection->session;
    if (session->exchanges || !connection_is_at_rest(connection) || !transport_looks_like_tls(input))
        return;
    struct refusal refusal;
    (void)refuse(&refusal, "ERR", "the client speaks TLS, and this port does not");
    session_dismiss(session, &refusal);
}

static void read_input(struct connection *connection)
{
    uint8_t room[TRANSPORT_READ_BYTES];
    ssize_t size =
        transport_read(&connection->transport, room, connection->transport.tls ? sizeof room : READ_BYTES);
    bool is_lost = size < 0 && errno != EAGAIN && errno != EINTR;
    if (is_lost || (size == 0 && connection->is_lingering)) {
        connection_close(connection);
        return;
    }
    struct bytes fresh = {room, size > 0 && !connection->is_lingering ? (size_t)size : 0};
    if (fresh.size) {
        dismiss_if_tls(connection, fresh);
        credit_input(connection, fresh.size);
    }
    if (size == 0) {
        session_note_client_done(connection->session);
        connection->session->input_is_over = true;
    }
    advance(connection, fresh);
}

/* A refused client is not closed at once, since a reset could overtake the alert that tells it why. */
static void end_handshake(struct connection *connection, enum handshake_state state,
                          const struct error *error)
{
    struct session *session = connection->session;
    connection->transport = tls_handshake_finish(connection->handshake);
    connection->handshake = NULL;
    struct refusal refusal;
    if (state == HANDSHAKE_DONE) {
        session->access = access_begin(session->backend, tls_acceptor_checks_clients(connection->owner->tls));
    } else if (state == HANDSHAKE_NOT_TLS) {
        (void)refuse(&refusal, "NEEDTLS", "this port speaks TLS, and the client does not: %s",
                     session->protocol->tls_advice);
        session_dismiss(session, &refusal);
    } else if (state == HANDSHAKE_FAILED) {
        (void)refuse(&refusal, "ERR", "the TLS handshake failed: %s", error->text);
        request_log_add_dismissal(session->backend->log, session->client, &refusal);
        session->state = SESSION_DISMISSED;
    } else {
        session->state = SESSION_DROPPED;
    }
    mark_active(connection);
    connection_advance(connection);
}

static void on_handshake_step(void *context, enum handshake_state state, const struct error *error)
{
    struct connection *connection = context;
    if (state == HANDSHAKE_WANTS_INPUT || state == HANDSHAKE_WANTS_ROOM)
        uv_poll_start(&connection->watcher, state == HANDSHAKE_WANTS_INPUT ? UV_READABLE : UV_WRITABLE,
                      on_event);
    else
        end_handshake(connection, state, error);
}

static void on_event(uv_poll_t *watcher, int status, int events)
{
    struct connection *connection = watcher->data;
    if (connection->handshake) {
        uv_poll_stop(watcher);
        tls_handshake_step(connection->handshake);
        return;
    }
    if (status < 0 || (events & UV_PRIORITIZED)) {
        connection_close(connection);
        return;
    }
    if (events & UV_DISCONNECT)
        session_note_client_done(connection->session);
    if (events & UV_READABLE)
        read_input(connection);
    else
        connection_advance(connection);
}
