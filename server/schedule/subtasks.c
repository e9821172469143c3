/* The pool as helpers: subtasks for workers that have no task. Runs on any worker. */
#include "server/schedule/pool_parts.h"

void subtasks_run(struct pool *pool, struct subtask *subtask)
{
    TAILQ_REMOVE(&pool->subtasks, subtask, link);
    subtask->state = SUBTASK_RUNNING;
    pthread_mutex_unlock(&pool->lock);
    subtask->run(subtask);
    pthread_mutex_lock(&pool->lock);
    subtask->state = SUBTASK_AT_REST;
    pthread_cond_broadcast(&pool->subtask_finished);
}

static struct pool *pool_of(struct helpers *helpers)
{
    return (struct pool *)helpers;
}

static bool has_idle(struct helpers *helpers)
{
    return pool_of(helpers)->idle > 0 || pool_of(helpers)->startable > 0;
}

static void offer(struct helpers *helpers, struct subtask *subtask)
{
    struct pool *pool = pool_of(helpers);
    pthread_mutex_lock(&pool->lock);
    subtask->state = SUBTASK_OFFERED;
    TAILQ_INSERT_TAIL(&pool->subtasks, subtask, link);
    pool_wake_worker(pool);
    pthread_mutex_unlock(&pool->lock);
}

static bool reclaim(struct helpers *helpers, struct subtask *subtask)
{
    struct pool *pool = pool_of(helpers);
    pthread_mutex_lock(&pool->lock);
    bool is_untouched = subtask->state == SUBTASK_OFFERED;
    if (is_untouched) {
        TAILQ_REMOVE(&pool->subtasks, subtask, link);
        subtask->state = SUBTASK_AT_REST;
    }
    pthread_mutex_unlock(&pool->lock);
    return is_untouched;
}

static void await(struct helpers *helpers, struct subtask *subtask)
{
    struct pool *pool = pool_of(helpers);
    pthread_mutex_lock(&pool->lock);
    while (subtask->state != SUBTASK_AT_REST)
        pthread_cond_wait(&pool->subtask_finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

struct helpers subtasks_helpers(size_t size)
{
    return (struct helpers){size, has_idle, offer, reclaim, await};
}
