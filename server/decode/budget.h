/* The memory that all decoders may hold together. The budget is safe on any thread; an account and its leases
 * belong to the thread that decodes their file. */
#ifndef HAYRAKE_DECODE_BUDGET_H
#define HAYRAKE_DECODE_BUDGET_H

#include <stdatomic.h>

#include "proto/base/status.h"

/* Zeroed, apart from `limit_bytes`, before first use. */
struct budget {
    uint64_t limit_bytes; /* --decoder-budget */
    _Atomic uint64_t used_bytes;
    _Atomic uint64_t idle_bytes; /* the part of that held by files that wait for more */
};

/* What the decoders of one file hold. */
struct account {
    struct budget *budget;
    uint64_t decoder_bytes; /* --max-decoder-memory, for each lease */
    uint64_t held_bytes;
    uint64_t idle_bytes;     /* its share of the budget's */
    unsigned blocking_calls; /* libarchive calls under way, which cannot be left to wait */
};

/* What one decoder holds. */
struct lease {
    struct account *account;
    uint64_t bytes;
};

enum grant {
    GRANT_GIVEN,
    GRANT_WAIT,   /* the lease was emptied; ask again, since files that do not wait will free enough */
    GRANT_REFUSED /* `outcome` is `limit` */
};

/* Grows the lease to `bytes` for the decoder of the format `name`. */
enum grant lease_require(struct lease *lease, uint64_t bytes, const char *name, struct outcome *outcome);

/* Grows the lease to `bytes` for work that only saves time, if that leaves most of the budget free. */
bool lease_try_spare(struct lease *lease, uint64_t bytes);

void lease_release(struct lease *lease);

#endif
