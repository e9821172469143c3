/* The client's connection to a daemon, as a state machine that never waits: it connects, shakes hands if the
 * address says tls:, is greeted, and then yields replies. One thread can drive any number of links from one
 * poll():
 *
 *     call client_link_advance() until it says LINK_WAITING;
 *     poll client_link_watch() for at most client_link_timeout_ms(); start again.
 *
 * Every state has a time limit, so a link always ends. */
#ifndef HAYRAKE_CLIENT_LINK_H
#define HAYRAKE_CLIENT_LINK_H

#include <netdb.h>
#include <poll.h>

#include "proto/query/query.h"
#include "proto/resp/address.h"
#include "proto/resp/resp_reply.h"
#include "server/client/servers.h"

#define LINK_INSTANCE_BYTES 64

struct client_link {
    struct excerpt name;                /* the address, for messages */
    char instance[LINK_INSTANCE_BYTES]; /* after LINK_GREETED: the same for two links to one daemon */
    struct transport transport;

    /* Private. */
    enum {
        LINK_CONNECTING,
        LINK_HANDSHAKING,
        LINK_GREETING,
        LINK_READY
    } state;
    struct address address;
    const struct server *server;
    const struct link_credentials *credentials;
    struct addrinfo *peers, *peer; /* the host's addresses, and the one that is being tried */
    uint64_t deadline_ns, attempt_deadline_ns;
    short awaited_events; /* before the greeting; none means that the connect is to be tried again */
    struct buffer output, input;
    struct resp_reply_scan scan;
    size_t sent, taken;
    bool cannot_send;
};

/* Queues the greeting, so that it can leave in one write with a request. The one thing that waits is looking
 * up a host's name, under the resolver's own limits. client_link_close() must follow, whatever this returns.
 * The server and the credentials outlive the link. */
bool client_link_open(struct client_link *link, const struct server *server,
                      const struct link_credentials *credentials, struct error *error);
/* Queues a PROGRESS and a COUNT or a STREAM, each of which gets a reply. False when out of memory. */
bool client_link_ask(struct client_link *link, const struct query *query, bool shows_progress);
void client_link_close(struct client_link *link);

enum link_event {
    LINK_WAITING,
    LINK_CONNECTED, /* once: from now on the socket stays the same, and carries requests */
    LINK_GREETED,   /* once: it is a Hayrake daemon, and has accepted the credentials */
    LINK_REPLY,     /* `reply` is one whole, well-formed reply or push, which lives until the next call */
    LINK_FAILED     /* `error` names the daemon and the cause; the link may only be closed */
};

/* Does what can be done without waiting. It may be called at any time. */
enum link_event client_link_advance(struct client_link *link, struct bytes *reply, struct error *error);
struct pollfd client_link_watch(const struct client_link *link);
int client_link_timeout_ms(const struct client_link *link);
/* Whether another reply has come whole, so that client_link_advance() gives it without reading. */
bool client_link_has_reply(const struct client_link *link);
/* What has been read, and not yet given as a reply. */
size_t client_link_partial_bytes(const struct client_link *link);

/* Words an error reply for the user. Yields false. */
bool client_link_explain(const struct client_link *link, struct bytes text, struct error *error);

#endif
