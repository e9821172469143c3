/* Compiled queries, kept for the next request. The least recently used go first, and any may go when the
 * daemon is short of memory. Safe on any thread. */
#ifndef HAYRAKE_REQUESTS_PLAN_CACHE_H
#define HAYRAKE_REQUESTS_PLAN_CACHE_H

#include "proto/base/quota.h"
#include "server/execute/plan.h"

struct plan_cache {
    _Atomic uint64_t count, bytes;

    /* Private. */
    struct reclaimer reclaimer;
    uint64_t limit_bytes;
    pthread_mutex_t lock;
    TAILQ_HEAD(cached_plans, cached_plan) entries; /* the latest used first */
    struct reservation key_memory;                 /* each plan has a reservation of its own */
};

void plan_cache_init(struct plan_cache *cache, uint64_t limit_bytes);
void plan_cache_fini(struct plan_cache *cache);

/* A reference for the caller to release, or NULL. */
struct plan *plan_cache_find(struct plan_cache *cache, struct bytes key);
/* If there is room, it copies the key and retains the plan. */
void plan_cache_add(struct plan_cache *cache, struct bytes key, struct plan *plan);

#endif
