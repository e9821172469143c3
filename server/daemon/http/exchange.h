/* One HTTP request and its response. A connection has one at a time. For the loop's thread alone. */
#ifndef HAYRAKE_HTTP_EXCHANGE_H
#define HAYRAKE_HTTP_EXCHANGE_H

#include <microhttpd.h>

#include "server/daemon/requests/request.h"
#include "server/daemon/sessions/session.h"

/* Zeroed between requests. */
struct exchange {
    struct session *session;
    struct MHD_Connection *connection;
    enum {
        EXCHANGE_NONE,
        EXCHANGE_RECEIVING, /* its head has come */
        EXCHANGE_COUNTING,
        EXCHANGE_SENDING
    } phase;
    bool is_suspended; /* libmicrohttpd leaves the connection alone until there is news */
    uint64_t started_ns;
    const struct api_route *route;
    struct buffer body;
    struct request *request; /* or NULL */

    /* For server-sent events. */
    struct event_source {
        bool is_open, has_ended, is_report_due;
        uint64_t reported_ms; /* on the loop's clock */
        struct buffer ready;
        size_t sent_bytes;   /* of those that are ready */
        struct bytes result; /* the part of it that is still to be made ready */
    } events;
};

static inline void exchange_suspend(struct exchange *exchange)
{
    exchange->is_suspended = true;
    MHD_suspend_connection(exchange->connection);
}

static inline const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

/* NULL once the connection's session has ended. */
static inline struct exchange *exchange_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

#endif
