/* The daemon's stats, as INFO and as Prometheus show them. For the loop's thread alone. */
#ifndef HAYRAKE_DAEMON_STATS_H
#define HAYRAKE_DAEMON_STATS_H

#include "server/daemon/net/connections.h"
#include "server/daemon/ops/confine.h"
#include "server/daemon/standing.h"

/* The parts whose counters are shown. */
struct stats {
    uv_loop_t *loop;
    uint64_t started_ms; /* on the loop's clock */
    const char *instance_id;
    struct engine *engine;
    const struct confinement *confinement;
    const struct quota *quota;
    const struct request_log *log;
    const struct plans *plans;
    const struct requests *requests;
    const struct jobs *jobs;
    const struct connections *connections;
    const struct tls_acceptor *tls;
    struct standing *standing;
};

/* The context of both is a `struct stats`. */
void stats_add_info(void *context, struct buffer *out);
void stats_add_metrics(void *context, struct buffer *out);

#endif
