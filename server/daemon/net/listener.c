/* Accepts connections. Runs on the loop's thread. */
#include "server/daemon/net/listener.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    TURN_ACCEPTS = 64,
    PAUSE_MS = 50 /* when not even the spare descriptor helps, since the socket would stay readable */
};

void arrival_turn_away(const struct arrival *arrival, const char *text)
{
    char unread[4096];
    send(arrival->socket, text, strlen(text), MSG_NOSIGNAL);
    /* Unread input would turn the close into a reset. */
    recv(arrival->socket, unread, sizeof unread, 0);
    close(arrival->socket);
}

static void name_client(struct arrival *arrival)
{
    if (arrival->address.ss_family != AF_UNIX) {
        endpoint_write_name((struct sockaddr *)&arrival->address, arrival->address_size, arrival->client,
                            sizeof arrival->client);
        return;
    }
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    getsockopt(arrival->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    (void)snprintf(arrival->client, sizeof arrival->client, "uid:%u,pid:%d", peer.uid, peer.pid);
}

/* 0, or the errno value. */
static int accept_one(struct listener *listener, const struct endpoint *endpoint, bool is_on_loan)
{
    struct arrival arrival = {.address_size = sizeof arrival.address,
                              .protocol = endpoint->protocol,
                              .is_tls = endpoint->is_tls,
                              .is_on_loan = is_on_loan};
    arrival.socket = accept4(endpoint->socket, (struct sockaddr *)&arrival.address, &arrival.address_size,
                             SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (arrival.socket < 0)
        return errno;
    name_client(&arrival);
    listener->on_accept(listener->context, &arrival);
    return 0;
}

static void reserve_spare(struct listener *listener)
{
    if (listener->spare < 0)
        listener->spare = eventfd(0, EFD_CLOEXEC);
}

static int accept_on_loan(struct listener *listener, const struct endpoint *endpoint)
{
    close(listener->spare);
    listener->spare = -1;
    int failure = accept_one(listener, endpoint, true);
    reserve_spare(listener);
    return failure;
}

static void on_readable(uv_poll_t *watcher, int status, int events);

static void on_pause_over(uv_timer_t *pause)
{
    struct listener *listener = pause->data;
    for (size_t i = 0; i < listener->watcher_count; i++)
        uv_poll_start(&listener->watchers[i], UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *watcher, int status, int events)
{
    (void)events;
    struct listener *listener = watcher->data;
    const struct endpoint *endpoint = &listener->endpoints->items[watcher - listener->watchers];
    int failure = -status;
    reserve_spare(listener);
    for (int i = 0; i < TURN_ACCEPTS && (failure == 0 || failure == ECONNABORTED); i++) {
        failure = accept_one(listener, endpoint, false);
        if ((failure == EMFILE || failure == ENFILE) && listener->spare >= 0)
            failure = accept_on_loan(listener, endpoint);
    }
    if (failure == 0 || failure == EAGAIN || failure == ECONNABORTED)
        return;
    uv_poll_stop(watcher);
    uv_timer_start(&listener->pause, on_pause_over, PAUSE_MS, 0);
}

bool listener_start(struct listener *listener, uv_loop_t *loop, const struct endpoints *endpoints,
                    listener_callback *on_accept, void *context, struct error *error)
{
    *listener =
        (struct listener){.on_accept = on_accept, .context = context, .endpoints = endpoints, .spare = -1};
    listener->watchers = calloc(endpoints->count, sizeof *listener->watchers);
    if (!listener->watchers)
        return error_no_memory(error);
    uv_timer_init(loop, &listener->pause);
    listener->pause.data = listener;
    reserve_spare(listener);
    for (size_t i = 0; i < endpoints->count; i++) {
        int status = uv_poll_init(loop, &listener->watchers[i], endpoints->items[i].socket);
        if (status != 0)
            return error_set(error, "cannot watch a listening socket: %s", uv_strerror(status));
        listener->watchers[listener->watcher_count++].data = listener;
    }
    on_pause_over(&listener->pause);
    return true;
}

void listener_stop(struct listener *listener)
{
    if (!listener->watchers)
        return;
    uv_timer_stop(&listener->pause);
    for (; listener->watcher_count; listener->watcher_count--)
        uv_close((uv_handle_t *)&listener->watchers[listener->watcher_count - 1], NULL);
}

void listener_fini(struct listener *listener)
{
    if (listener->watchers && listener->spare >= 0)
        close(listener->spare);
    free(listener->watchers);
}
