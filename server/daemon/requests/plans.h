/* Gets a query its plan: from a cache, or from a thread that compiles it once for all who wait. For the
 * loop's thread alone. */
#ifndef HAYRAKE_REQUESTS_PLANS_H
#define HAYRAKE_REQUESTS_PLANS_H

#include "server/daemon/ops/task_threads.h"
#include "server/daemon/requests/plan_cache.h"
#include "server/daemon/requests/shared_query.h"

struct plan_order {
    /* With a plan, which it must retain to keep, or else with a refusal, or with neither for lack of memory.
     */
    void (*on_plan)(void *context, struct plan *plan, const struct refusal *refusal);
    void *context;

    /* Private. */
    struct pending_plan *entry;
    TAILQ_ENTRY(plan_order) link;
};

struct plans {
    uint64_t hits, misses;
    uint64_t compiling;
    struct plan_cache cache;

    /* Private. */
    const struct backend *backend;
    struct task_threads compilers;
    TAILQ_HEAD(, pending_plan) pending; /* the oldest first */
    uint64_t compiling_large;
};

bool plans_init(struct plans *plans, const struct backend *backend, struct error *error);
/* Nothing may be compiling or waiting. */
void plans_fini(struct plans *plans);

/* Calls on_plan once, unless the order is withdrawn first. That call comes before this one returns if the
 * plan is cached or has no patterns. */
void plans_order(struct plans *plans, struct shared_query *shared, struct plan_order *order);
/* A compile that nobody else waits for stops at its next pattern. */
void plans_withdraw(struct plan_order *order);

#endif
