/* Puts one query to daemons, all from one poll(), and merges each answer as it comes. One daemon is a fleet
 * of one. It takes the calling thread until it ends. */
#ifndef HAYRAKE_CLIENT_FLEET_H
#define HAYRAKE_CLIENT_FLEET_H

#include "server/client/servers.h"
#include "server/result/result.h"

/* Why a query has no result. */
enum fleet_blame {
    BLAME_DAEMON,
    BLAME_QUERY,
    BLAME_LOAD
};

struct fleet_request {
    const struct query *query; /* with no paths, the daemons are only greeted */
    const struct link_credentials *credentials;
    const struct server *servers;
    size_t server_count;
    /* The result names the daemons, and one that fails is a row. Otherwise there is one daemon: its result is
     * that of a local run, and its failure is the request's. */
    bool names_servers;
    const struct string_list *warnings; /* the client's own, which the result is to hold too */

    bool shows_progress;
    /* About ten times a second, and whenever a tail has sent something; or NULL. This and the next
     * return false once there is no point in going on. */
    bool (*on_progress)(void *context, uint64_t files, uint64_t bytes);
    /* These two are for a query that streams its examples. The text is safe to show. */
    bool (*on_example)(void *context, const struct example *example);
    void (*on_warning)(void *context, const char *text);
    void *context;

    /* Each of these may be NULL. */
    void (*on_live)(void *context); /* once, when the tails have sent their old events */
    const _Atomic(const char *)
        *stop_reason;        /* stands in for SIGINT and SIGTERM, which are then not caught */
    enum fleet_blame *blame; /* set when a daemon refuses the query */
};

/* Returns once every daemon has answered or failed. The query and the servers outlive the result. NULL on
 * failure, as when no daemon takes the query. */
struct result *fleet_ask(const struct fleet_request *request, struct error *error);

#endif
