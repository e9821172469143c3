/* The running daemon: its parts, and the order in which they start and stop. All of it belongs to the loop's
 * thread, which is the main one, except for the mailbox and the ledger. */
#ifndef HAYRAKE_DAEMON_SERVICE_H
#define HAYRAKE_DAEMON_SERVICE_H

#include "proto/resp/token.h"
#include "server/daemon/net/connections.h"
#include "server/daemon/ops/metrics.h"
#include "server/daemon/ops/shutdown.h"
#include "server/daemon/requests/jobs.h"

#define SERVICE_STOPPING_REASON "the daemon is shutting down"

struct service {
    const struct daemon_settings *settings;
    const struct service_limits *limits;
    const struct token *token; /* or NULL, if none is needed */
    struct token token_storage;
    struct roots *roots;
    struct engine *engine;
    unsigned landlock_abi;
    int notify_socket;
    uint64_t started_ms;
    bool is_stopping;

    uv_loop_t loop;
    struct mailbox mailbox;
    struct ledger ledger;
    struct request_log request_log;
    struct plans plans;
    struct requests requests;
    struct jobs jobs;
    struct connections connections;
    struct metrics metrics;
    struct endpoints endpoints, metrics_endpoints;
    struct listener listener, metrics_listener;
    struct shutdown shutdown;
};

/* After a failure the sockets' files are gone, but nothing else is undone: the process must end. */
bool service_start(struct service *service, const struct daemon_settings *settings, struct error *error);
/* Serves until a signal has stopped it. */
void service_run(struct service *service);
/* False if a thread is still at work that cannot be stopped, such as a compile or a read from a dead mount.
 * The process must then end without freeing anything. */
bool service_fini(struct service *service);

#endif
