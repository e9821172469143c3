/* Queues responses, each with the headers that keep other sites out. For the loop's thread alone. */
#ifndef HAYRAKE_HTTP_RESPONSE_H
#define HAYRAKE_HTTP_RESPONSE_H

#include "server/daemon/http/exchange.h"

#define CONTENT_TYPE_JSON "application/json"
#define CONTENT_TYPE_EVENTS "text/event-stream"

struct response_head {
    unsigned status;
    const char *content_type;
    const char *policy;  /* of content security; NULL allows nothing */
    const char *tag;     /* with which a browser may keep it; NULL if it may not */
    const char *methods; /* that its path takes, for a 405 */
};

/* Each of these returns what libmicrohttpd's handler should. This one takes over `response`, which may be
 * NULL for want of memory. */
enum MHD_Result respond(struct exchange *exchange, struct response_head head, struct MHD_Response *response);
enum MHD_Result respond_with_payload(struct exchange *exchange, struct response_head head,
                                     struct payload *payload);
enum MHD_Result respond_with_refusal(struct exchange *exchange, const struct refusal *refusal);
/* The result of the request that has ended, or its refusal. */
enum MHD_Result respond_with_reply(struct exchange *exchange);

/* One line: {"error": TEXT}, with the `mark` of a mistake, and with the `status` if it `states_status`. */
void refusal_add_json(struct buffer *out, const struct refusal *refusal, bool states_status);
/* A whole response, for a client that is dismissed outside any exchange. */
void refusal_add_http(struct buffer *out, const struct refusal *refusal);

#endif
