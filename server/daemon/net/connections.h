/* All the connections: who is let in, whose turn it is, and who has to go. For the loop's thread alone. */
#ifndef HAYRAKE_NET_CONNECTIONS_H
#define HAYRAKE_NET_CONNECTIONS_H

#include "server/daemon/net/connection.h"

struct connections {
    uint64_t count;    /* open, apart from those that are being turned away */
    uint64_t accepted; /* since the start */

    /* Private. */
    const struct backend *backend;
    struct connection_owner owner;
    TAILQ_HEAD(, connection) all, woken; /* the oldest first */
    uint64_t woken_count, turned_away_count;
    uv_idle_t waker;
    uv_timer_t timer;
    uint64_t seen_shortages, next_eviction_ms;
};

void connections_init(struct connections *connections, const struct backend *backend,
                      struct tls_acceptor *tls);
/* Its context is the `struct connections`. */
listener_callback connections_on_accept;

/* Advances those that hold a request back, before the loop sleeps again. */
void connections_wake_waiting(struct connections *connections);

/* Closes those that are owed nothing. True if none is left. */
bool connections_close_answered(struct connections *connections);
void connections_close_all(struct connections *connections);

#endif
