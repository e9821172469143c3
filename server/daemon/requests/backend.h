/* The parts of the daemon that serve a request, whichever protocol it came in. Filled in at the start, then
 * only read. What it points to outlives every connection, and is for the loop's thread unless it says
 * otherwise. */
#ifndef HAYRAKE_REQUESTS_BACKEND_H
#define HAYRAKE_REQUESTS_BACKEND_H

#include "proto/resp/token.h"
#include "server/client/relay.h"
#include "server/daemon/ops/mailbox.h"
#include "server/daemon/ops/request_log.h"
#include "server/daemon/requests/served_paths.h"

struct backend {
    uv_loop_t *loop;
    const struct service_limits *limits;
    const struct scan_limits *scan_limits; /* the ceiling on what a query may ask */
    const struct token *token;             /* or NULL, if none is needed */
    char instance_id[RANDOM_ID_BYTES];
    struct engine *engine;
    struct mailbox *mailbox;
    struct quota *quota; /* --max-client-memory, whose parent is --max-memory */
    struct request_log *log;
    struct store *whole_results; /* safe on any thread; or NULL */
    struct plans *plans;
    struct requests *requests;
    struct jobs *jobs;
    struct http_server *http;

    /* With hayrake --web; else NULL. */
    const struct served_paths *served_paths;
    const struct upstream *upstream; /* with --server: they answer in place of the engine */

    /* These write the text of INFO and of /metrics. */
    void (*add_info)(void *stats, struct buffer *out), (*add_metrics)(void *stats, struct buffer *out);
    void *stats;
};

#endif
