/* The one account of the program's memory. The top quota is --max-memory, and each narrower limit is a quota
 * under it. Whoever holds memory that can grow with the input keeps a reservation for it, which counts
 * against its own quota and against all those above. Released memory goes on counting against the top quota
 * until the allocator has returned it to the system.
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
     * within reservation_resize() and reservation_record(). So never call those, or let a buffer grow, under
     * a lock that it takes. */
    void (*reclaim)(struct reclaimer *reclaimer, uint64_t bytes);

    LIST_ENTRY(reclaimer) link; /* the quota's own */
};

struct quota {
    struct quota *parent;
    const char *option; /* static text: what sets the limit, for messages */
    uint64_t limit_bytes;
    _Atomic uint64_t used_bytes;

    /* The quota's own. All but the first are used only at the top. */
    _Atomic uint64_t shortages;
    uint64_t set_aside_bytes;
    struct wait_list releases;
    pthread_mutex_t reclaim_lock;
    LIST_HEAD(, reclaimer) reclaimers;
    uint64_t (*purge)(void);
    pthread_mutex_t purge_lock;
    _Atomic uint64_t released_bytes, fragmented_bytes; /* since the last purge; what that left */
};

/* The program's top quota. It has no limit until quota_set_top() gives it one. */
struct quota *quota_top(void);
/* Before other threads reserve memory: sets --max-memory, and sets aside the headroom and `fixed_bytes`. */
void quota_set_top(uint64_t limit_bytes, uint64_t fixed_bytes);
/* What a program under this limit uses without reserving it. */
uint64_t quota_headroom_bytes(uint64_t limit_bytes);

/* `parent` outlives the quota. With none, it is a top quota of its own, apart from the program's. */
void quota_init(struct quota *quota, struct quota *parent, const char *option, uint64_t limit_bytes);
/* Every reservation must have been released. */
void quota_fini(struct quota *quota);
/* Before a top quota is shared: counts `bytes` as used for good, in place of what was set aside before. */
void quota_set_aside(struct quota *quota, uint64_t bytes);
/* Before a top quota is shared. `purge` makes the allocator return its free pages to the system, and returns
 * what it still holds beyond the blocks in use. Without it, released memory is taken to be gone at once.
 */
void quota_set_purge(struct quota *quota, uint64_t (*purge)(void));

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
/* Whether the top quota would now give `bytes` for work that only saves time. */
bool quota_can_spare(uint64_t bytes);
/* The most that one reservation could have if nobody else held anything. */
uint64_t quota_capacity(const struct quota *quota);
/* The most that a reservation of `bytes` and the others under this quota could have together, beside what
 * is now held outside it. */
uint64_t quota_room(const struct quota *quota, uint64_t bytes);

/* Zeroed before first use, and released in the end, after its memory has been freed. */
struct reservation {
    struct quota *quota; /* NULL for the program's top quota */
    uint64_t bytes;
    const struct quota *refuser; /* after a refusal: the one that was short */
};

/* Call it before allocating. Caches are emptied to make room. False, with nothing changed, if there is none;
 * shrinking always succeeds. It costs an atomic operation for each level, so grow in steps. */
bool reservation_resize(struct reservation *reservation, uint64_t bytes);
/* The same for `bytes` more. */
bool reservation_add(struct reservation *reservation, uint64_t bytes);
/* For memory that is already held: always notes `bytes`. False if it grew past a limit, so that the holder
 * should give the memory up. */
bool reservation_record(struct reservation *reservation, uint64_t bytes);
/* For memory that only saves time: succeeds if a quarter of the top quota then stays free. It empties no
 * cache, so a cache may call it under its own lock. */
bool reservation_try_spare(struct reservation *reservation, uint64_t bytes);

/* Most hold nothing, and are released several times for each file. */
static inline void reservation_release(struct reservation *reservation)
{
    if (reservation->bytes > 0)
        (void)reservation_resize(reservation, 0);
}

/* After a refusal of `bytes`: "WHAT needs 60M of memory, more than is left of --max-memory (256M)". Both
 * return false, and the outcome becomes `limit`. */
bool reservation_explain(const struct reservation *reservation, const char *what, uint64_t bytes,
                         struct error *error);
bool reservation_fail(const struct reservation *reservation, const char *what, uint64_t bytes,
                      struct outcome *outcome);

#endif
