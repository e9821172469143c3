/* The cache of plans, and the order of compiles. make_plan() may run on a compiler, the rest on the loop's
 * thread. */
#include "server/daemon/requests/plans.h"

#include <errno.h>
#include <stdlib.h>

/* Few enough to search one by one. */
#define MAX_CACHED 256
/* Sets with a longer fingerprint may take seconds to compile. They get only half of the threads. */
#define LARGE_BYTES (4 * KIB)

struct plan_entry {
    TAILQ_ENTRY(plan_entry) link;
    struct plans *plans;
    struct buffer fingerprint;
    struct plan *plan;
    uint64_t weight_bytes;

    /* While it is pending. */
    struct shared_query *shared;
    TAILQ_HEAD(, plan_order) orders;
    bool is_compiling;
    struct thread_task compile;
    struct refusal refusal;
};

bool plans_init(struct plans *plans, const struct service_limits *limits, const struct kernels *kernels,
                struct mailbox *mailbox, struct error *error)
{
    *plans = (struct plans){.limits = limits, .kernels = kernels};
    TAILQ_INIT(&plans->cached);
    TAILQ_INIT(&plans->pending);
    return task_threads_init(&plans->compilers, limits->compiles, mailbox, "of --max-compiles", error);
}

static void entry_free(struct plan_entry *entry)
{
    if (entry->plan)
        plan_release(entry->plan);
    shared_query_release(entry->shared);
    buffer_fini(&entry->fingerprint);
    free(entry);
}

static void uncache(struct plans *plans, struct plan_entry *entry)
{
    TAILQ_REMOVE(&plans->cached, entry, link);
    plans->cached_count--;
    plans->cached_bytes -= entry->weight_bytes;
}

static void trim_cache(struct plans *plans, uint64_t max_count, uint64_t max_bytes)
{
    struct plan_entry *entry = TAILQ_LAST(&plans->cached, plan_entries);
    while (entry && (plans->cached_count > max_count || plans->cached_bytes > max_bytes)) {
        struct plan_entry *newer = TAILQ_PREV(entry, plan_entries, link);
        uncache(plans, entry);
        entry_free(entry);
        entry = newer;
    }
}

void plans_fini(struct plans *plans)
{
    task_threads_fini(&plans->compilers);
    trim_cache(plans, 0, 0);
}

/* A plan is weighed at each use, since it gathers scratch space. */
static void keep_or_free(struct plans *plans, struct plan_entry *entry)
{
    if (entry->plan)
        entry->weight_bytes = sizeof *entry + entry->fingerprint.capacity + plan_size_bytes(entry->plan);
    if (!entry->plan || entry->weight_bytes > plans->limits->plan_cache_bytes) {
        entry_free(entry);
        return;
    }
    TAILQ_INSERT_HEAD(&plans->cached, entry, link);
    plans->cached_count++;
    plans->cached_bytes += entry->weight_bytes;
    trim_cache(plans, MAX_CACHED, plans->limits->plan_cache_bytes);
}

static struct plan_entry *find(struct plan_entries *entries, struct bytes fingerprint)
{
    struct plan_entry *entry;
    TAILQ_FOREACH (entry, entries, link) {
        if (bytes_equal(buffer_bytes(&entry->fingerprint), fingerprint))
            return entry;
    }
    return NULL;
}

/* Answers the orders of a pending entry, which then moves to the cache or is freed. */
static void settle(struct plan_entry *entry)
{
    struct plans *plans = entry->plans;
    TAILQ_REMOVE(&plans->pending, entry, link);
    for (struct plan_order *order; (order = TAILQ_FIRST(&entry->orders));) {
        TAILQ_REMOVE(&entry->orders, order, link);
        order->on_plan(order->context, entry->plan, entry->plan ? NULL : &entry->refusal);
    }
    shared_query_release(entry->shared);
    entry->shared = NULL;
    keep_or_free(plans, entry);
}

