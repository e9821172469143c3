/* The words of a query, from the `q` of a URL or from a body of JSON. For the loop's thread alone. */
#ifndef HAYRAKE_HTTP_REQUEST_WORDS_H
#define HAYRAKE_HTTP_REQUEST_WORDS_H

#include "proto/resp/resp_request.h"
#include "server/daemon/http/exchange.h"

/* Fills a zeroed `words`, which needs resp_request_fini() either way. They start with `implied`, which ends
 * in NULL, and whose words need no quotes. */
bool request_words_read(struct resp_request *words, const struct exchange *exchange,
                        const char *const *implied, struct refusal *refusal);

#endif
