/* How decoders share their part of the memory quota, and when a file may wait for it. The budget is safe on
 * any thread; an account and its leases belong to the thread that decodes their file. */
#ifndef HAYRAKE_DECODE_BUDGET_H
#define HAYRAKE_DECODE_BUDGET_H

#include "server/system/quota.h"

struct budget {
    struct quota quota; /* --decoder-budget */

    /* The budget's own. The lock is held for every change, so that a file decides on figures that agree. */
    pthread_mutex_t lock;
    uint64_t idle_bytes; /* what is held by files that wait for more */
};

/* `parent` may be NULL. */
void budget_init(struct budget *budget, struct quota *parent, uint64_t limit_bytes);
void budget_fini(struct budget *budget);

/* What the decoders of one file hold. Zeroed, apart from the first two fields, before first use. */
struct account {
    struct budget *budget;
    uint64_t decoder_bytes;  /* --max-decoder-memory, for each lease */
    unsigned blocking_calls; /* libarchive calls under way, which cannot be left to wait */

    /* The budget's own. */
    struct reservation held;
    uint64_t idle_bytes;
};

/* What one decoder holds. */
struct lease {
    struct account *account;
    uint64_t bytes;
};

enum grant {
    GRANT_GIVEN,
    GRANT_WAIT,   /* the lease was emptied; ask again when quota_releases() is woken */
    GRANT_REFUSED /* `outcome` is `limit` */
};

/* Grows the lease to `bytes` for the decoder of the format `name`. */
enum grant lease_require(struct lease *lease, uint64_t bytes, const char *name, struct outcome *outcome);

/* Grows the lease to `bytes` for work that only saves time, if that leaves most of the budget free. */
bool lease_try_spare(struct lease *lease, uint64_t bytes);

void lease_release(struct lease *lease);

#endif
