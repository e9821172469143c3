/* A worker cannot give way inside one read or one match, so a mount that hangs or a regex that crawls over a
 * long line can hold them all. Standby workers then serve the other jobs. One also takes the place of each
 * worker that waits for the network. Otherwise they sleep. Runs on those workers. */
#include "server/schedule/pool_parts.h"

#define HELD_NS (100 * NS_PER_MS)

int standby_keep_one_free(struct pool *pool)
{
    if (pool->standby_busy < pool->standby_started || pool->standby_started == pool->settings.most_standby ||
        pool->is_closing)
        return 0;
    int failure =
        pool_start_thread(pool, &pool->workers[pool->settings.threads + pool->standby_started], true);
    pool->standby_started += !failure;
    return failure;
}

bool standby_is_needed(const struct pool *pool)
{
    return pool->standby_busy < pool->waiting;
}

void standby_on_wait(void *context, bool is_waiting)
{
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    pool->waiting += is_waiting ? 1 : SIZE_MAX;
    if (is_waiting && pool->queued_groups > 0)
        pool_wake_worker(pool);
    pthread_mutex_unlock(&pool->lock);
}

/* A job that has a worker already gets no other, so one job cannot use them all up. */
static struct task_group *first_unattended(struct group_list *queue)
{
    struct task_group *group;
    TAILQ_FOREACH (group, queue, link) {
        if (group->running_count == 0)
            return group;
    }
    return NULL;
}

static struct task_group *find_group(struct pool *pool, uint64_t now_ns)
{
    if (standby_is_needed(pool))
        return TAILQ_FIRST(TAILQ_EMPTY(&pool->fresh) ? &pool->served : &pool->fresh);
    if (pool->idle > 0 || now_ns < pool->last_take_ns + HELD_NS)
        return NULL;
    blocked_wake_due(pool, now_ns);
    struct task_group *group = first_unattended(&pool->fresh);
    return group ? group : first_unattended(&pool->served);
}

void standby_work(struct worker *worker)
{
    struct pool *pool = worker->pool;
    while (!pool->is_closing) {
        uint64_t now_ns = clock_now_ns();
        struct task_group *group = find_group(pool, now_ns);
        if (!group) {
            struct timespec until = clock_timespec(now_ns + HELD_NS);
            (void)pthread_cond_clockwait(&pool->standby_tick, &pool->lock, CLOCK_MONOTONIC, &until);
            continue;
        }
        pool->standby_busy++;
        (void)standby_keep_one_free(pool);
        worker->turn_end_ns = now_ns + POOL_TURN_NS;
        pool_run_group(worker, group);
        pool->standby_busy--;
        pool_wake_worker(pool); /* one may have come free, and the group may have tasks left */
    }
}
