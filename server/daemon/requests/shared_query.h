/* A request's query, counted by reference, since a compile may outlive the request that began
 * it. The loop's thread alone retains and releases it; others only read it. */
#ifndef HAYRAKE_REQUESTS_SHARED_QUERY_H
#define HAYRAKE_REQUESTS_SHARED_QUERY_H

#include "server/daemon/requests/backend.h"

struct shared_query {
    struct query query;
    struct reservation memory;
    size_t references;
};

/* NULL if the words are refused. */
struct shared_query *shared_query_new(const struct bytes *words, size_t count, const struct backend *backend,
                                      struct refusal *refusal);
struct shared_query *shared_query_retain(struct shared_query *shared);
/* Takes NULL too. */
void shared_query_release(struct shared_query *shared);

#endif
