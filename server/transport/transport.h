/* A non-blocking socket, with or without TLS on it. No call waits, and none raises SIGPIPE. One thread uses a
 * transport at a time, and it may be moved by copying. */
#ifndef HAYRAKE_TRANSPORT_TRANSPORT_H
#define HAYRAKE_TRANSPORT_TRANSPORT_H

#include <sys/types.h>

#include "proto/base/bytes.h"
#include "server/transport/tls_context.h"

/* The most that a TLS record holds, and that one read takes from the socket of a TLS transport. */
#define TRANSPORT_RECORD_BYTES (16 * KIB)
/* The room that a read through TLS needs: for the record that it completes and for all that follow in the
 * same piece. No whole record is then left in a buffer, so polling the socket tells whether there is more. */
#define TRANSPORT_READ_BYTES (2 * TRANSPORT_RECORD_BYTES)

struct transport {
    int socket;             /* or -1 */
    struct tls_stream *tls; /* or NULL */
};

/* A client gives the name or the address that the certificate must have, and a server gives NULL. */
bool transport_start_tls(struct transport *transport, struct ssl_ctx_st *context, const char *server_name,
                         struct error *error);

enum handshake_state {
    HANDSHAKE_DONE,
    HANDSHAKE_WANTS_INPUT,
    HANDSHAKE_WANTS_ROOM,
    /* After these the transport is plain again. */
    HANDSHAKE_NOT_TLS, /* what the peer has sent is still unread */
    HANDSHAKE_CLOSED,  /* the peer left without a word */
    HANDSHAKE_FAILED   /* `error` has the cause */
};

/* Goes as far as it can, which may take milliseconds of CPU time. */
enum handshake_state transport_handshake(struct transport *transport, struct error *error);

/* As recv() and send(). A failure of TLS itself is EPROTO. After EAGAIN, the next write must begin with the
 * same bytes. */
ssize_t transport_read(struct transport *transport, void *room, size_t size);
ssize_t transport_write(struct transport *transport, struct bytes data);
/* Why the last read failed with EPROTO. */
const char *transport_failure(const struct transport *transport);

/* Closes the sending side, after which the transport is plain and only good for draining. */
bool transport_end_output(struct transport *transport);
/* Harmless when repeated. */
void transport_close(struct transport *transport);

/* Whether a peer's first bytes are those of a TLS handshake or alert. */
static inline bool transport_looks_like_tls(struct bytes start)
{
    return start.size && (start.data[0] == 0x15 || start.data[0] == 0x16) &&
           (start.size == 1 || start.data[1] == 3);
}

#endif
