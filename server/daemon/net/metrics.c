/* Drives libmicrohttpd from the loop's thread. The daemon's own listener accepts for it, since it would spin
 * when descriptors run out. */
#include "server/daemon/net/metrics.h"

#include <microhttpd.h>
#include <stdlib.h>

#define IDLE_SECONDS 30U

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result respond_text(struct MHD_Connection *connection, unsigned status, const char *text)
{
    return respond(connection, status, "text/plain; charset=utf-8",
                   MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));
}

static void free_body(void *body)
{
    if (body)
        buffer_fini(body);
    free(body);
}

/* The response takes the body over, so that it stays reserved until it has been sent. */
static enum MHD_Result respond_metrics(struct metrics *metrics, struct MHD_Connection *connection)
{
    struct buffer *body = calloc(1, sizeof *body);
    if (body)
        metrics->backend->add_metrics(metrics->backend->stats, body);
    struct MHD_Response *response =
        body && !body->failed
            ? MHD_create_response_from_buffer_with_free_callback_cls(body->size, body->data, free_body, body)
            : NULL;
    if (response)
        return respond(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", response);
    free_body(body);
    return respond_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, ERROR_NO_MEMORY "\n");
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **request_state)
{
    (void)version;
    (void)upload;
    (void)upload_size;
    (void)request_state;
    struct metrics *metrics = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return respond_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are served\n");
    if (strcmp(path, "/metrics") == 0)
        return respond_metrics(metrics, connection);
    if (strcmp(path, "/healthz") != 0)
        return respond_text(connection, MHD_HTTP_NOT_FOUND, "there are /metrics and /healthz\n");
    return metrics->backend->requests->is_stopping
               ? respond_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "stopping\n")
               : respond_text(connection, MHD_HTTP_OK, "ok\n");
}

static void forget_socket(struct metrics *metrics, int socket)
{
    size_t kept = 0;
    for (size_t i = 0; i < metrics->socket_count; i++) {
        if (metrics->sockets[i] != socket)
            metrics->sockets[kept++] = metrics->sockets[i];
    }
    metrics->socket_count = kept;
}

/* The oldest connection makes way for a new one, so that slow clients cannot fail a health check. */
static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode change)
{
    (void)state;
    struct metrics *metrics = context;
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        forget_socket(metrics, socket);
        return;
    }
    if (metrics->socket_count == METRICS_MAX_CONNECTIONS) {
        shutdown(metrics->sockets[0], SHUT_RDWR);
        forget_socket(metrics, metrics->sockets[0]);
    }
    metrics->sockets[metrics->socket_count++] = socket;
}

static void on_timer(uv_timer_t *timer)
{
    struct metrics *metrics = timer->data;
    MHD_run(metrics->server);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    /* Never 0, which some versions of libuv would run again at once, for ever. */
    if (MHD_get_timeout(metrics->server, &wait_ms) == MHD_YES)
        uv_timer_start(timer, on_timer, wait_ms + 1, 0);
}

static void on_readable(uv_poll_t *watcher, int status, int events)
{
    (void)status;
    (void)events;
    on_timer(&((struct metrics *)watcher->data)->timer);
}

void metrics_on_accept(void *context, const struct arrival *arrival)
{
    struct metrics *metrics = context;
    if (arrival->is_on_loan) {
        arrival_turn_away(arrival, "HTTP/1.0 503 Service Unavailable\r\n\r\nout of file descriptors\n");
        return;
    }
    /* It closes the socket if it fails. */
    MHD_add_connection(metrics->server, arrival->socket, (const struct sockaddr *)&arrival->address,
                       arrival->address_size);
    on_timer(&metrics->timer);
}

bool metrics_start(struct metrics *metrics, const struct backend *backend, struct error *error)
{
    metrics->backend = backend;
    /* Its own limit leaves room for the connections that are on their way out. */
    metrics->server = MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request,
                                       metrics, MHD_OPTION_CONNECTION_LIMIT, 2U * METRICS_MAX_CONNECTIONS,
                                       MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
                                       MHD_OPTION_NOTIFY_CONNECTION, on_connection, metrics, MHD_OPTION_END);
    if (!metrics->server ||
        uv_poll_init(backend->loop, &metrics->watcher,
                     MHD_get_daemon_info(metrics->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd) != 0)
        return error_set(error, "cannot start the HTTP server for --metrics");
    uv_timer_init(backend->loop, &metrics->timer);
    metrics->watcher.data = metrics->timer.data = metrics;
    uv_poll_start(&metrics->watcher, UV_READABLE, on_readable);
    return true;
}

void metrics_fini(struct metrics *metrics)
{
    if (metrics->server)
        MHD_stop_daemon(metrics->server);
}
