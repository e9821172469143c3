/* Tasks that sleep until their group is woken, or its deadline passes. Runs on any thread. */
#include "server/schedule/pool_parts.h"

#include "proto/base/invariant.h"

/* Each deadline wakes its group once. */
static void note_deadline(struct pool *pool, const struct task_group *group)
{
    if (group->deadline_ns && group->deadline_ns < pool->next_deadline_ns)
        pool->next_deadline_ns = group->deadline_ns;
}

void blocked_add(struct pool *pool, struct task_group *group, struct task *task)
{
    if (TAILQ_EMPTY(&group->blocked))
        TAILQ_INSERT_TAIL(&pool->sleeping, group, sleeping_link);
    TAILQ_INSERT_TAIL(&group->blocked, task, link);
    uint64_t before_ns = pool->next_deadline_ns;
    note_deadline(pool, group);
    /* This worker may go on to a long task, so those that sleep must know when to rise. */
    if (pool->next_deadline_ns < before_ns)
        pthread_cond_broadcast(&pool->has_work);
}

static void wake(struct pool *pool, struct task_group *group)
{
    group->wake_count++;
    if (TAILQ_EMPTY(&group->blocked))
        return;
    INVARIANT(group->task_count > group->running_count);
    TAILQ_REMOVE(&pool->sleeping, group, sleeping_link);
    TAILQ_CONCAT(&group->blocked, &group->ready, link);
    TAILQ_CONCAT(&group->ready, &group->blocked, link);
    group->has_woken_tasks = true;
    pool_enqueue_group(pool, group, &pool->served);
    pool_wake_worker(pool);
}

void blocked_wake_due(struct pool *pool, uint64_t now_ns)
{
    if (now_ns < pool->next_deadline_ns)
        return;
    pool->next_deadline_ns = POOL_NEVER;
    for (struct task_group *group = TAILQ_FIRST(&pool->sleeping), *next; group; group = next) {
        next = TAILQ_NEXT(group, sleeping_link);
        if (group->deadline_ns && group->deadline_ns <= now_ns) {
            group->deadline_ns = 0;
            wake(pool, group);
        }
        note_deadline(pool, group);
    }
}

void pool_wake_group(struct pool *pool, struct task_group *group)
{
    pthread_mutex_lock(&pool->lock);
    wake(pool, group);
    pthread_mutex_unlock(&pool->lock);
}
