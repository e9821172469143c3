/* The bound on the program's memory. The top quota is --max-memory, and each narrower limit is a quota under
 * it. Whoever holds memory that can grow with the input keeps a reservation for it, which counts against its
 * own quota and against all those above.
 *
 * Quotas are safe on any thread. A reservation is used by one thread at a time. */
#ifndef HAYRAKE_BASE_QUOTA_H
#define HAYRAKE_BASE_QUOTA_H

#include "proto/base/error.h"
#include "proto/base/status.h"
#include "proto/base/wait_list.h"

/* A reservation this small is never refused. The limits on workers, connections and jobs bound their number.
 */
#define QUOTA_SMALL_BYTES (32 * KIB)
/* A larger reservation than this must leave a sixteenth of the top quota free, for everyday requests. */
#define QUOTA_EVERYDAY_BYTES (2 * MIB)
#define QUOTA_EVERYDAY_PART 16

/* A cache, which gives memory back when others need it. */
struct reclaimer {
    /* Frees about `bytes`, or all that it can, and shrinks its reservation. It is called on any thread, from
     * within reservation_resize() and reservation_record(), so never call those under a lock that it takes.
     */
    void (*reclaim)(struct reclaimer *reclaimer, uint64_t bytes);

    LIST_ENTRY(reclaimer) link; /* the quota's own */
};

struct quota {
    struct quota *parent;
    const char *option; /* static text: what sets the limit, for messages */
    uint64_t limit_bytes;
    _Atomic uint64_t used_bytes;

    /* The quota's own. The last three are used only at the top. */
    _Atomic uint64_t shortages;
    uint64_t set_aside_bytes;
    struct wait_list releases;
    pthread_mutex_t reclaim_lock;
    LIST_HEAD(, reclaimer) reclaimers;
};

/* `parent` is NULL for the top, and otherwise outlives the quota. */
void quota_init(struct quota *quota, struct quota *parent, const char *option, uint64_t limit_bytes);
/* What a program under this limit uses without reserving it. */
uint64_t quota_headroom_bytes(uint64_t limit_bytes);
/* The quota for --max-memory. It sets aside the headroom, and `fixed_bytes`. */
void quota_init_top(struct quota *quota, uint64_t limit_bytes, uint64_t fixed_bytes);
/* Every reservation must have been released. */
void quota_fini(struct quota *quota);
/* Before the top quota is shared: counts `bytes` as used for good. */
void quota_set_aside(struct quota *quota, uint64_t bytes);

/* `quota` may be any one of the tree. After the removal, `reclaim` is not running. */
void quota_add_reclaimer(struct quota *quota, struct reclaimer *reclaimer);
void quota_remove_reclaimer(struct quota *quota, struct reclaimer *reclaimer);
/* The list that is woken whenever any reservation in the tree shrinks. */
struct wait_list *quota_releases(struct quota *quota);

/* Whether it, or one above it, is past its limit. */
bool quota_is_spent(const struct quota *quota);
/* Moves whenever it, or one above it, refuses somebody: for holders that give memory back in their own time.
 */
uint64_t quota_shortages(const struct quota *quota);
/* The most that one reservation could have if nobody else held anything. UINT64_MAX for NULL. */
uint64_t quota_capacity(const struct quota *quota);
/* The most that a reservation of `bytes` and the others under this quota could have together, beside what
 * is now held outside it. */
uint64_t quota_room(const struct quota *quota, uint64_t bytes);

/* Zeroed, apart from `quota`, before first use, and released in the end. With a NULL quota it has no limit.
 */
struct reservation {
    struct quota *quota;
    uint64_t bytes;
    const struct quota *refuser; /* after a refusal: the one that was short */
};

/* Call it before allocating. Caches are emptied to make room. False, with nothing changed, if there is none;
 * shrinking always succeeds. It costs an atomic operation for each level, so grow in steps. */
bool reservation_resize(struct reservation *reservation, uint64_t bytes);
/* For memory that is already held: always notes `bytes`. False if it grew past a limit, so that the holder
 * should give the memory up. */
bool reservation_record(struct reservation *reservation, uint64_t bytes);
/* For memory that only saves time: succeeds if a quarter of the top quota then stays free. It empties no
 * cache, so a cache may call it under its own lock. */
bool reservation_try_spare(struct reservation *reservation, uint64_t bytes);
void reservation_release(struct reservation *reservation);

/* After a refusal of `bytes`: "WHAT needs 60M of memory, more than is left of --max-memory (256M)". Both
 * return false, and the outcome becomes `limit`. */
bool reservation_explain(const struct reservation *reservation, const char *what, uint64_t bytes,
                         struct error *error);
bool reservation_fail(const struct reservation *reservation, const char *what, uint64_t bytes,
                      struct outcome *outcome);

#endif
