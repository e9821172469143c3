/* A worker cannot give way inside one read or one match, so a mount that hangs or a regex that crawls over a
 * long line can hold them all. Relief workers then serve the other jobs, and otherwise sleep. Runs on those
 * workers. */
#include "server/schedule/pool_parts.h"

#define HELD_NS (100 * NS_PER_MS)

int relief_keep_one_free(struct pool *pool)
{
    if (pool->relief_busy < pool->relief_started || pool->relief_started == POOL_MAX_RELIEF ||
        pool->is_closing)
        return 0;
    int failure =
        pool_start_thread(pool, &pool->workers[pool->settings.threads + pool->relief_started], true);
    pool->relief_started += !failure;
    return failure;
}

/* A job that has a worker already gets no other, so one job cannot use up the relief. */
static struct lane *first_unattended(struct lane_list *queue)
{
    struct lane *lane;
    TAILQ_FOREACH (lane, queue, link) {
        if (lane->running_count == 0)
            return lane;
    }
    return NULL;
}

static struct lane *find_lane(struct pool *pool, uint64_t now_ns)
{
    if (pool->idle > 0 || now_ns < pool->last_take_ns + HELD_NS)
        return NULL;
    pool_unblock_due(pool, now_ns);
    struct lane *lane = first_unattended(&pool->fresh);
    return lane ? lane : first_unattended(&pool->served);
}

void relief_work(struct worker *worker)
{
    struct pool *pool = worker->pool;
    while (!pool->is_closing) {
        uint64_t now_ns = clock_now_ns();
        struct lane *lane = find_lane(pool, now_ns);
        if (!lane) {
            struct timespec until = clock_timespec(now_ns + HELD_NS);
            (void)pthread_cond_timedwait(&pool->relief_tick, &pool->lock, &until);
            continue;
        }
        pool->relief_busy++;
        (void)relief_keep_one_free(pool);
        worker->turn_end_ns = now_ns + POOL_TURN_NS;
        pool_run_lane(worker, lane);
        pool->relief_busy--;
        pool_wake_worker(pool); /* one may have come free, and the lane may have tasks left */
    }
}
