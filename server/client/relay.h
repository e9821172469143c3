/* A query that daemons answer, run as a job is, on a thread of its own. It serves hayrake --web --server.
 * Safe on any thread. */
#ifndef HAYRAKE_CLIENT_RELAY_H
#define HAYRAKE_CLIENT_RELAY_H

#include "server/client/fleet.h"
#include "server/follow/tail.h"

/* The daemons that every query goes to. */
struct upstream {
    const struct client_settings *settings;
    const struct link_credentials *credentials;
};

struct relay_request {
    /* It has no plan and no deadline, since the daemons keep to --timeout. */
    struct tail_request work;
    const struct upstream *upstream;
    /* In place of on_examples. */
    void (*on_example)(void *context, const struct example *example);
    /* In place of on_done. */
    void (*on_failure)(void *context, const struct error *error, enum fleet_blame blame);
};

struct relay;

/* The query has been through servers_settle_query(). Either fails at once with NULL, or calls on_done or
 * on_failure. */
struct relay *relay_start(const struct relay_request *request);
/* These are as those of a job. */
void relay_cancel(struct relay *relay, const char *reason);
void relay_hold(struct relay *relay, bool is_held);
struct job_progress relay_progress(const struct relay *relay);
void relay_free(struct relay *relay);

#endif
