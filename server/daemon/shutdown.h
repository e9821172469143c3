/* The way from SIGTERM to the end of the loop: no new work, a grace time for what runs, a `cancelled` reply
 * for the rest, and a moment to send it. For the loop's thread alone. */
#ifndef HAYRAKE_DAEMON_SHUTDOWN_H
#define HAYRAKE_DAEMON_SHUTDOWN_H

#include "server/daemon/net/connections.h"

/* The parts that are wound down. They need not exist before the loop runs. */
struct shutdown_setup {
    uv_loop_t *loop;
    uint64_t grace_ms;
    struct requests *requests;
    struct jobs *jobs;
    struct connections *connections;
    void (*on_begin)(void *context); /* for the owner to stop listening */
    void *context;
};

struct shutdown {
    struct shutdown_setup setup;
    int signals;
    uv_poll_t watcher;
    uv_timer_t timer;
    uint64_t began_ms, grace_ends_ms, last_work_ms;
    bool has_cancelled;
};

/* Holds the signals back until the loop can take them. To be called before any thread exists. */
bool shutdown_init(struct shutdown *shutdown, const struct shutdown_setup *setup, struct error *error);
/* After the loop has closed its handles. */
void shutdown_fini(struct shutdown *shutdown);

#endif
