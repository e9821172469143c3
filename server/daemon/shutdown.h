/* The way from SIGTERM to the end of the loop: no new work, a grace time for what runs, a `cancelled` reply
 * for the rest, and a moment to send it. For the loop's thread alone. */
#ifndef HAYRAKE_DAEMON_SHUTDOWN_H
#define HAYRAKE_DAEMON_SHUTDOWN_H

#include "server/daemon/net/connections.h"
#include "server/daemon/requests/jobs.h"

struct shutdown {
    /* Set by the owner. The parts need not exist before the loop runs. */
    const struct backend *backend;
    struct connections *connections;
    void (*on_begin)(void *context); /* for the owner to stop listening */
    void *context;

    /* Private. */
    int signals;
    uv_poll_t watcher;
    uv_timer_t timer;
    uint64_t began_ms, grace_ends_ms, last_work_ms;
    bool has_cancelled;
};

/* Holds the signals back until the loop can take them. To be called before any thread exists. */
bool shutdown_init(struct shutdown *shutdown, struct error *error);
/* After the loop has closed its handles. */
void shutdown_fini(struct shutdown *shutdown);

#endif
