/* The memory that clients hold together, in requests, replies and kept results. Safe on any thread. */
#ifndef HAYRAKE_REQUESTS_LEDGER_H
#define HAYRAKE_REQUESTS_LEDGER_H

#include <stdatomic.h>

#include "server/daemon/ops/limits.h"

/* A holder this small is never refused, so that large ones cannot shut everyday requests out. The limits on
 * connections, requests and jobs bound the number of holders. */
#define LEDGER_SMALL_BYTES (32 * KIB)

/* Zeroed, apart from `limit_bytes`, before first use. */
struct ledger {
    uint64_t limit_bytes;
    _Atomic uint64_t used_bytes;
    _Atomic uint64_t shortages; /* when it moves, those who can give memory back should */
};

/* One holder's part, for one thread at a time. It must be set to 0 in the end. */
struct charge {
    struct ledger *ledger;
    uint64_t bytes;
};

static inline bool ledger_is_spent(const struct ledger *ledger)
{
    return ledger->used_bytes > ledger->limit_bytes;
}

/* Notes what the holder has now. False if it grew past the limit, and should give the memory up. */
static inline bool charge_set(struct charge *charge, uint64_t bytes)
{
    uint64_t before = charge->bytes;
    if (bytes == before)
        return true;
    charge->bytes = bytes;
    charge->ledger->used_bytes += bytes - before;
    if (bytes < before || bytes <= LEDGER_SMALL_BYTES || !ledger_is_spent(charge->ledger))
        return true;
    charge->ledger->shortages++;
    return false;
}

static inline bool ledger_refuse(const struct ledger *ledger, struct refusal *refusal)
{
    return refuse_at_limit(refusal, "BUSY", LIMIT_CLIENT_MEMORY,
                           "requests, replies and kept results would take more than %s",
                           excerpt_of_size(ledger->limit_bytes).text);
}

#endif
