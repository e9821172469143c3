/* The daemon's stats, as INFO and as Prometheus show them. For the loop's thread alone. */
#ifndef HAYRAKE_DAEMON_STATS_H
#define HAYRAKE_DAEMON_STATS_H

#include "server/daemon/net/connections.h"
#include "server/daemon/ops/confine.h"
#include "server/daemon/standing.h"

/* The parts whose counters are shown. */
struct stats {
    const struct backend *backend;
    uint64_t started_ms; /* on the loop's clock */
    const struct confinement *confinement;
    const struct connections *connections;
    const struct tls_acceptor *tls;
    struct standing *standing;
};

/* The context of both is a `struct stats`. */
void stats_add_info(void *context, struct buffer *out);
void stats_add_metrics(void *context, struct buffer *out);

#endif
