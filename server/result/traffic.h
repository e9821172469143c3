/* What a result took from a store that is reached over the network. */
#ifndef HAYRAKE_RESULT_TRAFFIC_H
#define HAYRAKE_RESULT_TRAFFIC_H

#include <stdatomic.h>
#include <stdint.h>

struct traffic {
    uint64_t requests, bytes;
};

/* The same while several threads add to it. */
struct shared_traffic {
    _Atomic uint64_t requests, bytes;
};

static inline struct traffic traffic_of(const struct shared_traffic *shared)
{
    return (struct traffic){shared->requests, shared->bytes};
}

static inline void traffic_share(struct shared_traffic *shared, struct traffic more)
{
    shared->requests += more.requests;
    shared->bytes += more.bytes;
}

/* It stops at what a JSON reader takes, since a stored result may state any numbers up to that. */
static inline void traffic_add(struct traffic *sum, struct traffic more)
{
    sum->requests = more.requests > INT64_MAX - sum->requests ? INT64_MAX : sum->requests + more.requests;
    sum->bytes = more.bytes > INT64_MAX - sum->bytes ? INT64_MAX : sum->bytes + more.bytes;
}

#endif
