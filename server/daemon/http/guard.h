/* Whether an HTTP request may be served. For the loop's thread alone. */
#ifndef HAYRAKE_HTTP_GUARD_H
#define HAYRAKE_HTTP_GUARD_H

#include "server/daemon/http/exchange.h"

/* Besides addresses and localhost. */
struct host_names {
    struct string_list own; /* of the machine and of its listeners, on whose other ports other sites may be */
    struct string_list given; /* with --http-host; each may have a port */
};

/* Another site can point a name of its own at this address, and the browser would then let its script read
 * the responses. So the Host must be an address, localhost, or one of `names`. */
bool guard_check_host(const struct exchange *exchange, const struct host_names *names,
                      struct refusal *refusal);
/* Refuses what a page of another origin has sent. Behind a proxy, the page's own is a given name. */
bool guard_check_origin(const struct exchange *exchange, const struct host_names *names,
                        struct refusal *refusal);
/* Each request must bring it, since a proxy sends many people's requests over one connection. */
bool guard_check_token(struct exchange *exchange, struct refusal *refusal);

#endif
