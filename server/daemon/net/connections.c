/* Admits connections and watches their time and memory. Runs on the loop's thread. */
#include "server/daemon/net/connections.h"

#include <inttypes.h>

enum {
    SWEEP_MS = 50, /* also the shortest time between two reports of progress */
    LINGER_MS = 2000,
    /* When room is short, a connection that has done nothing for this long makes way. */
    PATIENCE_MS = 1000,
    /* So many refused connections may linger, which lets their clients finish a write and read the cause. */
    MAX_TURNED_AWAY = 64
};

static void unwake(struct connections *connections, struct connection *connection)
{
    TAILQ_REMOVE(&connections->woken, connection, woken_link);
    connections->woken_count--;
    connection->is_woken = false;
}

/* Those that wake themselves again wait for the next turn of the loop. */
static void on_wake(uv_idle_t *waker)
{
    struct connections *connections = waker->data;
    for (uint64_t left = connections->woken_count; left; left--) {
        struct connection *connection = TAILQ_FIRST(&connections->woken);
        unwake(connections, connection);
        connection_advance(connection);
    }
    if (connections->woken_count == 0)
        uv_idle_stop(waker);
}

/* It advances before the loop sleeps again, so that replies that come together leave in one write. */
static void wake(void *context, struct connection *connection)
{
    struct connections *connections = context;
    if (connection->is_woken)
        return;
    connection->is_woken = true;
    TAILQ_INSERT_TAIL(&connections->woken, connection, woken_link);
    connections->woken_count++;
    uv_idle_start(&connections->waker, on_wake);
}

void connections_wake_waiting(struct connections *connections)
{
    struct connection *connection;
    TAILQ_FOREACH (connection, &connections->all, link) {
        if (connection->session->awaits_job)
            wake(connections, connection);
    }
}

static void on_close(void *context, struct connection *connection)
{
    struct connections *connections = context;
    if (connection->is_woken)
        unwake(connections, connection);
    TAILQ_REMOVE(&connections->all, connection, link);
    if (connection->is_turned_away)
        connections->turned_away_count--;
    else
        connections->count--;
}

void connections_init(struct connections *connections, const struct backend *backend,
                      struct tls_acceptor *tls)
{
    *connections = (struct connections){
        .backend = backend,
        .owner = {.tls = tls, .on_wake = wake, .on_close = on_close, .context = connections}};
    TAILQ_INIT(&connections->all);
    TAILQ_INIT(&connections->woken);
    uv_idle_init(backend->loop, &connections->waker);
    uv_timer_init(backend->loop, &connections->timer);
    connections->waker.data = connections->timer.data = connections;
}

static void expel(struct connection *connection, const struct refusal *refusal)
{
    struct session *session = connection->session;
    request_log_add_dismissal(session->backend->log, session->client, refusal);
    connection_send_last(connection, refusal);
    connection_close(connection);
}

static bool has_passed(uint64_t elapsed_ms, uint64_t limit_ms)
{
    return limit_ms && elapsed_ms >= limit_ms;
}

/* Whether the daemon waits for the client, to read its replies or to finish a request. */
static bool is_stalled(const struct connection *connection)
{
    const struct session *session = connection->session;
    return outbox_size(&session->outbox) ||
           (session_is_answered(session) && !connection_is_at_rest(connection));
}

static enum limit tightest_limit(const struct quota *clients)
{
    const struct quota *all = clients->parent;
    return clients->limit_bytes + all->used_bytes <= all->limit_bytes + clients->used_bytes
               ? LIMIT_CLIENT_MEMORY
               : LIMIT_MEMORY;
}

static const char *awaited_from(const struct connection *unauthenticated)
{
    return unauthenticated->handshake ? "the end of the TLS handshake" : "the token";
}

static bool may_stay(const struct connection *connection, bool memory_was_short, struct refusal *refusal)
{
    const struct session *session = connection->session;
    const struct service_limits *limits = session->backend->limits;
    uint64_t now_ms = uv_now(session->backend->loop), quiet_ms = now_ms - connection->active_ms;
    if (!session->access.is_granted && has_passed(now_ms - connection->opened_ms, limits->auth_ms))
        return refuse_at_limit(refusal, "NOAUTH", LIMIT_AUTH, "%s did not come in time",
                               awaited_from(connection));
    if (connection_is_at_rest(connection) && has_passed(quiet_ms, limits->idle_ms))
        return refuse_at_limit(refusal, "ERR", LIMIT_IDLE, "the connection was idle for too long");
    if (!is_stalled(connection))
        return true;
    uint64_t unsent = outbox_size(&session->outbox);
    const char *cause = unsent ? "the client does not read its replies" : "the request stopped half-way";
    if (has_passed(quiet_ms, limits->stall_ms) && !(unsent && session->is_tailing))
        return refuse_at_limit(refusal, "ERR", LIMIT_STALL, "%s", cause);
    if (memory_was_short && quiet_ms >= PATIENCE_MS && unsent + session->input_bytes > QUOTA_SMALL_BYTES)
        return refuse_at_limit(refusal, "BUSY", tightest_limit(session->backend->quota),
                               "%s, and its memory is needed", cause);
    return true;
}