static void make_plan(void *context)
{
    struct plan_entry *entry = context;
    struct error error;
    errno = 0;
    entry->plan = plan_new(&entry->shared->query, entry->plans->kernels, &error);
    if (!entry->plan)
        (void)refuse(&entry->refusal, refusal_code_of_errno(), "%s", error.text);
}

static bool is_large(const struct plan_entry *entry)
{
    return entry->fingerprint.size > LARGE_BYTES;
}

static void start_compile(struct plan_entry *entry)
{
    entry->is_compiling = true;
    entry->plans->compiling++;
    entry->plans->compiling_large += is_large(entry);
    task_threads_submit(&entry->plans->compilers, &entry->compile);
}

static void start_compiles(struct plans *plans)
{
    uint64_t threads = plans->limits->compiles;
    struct plan_entry *entry = TAILQ_FIRST(&plans->pending);
    for (; entry && plans->compiling < threads; entry = TAILQ_NEXT(entry, link)) {
        if (!entry->is_compiling && (!is_large(entry) || plans->compiling_large < (threads + 1) / 2))
            start_compile(entry);
    }
}

static void on_compiled(void *context)
{
    struct plan_entry *entry = context;
    struct plans *plans = entry->plans;
    plans->compiling--;
    plans->compiling_large -= is_large(entry);
    settle(entry);
    start_compiles(plans);
}

/* Takes over the fingerprint, unless it is out of memory. */
static struct plan_entry *add_pending(struct plans *plans, struct shared_query *shared,
                                      struct buffer *fingerprint)
{
    struct plan_entry *entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    *entry = (struct plan_entry){
        .plans = plans,
        .fingerprint = *fingerprint,
        .shared = shared_query_retain(shared),
        .compile = {.run = make_plan, .message = {.on_delivery = on_compiled, .context = entry}}};
    *fingerprint = (struct buffer){0};
    TAILQ_INIT(&entry->orders);
    TAILQ_INSERT_TAIL(&plans->pending, entry, link);
    return entry;
}

static bool order_cached(struct plans *plans, struct bytes fingerprint, struct plan_order *order)
{
    struct plan_entry *entry = find(&plans->cached, fingerprint);
    if (!entry)
        return false;
    plans->hits++;
    order->on_plan(order->context, entry->plan, NULL);
    uncache(plans, entry);
    keep_or_free(plans, entry);
    return true;
}

static bool order_new(struct plans *plans, struct shared_query *shared, struct buffer *fingerprint,
                      struct plan_order *order)
{
    struct plan_entry *entry = find(&plans->pending, buffer_bytes(fingerprint));
    if (!entry)
        entry = add_pending(plans, shared, fingerprint);
    if (!entry)
        return false;
    plans->misses++;
    order->entry = entry;
    TAILQ_INSERT_TAIL(&entry->orders, order, link);
    if (shared->query.pattern_count) {
        start_compiles(plans);
    } else {
        make_plan(entry);
        settle(entry);
    }
    return true;
}

void plans_order(struct plans *plans, struct shared_query *shared, struct plan_order *order)
{
    struct buffer fingerprint = {0};
    query_add_fingerprint(&shared->query, &fingerprint);
    if (fingerprint.failed || !(order_cached(plans, buffer_bytes(&fingerprint), order) ||
                                order_new(plans, shared, &fingerprint, order))) {
        struct refusal refusal;
        (void)refuse_no_memory(&refusal);
        order->on_plan(order->context, NULL, &refusal);
    }
    buffer_fini(&fingerprint);
}

void plans_withdraw(struct plans *plans, struct plan_order *order)
{
    struct plan_entry *entry = order->entry;
    TAILQ_REMOVE(&entry->orders, order, link);
    if (entry->is_compiling || !TAILQ_EMPTY(&entry->orders))
        return;
    TAILQ_REMOVE(&plans->pending, entry, link);
    entry_free(entry);
}
