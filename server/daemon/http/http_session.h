/* HTTP, as a connection drives it. For the loop's thread alone.
 *
 * libmicrohttpd parses the requests and frames the responses, but never gets a client's socket. A session
 * passes the bytes through a socket pair, its bridge, and runs the library until it rests. So TLS, the limits
 * on connections and the notice of a client's leaving are those of RESP. */
#ifndef HAYRAKE_HTTP_HTTP_SESSION_H
#define HAYRAKE_HTTP_HTTP_SESSION_H

#include "server/daemon/http/routes.h"

/* Of a connection that has sent something: its socket, and the two ends of its bridge. */
#define HTTP_DESCRIPTORS_PER_CONNECTION 3

extern const struct protocol http_protocol;

/* What all sessions share. Zeroed, it stands for a daemon without HTTP. */
struct http_server {
    const struct site *site;
    struct MHD_Daemon *library;
    struct http_session *arriving; /* whose bridge is being handed over */
    unsigned runs;                 /* of the library, since it rested or handed over a part of a request */
};

/* `site` outlives it. */
bool http_server_start(struct http_server *server, const struct site *site, struct error *error);
/* After the last session. */
void http_server_fini(struct http_server *server);

#endif
