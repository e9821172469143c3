/* Joins a socket to its session. For the loop's thread alone.
 *
 * The socket is polled, and read and written directly, since a libuv stream cannot tell that a client has
 * left while reading is paused or after its half-close. */
#ifndef HAYRAKE_NET_CONNECTION_H
#define HAYRAKE_NET_CONNECTION_H

#include "server/daemon/commands/session.h"

struct connection {
    struct session session;
    int socket;
    uint64_t opened_ms, active_ms; /* on the loop's clock */
    bool is_lingering;             /* all is sent, and input is thrown away until the client closes */

    /* For connections.c. */
    TAILQ_ENTRY(connection) link, woken_link;
    bool is_woken, is_turned_away;

    /* Private. */
    int watched_events;
    uv_poll_t watcher;
    struct buffer backlog; /* read, but not yet taken by the session */
    uint64_t seen_exchanges, uncredited_bytes;
};

/* Takes over `socket`, unless it fails with NULL. Nothing happens before connection_advance(). */
struct connection *connection_new(struct service *service, int socket, const char *client);
/* Does all that can be done without waiting, which may be to close it. */
void connection_advance(struct connection *connection);
/* Its memory is freed on a later turn of the loop. */
void connection_close(struct connection *connection);

/* Whether it has nothing in hand: no part of a request, and no reply to come or to send. */
bool connection_is_at_rest(const struct connection *connection);
/* The same, or with just a part of a request, and no input waits in the socket: closing it loses nothing. */
bool connection_is_owed_nothing(const struct connection *connection);

#endif
