/* All the connections: who is let in, whose turn it is, and who has to go. For the loop's thread alone. */
#ifndef HAYRAKE_NET_CONNECTIONS_H
#define HAYRAKE_NET_CONNECTIONS_H

#include "server/daemon/net/connection.h"
#include "server/daemon/net/listener.h"

struct connections {
    uint64_t count;    /* open, apart from those that are being turned away */
    uint64_t accepted; /* since the start */

    /* Private. */
    TAILQ_HEAD(, connection) all, woken; /* the oldest first */
    uint64_t woken_count, turned_away_count;
    uv_idle_t waker;
    uv_timer_t timer;
    uint64_t seen_shortages, next_eviction_ms;
};

void connections_init(struct service *service);
/* Its context is the service. */
listener_callback connections_on_accept;

/* Advances it before the loop sleeps again, so that replies that come together leave in one write. */
void connections_wake(struct connection *connection);
/* The same for all that hold a request back. */
void connections_wake_waiting(struct service *service);
/* For connection_close(). */
void connections_remove(struct connection *connection);

/* Closes those that are owed nothing. True if none is left. */
bool connections_close_answered(struct service *service);
void connections_close_all(struct service *service);

#endif
