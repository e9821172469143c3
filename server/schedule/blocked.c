/* Tasks that sleep until they or their group are woken, or its deadline passes. Runs on any thread. */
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
    task->is_blocked = true;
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
    struct task *task;
    TAILQ_FOREACH (task, &group->blocked, link)
        task->is_blocked = false;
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

void task_wake(struct task *task)
{
    struct task_group *group = task->group;
    struct pool *pool = group->pool;
    pthread_mutex_lock(&pool->lock);
    task->is_woken = true;
    if (task->is_blocked) {
        task->is_blocked = false;
        TAILQ_REMOVE(&group->blocked, task, link);
        if (TAILQ_EMPTY(&group->blocked))
            TAILQ_REMOVE(&pool->sleeping, group, sleeping_link);
        TAILQ_INSERT_TAIL(&group->ready, task, link);
        pool_enqueue_group(pool, group, &pool->served);
        pool_wake_worker(pool);
    }
    pthread_mutex_unlock(&pool->lock);
}

static void on_wake(struct waiter *waiter)
{
    task_wake((struct task *)((char *)waiter - offsetof(struct task, waiter)));
}

struct waiter *task_waiter(struct task *task)
{
    if (!task->waiter.on_wake)
        task->waiter.on_wake = on_wake;
    return &task->waiter;
}

void pool_wake_group(struct pool *pool, struct task_group *group)
{
    pthread_mutex_lock(&pool->lock);
    wake(pool, group);
    pthread_mutex_unlock(&pool->lock);
}
