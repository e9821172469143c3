/* The running daemon: its parts, and the order in which they start and stop. Each part is given the backend
 * and what else it needs, and none sees this struct. All of it belongs to the loop's thread, which is the
 * main one, except for the mailbox and the quota. */
#ifndef HAYRAKE_DAEMON_SERVICE_H
#define HAYRAKE_DAEMON_SERVICE_H

#include "server/daemon/http/http_session.h"
#include "server/daemon/net/metrics.h"
#include "server/daemon/settings.h"
#include "server/daemon/shutdown.h"
#include "server/daemon/stats.h"
#include "server/store/state_directory.h"

struct service {
    struct daemon_settings *settings;
    struct backend backend;
    struct token token;
    struct roots *roots;          /* NULL if other daemons have the files */
    struct fetcher *fetcher;      /* NULL unless a root is remote */
    struct state_directory state; /* with --state; it stays open */
    struct layout_catalog *catalog;
    struct geoip *geoip; /* or NULL */
    struct standing standing;
    struct confinement confinement;
    int notify_socket; /* to the service manager, or -1 */

    uv_loop_t loop;
    struct mailbox mailbox;
    struct quota client_quota;
    struct request_log request_log;
    struct plans plans;
    struct requests requests;
    struct jobs jobs;
    struct tls_acceptor tls;
    struct connections connections;
    struct stats stats;
    struct metrics metrics;
    struct http_server http;
    struct endpoints endpoints, metrics_endpoints;
    struct listener listener, metrics_listener;
    struct shutdown shutdown;
};

/* After a failure the sockets' files are gone, but nothing else is undone: the process must end. */
bool service_start(struct service *service, struct daemon_settings *settings, struct error *error);
/* Serves until a signal has stopped it. */
void service_run(struct service *service);
/* False if a thread is still at work that cannot be stopped, such as a compile or a read from a dead mount.
 * The process must then end without freeing anything. */
bool service_fini(struct service *service);

#endif