static void on_sweep(uv_timer_t *timer)
{
    struct connections *connections = timer->data;
    uint64_t shortages = quota_shortages(connections->backend->quota);
    bool memory_was_short =
        shortages != connections->seen_shortages || quota_is_spent(connections->backend->quota);
    connections->seen_shortages = shortages;
    for (struct connection *connection = TAILQ_FIRST(&connections->all), *next; connection;
         connection = next) {
        next = TAILQ_NEXT(connection, link);
        struct refusal refusal;
        if (connection->is_lingering) {
            if (uv_now(timer->loop) - connection->active_ms >= LINGER_MS)
                connection_close(connection);
        } else if (!may_stay(connection, memory_was_short, &refusal)) {
            expel(connection, &refusal);
        } else if (connection->session->protocol->tick(connection->session)) {
            wake(connections, connection);
        }
    }
    if (TAILQ_EMPTY(&connections->all))
        uv_timer_stop(timer);
}

/* Those without the token or a finished handshake must not be able to keep the others out. */
static void expel_oldest_unauthenticated(struct connections *connections)
{
    uint64_t now_ms = uv_now(connections->backend->loop);
    if (now_ms < connections->next_eviction_ms)
        return;
    struct connection *connection = TAILQ_FIRST(&connections->all);
    while (connection && (connection->session->access.is_granted || connection->is_turned_away))
        connection = TAILQ_NEXT(connection, link);
    connections->next_eviction_ms = (connection ? connection->opened_ms : now_ms) + PATIENCE_MS;
    if (!connection || now_ms < connections->next_eviction_ms)
        return;
    struct refusal refusal;
    (void)refuse_at_limit(&refusal, "NOAUTH", LIMIT_CONNECTIONS, "%s has not come, and the place is needed",
                          awaited_from(connection));
    expel(connection, &refusal);
}

static void add(struct connections *connections, struct connection *connection)
{
    TAILQ_INSERT_TAIL(&connections->all, connection, link);
    if (connection->is_turned_away)
        connections->turned_away_count++;
    else
        connections->count++;
    if (!uv_is_active((uv_handle_t *)&connections->timer))
        uv_timer_start(&connections->timer, on_sweep, SWEEP_MS, SWEEP_MS);
    connection_advance(connection);
}

static bool has_room(const struct connections *connections, struct refusal *refusal)
{
    const struct quota *memory = connections->backend->quota->parent;
    if (connections->count >= connections->backend->limits->connections)
        return refuse_at_limit(refusal, "BUSY", LIMIT_CONNECTIONS, "%" PRIu64 " connections are open",
                               connections->count);
    return !quota_is_spent(memory) ||
           refuse_at_limit(refusal, "BUSY", LIMIT_MEMORY, "no memory is left for another connection");
}

void connections_on_accept(void *context, const struct arrival *arrival)
{
    struct connections *connections = context;
    connections->accepted++;
    struct refusal refusal;
    if (!has_room(connections, &refusal))
        expel_oldest_unauthenticated(connections);
    bool is_full = !has_room(connections, &refusal);
    if (!is_full)
        (void)refuse(&refusal, "BUSY", "out of %s", arrival->is_on_loan ? "file descriptors" : "memory");

    struct connection *connection = NULL;
    if (!arrival->is_on_loan && (!is_full || connections->turned_away_count < MAX_TURNED_AWAY))
        connection =
            connection_new(connections->backend, &connections->owner, connections->accepted, arrival);
    if (!connection) {
        request_log_add_dismissal(connections->backend->log, arrival->client, &refusal);
        struct buffer reply = {0};
        arrival->protocol->add_refusal(&reply, &refusal);
        arrival_turn_away(arrival, buffer_text(&reply));
        buffer_fini(&reply);
        return;
    }
    connection->is_turned_away = is_full;
    if (is_full)
        session_dismiss(connection->session, &refusal);
    add(connections, connection);
}

bool connections_close_answered(struct connections *connections)
{
    for (struct connection *connection = TAILQ_FIRST(&connections->all), *next; connection;
         connection = next) {
        next = TAILQ_NEXT(connection, link);
        if (connection_is_owed_nothing(connection))
            connection_close(connection);
    }
    return TAILQ_EMPTY(&connections->all);
}

void connections_close_all(struct connections *connections)
{
    while (!TAILQ_EMPTY(&connections->all))
        connection_close(TAILQ_FIRST(&connections->all));
}
