/* /metrics and /healthz over HTTP. They are served on the loop's thread, so a reply shows that it turns. */
#ifndef HAYRAKE_NET_METRICS_H
#define HAYRAKE_NET_METRICS_H

#include "server/daemon/net/listener.h"
#include "server/daemon/requests/request.h"

#define METRICS_MAX_CONNECTIONS 32

/* Zeroed before first use. */
struct metrics {
    const struct backend *backend;
    struct MHD_Daemon *server;
    uv_poll_t watcher;
    uv_timer_t timer;
    int sockets[METRICS_MAX_CONNECTIONS]; /* of the open connections, the oldest first */
    size_t socket_count;
};

bool metrics_start(struct metrics *metrics, const struct backend *backend, struct error *error);
/* Its context is the `struct metrics`. */
listener_callback metrics_on_accept;
/* After the loop has closed its handles. */
void metrics_fini(struct metrics *metrics);

#endif
