/* The pool as helpers: subtasks for workers that have no task. Runs on any worker. */
#include "server/schedule/pool_parts.h"

static void withdraw(struct pool *pool, struct subtask *subtask)
{
    if (subtask->is_offered)
        TAILQ_REMOVE(&pool->subtasks, subtask, link);
    subtask->is_offered = false;
}

void subtasks_run(struct pool *pool, struct subtask *subtask)
{
    withdraw(pool, subtask);
    subtask->running_count++;
    if (!TAILQ_EMPTY(&pool->subtasks))
        pool_wake_worker(pool);
    pthread_mutex_unlock(&pool->lock);
    subtask->run(subtask);
    pthread_mutex_lock(&pool->lock);
    if (--subtask->running_count == 0)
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
    if (!subtask->is_offered) {
        subtask->is_offered = true;
        TAILQ_INSERT_TAIL(&pool->subtasks, subtask, link);
        pool_wake_worker(pool);
    }
    pthread_mutex_unlock(&pool->lock);
}

static void recall(struct helpers *helpers, struct subtask *subtask)
{
    struct pool *pool = pool_of(helpers);
    pthread_mutex_lock(&pool->lock);
    for (withdraw(pool, subtask); subtask->running_count > 0; withdraw(pool, subtask))
        pthread_cond_wait(&pool->subtask_finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

struct helpers subtasks_helpers(size_t size)
{
    return (struct helpers){size, has_idle, offer, recall};
}
