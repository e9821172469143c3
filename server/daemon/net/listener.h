/* Accepts the connections of some endpoints, even when descriptors have run out. For the loop's thread
 * alone. */
#ifndef HAYRAKE_NET_LISTENER_H
#define HAYRAKE_NET_LISTENER_H

#include <uv.h>

#include "server/daemon/net/endpoint.h"
#include "server/daemon/ops/request_log.h"

struct arrival {
    int socket; /* non-blocking */
    struct sockaddr_storage address;
    socklen_t address_size;
    char client[CLIENT_NAME_BYTES]; /* for the log: an address and a port, or a user and a process */
    const struct protocol *protocol;
    bool is_tls;
    bool is_on_loan; /* it has the last descriptor, and must be turned away */
};

/* Takes over the socket. */
typedef void listener_callback(void *context, const struct arrival *arrival);

/* Sends a short message, if the socket takes it, and closes the socket. */
void arrival_turn_away(const struct arrival *arrival, const char *text);

/* Zeroed before first use. */
struct listener {
    listener_callback *on_accept;
    void *context;
    const struct endpoints *endpoints;
    uv_poll_t *watchers; /* one for each endpoint */
    size_t watcher_count;
    uv_timer_t pause;
    int spare; /* a descriptor to give up for one more connection, or -1 */
};

bool listener_start(struct listener *listener, uv_loop_t *loop, const struct endpoints *endpoints,
                    listener_callback *on_accept, void *context, struct error *error);
/* The endpoints may then be closed. */
void listener_stop(struct listener *listener);
/* After the loop has closed its handles. */
void listener_fini(struct listener *listener);

#endif
