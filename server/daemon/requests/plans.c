/* The order of compiles. make_plan() may run on a compiler, the rest on the loop's thread. */
#include "server/daemon/requests/plans.h"

#include <errno.h>
#include <stdlib.h>

/* Sets with a longer key may take seconds to compile. They get only half of the threads. */
#define LARGE_BYTES (4 * KIB)

struct pending_plan {
    TAILQ_ENTRY(pending_plan) link;
    struct plans *plans;
    struct buffer key;
    struct shared_query *shared;
    TAILQ_HEAD(, plan_order) orders; /* once it is empty, the compile is stopped and nobody may join */
    bool is_compiling;
    struct thread_task compile;
    struct stop stop;

    /* What the compile gave. */
    struct plan *plan;
    bool was_stopped;
    struct refusal refusal;
};

bool plans_init(struct plans *plans, const struct backend *backend, struct error *error)
{
    *plans = (struct plans){.backend = backend};
    TAILQ_INIT(&plans->pending);
    plan_cache_init(&plans->cache, backend->limits->plan_cache_bytes);
    return task_threads_init(&plans->compilers, backend->limits->compiles, backend->mailbox,
                             "of --max-compiles", error);
}

void plans_fini(struct plans *plans)
{
    task_threads_fini(&plans->compilers);
    plan_cache_fini(&plans->cache);
}

static void remove_pending(struct pending_plan *entry)
{
    TAILQ_REMOVE(&entry->plans->pending, entry, link);
    plan_release(entry->plan);
    shared_query_release(entry->shared);
    buffer_fini(&entry->key);
    free(entry);
}

static void settle(struct pending_plan *entry)
{
    if (entry->plan && !entry->was_stopped)
        plan_cache_add(&entry->plans->cache, buffer_bytes(&entry->key), entry->plan);
    for (struct plan_order *order; (order = TAILQ_FIRST(&entry->orders));) {
        TAILQ_REMOVE(&entry->orders, order, link);
        order->on_plan(order->context, entry->plan, entry->plan ? NULL : &entry->refusal);
    }
    remove_pending(entry);
}

static bool is_large(const struct pending_plan *entry)
{
    return entry->key.size > LARGE_BYTES;
}

static void make_plan(void *context)
{
    struct pending_plan *entry = context;
    struct engine *engine = entry->plans->backend->engine;
    struct compile_limits limits = {.stop = &entry->stop};
    struct error error;
    errno = 0;
    entry->plan = plan_new_within(&entry->shared->query, engine_kernels(engine), engine_catalog(engine),
                                  &limits, &error);
    entry->was_stopped = limits.was_stopped;
    if (entry->plan)
        return;
    (void)refuse_with(&entry->refusal, limits.lacked_memory ? "BUSY" : refusal_code_of_errno(), &error);
    if (limits.lacked_memory)
        entry->refusal.limit = LIMIT_MEMORY;
}

static void start_compile(struct pending_plan *entry)
{
    entry->is_compiling = true;
    entry->plans->compiling++;
    entry->plans->compiling_large += is_large(entry);
    task_threads_submit(&entry->plans->compilers, &entry->compile);
}

static void start_compiles(struct plans *plans)
{
    uint64_t threads = plans->backend->limits->compiles;
    struct pending_plan *entry = TAILQ_FIRST(&plans->pending);
    for (; entry && plans->compiling < threads; entry = TAILQ_NEXT(entry, link)) {
        if (!entry->is_compiling && (!is_large(entry) || plans->compiling_large < (threads + 1) / 2))
            start_compile(entry);
    }
}

static void on_compiled(void *context)
{
    struct pending_plan *entry = context;
    struct plans *plans = entry->plans;
    plans->compiling--;
    plans->compiling_large -= is_large(entry);
    settle(entry);
    start_compiles(plans);
}

static struct pending_plan *find_pending(struct plans *plans, struct bytes key)
{
    struct pending_plan *entry;
    TAILQ_FOREACH (entry, &plans->pending, link) {
        if (!TAILQ_EMPTY(&entry->orders) && bytes_equal(buffer_bytes(&entry->key), key))
            return entry;
    }
    return NULL;
}

/* Takes over the key, unless it is out of memory. */
static struct pending_plan *add_pending(struct plans *plans, struct shared_query *shared, struct buffer *key)
{
    struct pending_plan *entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    *entry = (struct pending_plan){
        .plans = plans,
        .key = *key,
        .shared = shared_query_retain(shared),
        .compile = {.run = make_plan, .message = {.on_delivery = on_compiled, .context = entry}}};
    *key = (struct buffer){0};
    TAILQ_INIT(&entry->orders);
    TAILQ_INSERT_TAIL(&plans->pending, entry, link);
    return entry;
}

static bool order_cached(struct plans *plans, struct bytes key, struct plan_order *order)
{
    struct plan *plan = plan_cache_find(&plans->cache, key);
    if (!plan)
        return false;
    plans->hits++;
    order->on_plan(order->context, plan, NULL);
    plan_release(plan);
    return true;
}

/* Conditions may hold regexes, and a log format is compiled too. */
static bool is_quick_to_plan(const struct query *query)
{
    return query->patterns.count == 0 && !query_reads_events(query);
}

static bool order_new(struct plans *plans, struct shared_query *shared, struct buffer *key,
                      struct plan_order *order)
{
    struct pending_plan *entry = find_pending(plans, buffer_bytes(key));
    if (!entry)
        entry = add_pending(plans, shared, key);
    if (!entry)
        return false;
    plans->misses++;
    order->entry = entry;
    TAILQ_INSERT_TAIL(&entry->orders, order, link);
    if (is_quick_to_plan(&shared->query)) {
        make_plan(entry);
        settle(entry);
    } else {
        start_compiles(plans);
    }
    return true;
}

void plans_order(struct plans *plans, struct shared_query *shared, struct plan_order *order)
{
    struct buffer key = {0};
    query_add_plan_key(&shared->query, &key);
    if (key.failed ||
        !(order_cached(plans, buffer_bytes(&key), order) || order_new(plans, shared, &key, order)))
        order->on_plan(order->context, NULL, NULL);
    buffer_fini(&key);
}

void plans_withdraw(struct plan_order *order)
{
    struct pending_plan *entry = order->entry;
    TAILQ_REMOVE(&entry->orders, order, link);
    if (!TAILQ_EMPTY(&entry->orders))
        return;
    if (entry->is_compiling)
        stop_request(&entry->stop, "nobody waits for the patterns");
    else
        remove_pending(entry);
}
