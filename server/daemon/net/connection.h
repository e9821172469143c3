/* Joins a socket to its session. For the loop's thread alone.
 *
 * The socket is polled, and read and written directly, since a libuv stream cannot tell that a client has
 * left while reading is paused or after its half-close. */
#ifndef HAYRAKE_NET_CONNECTION_H
#define HAYRAKE_NET_CONNECTION_H

#include "server/daemon/net/listener.h"
#include "server/daemon/net/tls_acceptor.h"
#include "server/daemon/sessions/session.h"

struct connection;

/* What a connection needs of the list that holds it. */
struct connection_owner {
    struct tls_acceptor *tls;
    void (*on_wake)(void *context, struct connection *connection); /* it wants connection_advance() soon */
    void (*on_close)(void *context, struct connection *connection);
    void *context;
};

struct connection {
    struct session *session;
    struct tls_handshake
        *handshake; /* while it lasts, it owns the socket, and the session is not authenticated */
    uint64_t opened_ms, active_ms; /* on the loop's clock */
    bool is_lingering;             /* all is sent, and input is thrown away until the client closes */

    /* For its owner. */
    TAILQ_ENTRY(connection) link, woken_link;
    bool is_woken, is_turned_away;

    /* Private. */
    const struct connection_owner *owner;
    struct reservation memory;
    struct transport transport;
    int watched_events;
    uv_poll_t watcher;
    struct buffer backlog; /* read, but not yet taken by the session */
    uint64_t seen_exchanges, uncredited_bytes;
};

/* Takes over the socket, unless it fails with NULL. Nothing happens before connection_advance(). */
struct connection *connection_new(const struct backend *backend, const struct connection_owner *owner,
                                  uint64_t id, const struct arrival *arrival);
/* Does all that can be done without waiting, which may be to close it. */
void connection_advance(struct connection *connection);
/* Sends `refusal` if the client is there to read it, and the socket takes it now. For a connection that is
 * about to be closed. */
void connection_send_last(struct connection *connection, const struct refusal *refusal);
/* Its memory is freed on a later turn of the loop. */
void connection_close(struct connection *connection);

/* Whether it has nothing in hand: no part of a request, and no reply to come or to send. */
bool connection_is_at_rest(const struct connection *connection);
/* The same, or with just a part of a request, and no input waits in the socket: closing it loses nothing. */
bool connection_is_owed_nothing(const struct connection *connection);

#endif
