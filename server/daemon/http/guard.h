/* Whether an HTTP request may be served. For the loop's thread alone. */
#ifndef HAYRAKE_HTTP_GUARD_H
#define HAYRAKE_HTTP_GUARD_H

#include "server/daemon/http/exchange.h"

/* Another site can point a name of its own at this address, and the browser would then let its script read
 * the responses. So the Host must be an address, localhost, or one of `names`. */
bool guard_check_host(const struct exchange *exchange, const struct string_list *names,
                      struct refusal *refusal);
/* Refuses what a page of another origin has sent. Behind a proxy, the page's own has one of `names`. */
bool guard_check_origin(const struct exchange *exchange, const struct string_list *names,
                        struct refusal *refusal);
/* Each request must bring it, since a proxy sends many people's requests over one connection. */
bool guard_check_token(struct exchange *exchange, struct refusal *refusal);

#endif
