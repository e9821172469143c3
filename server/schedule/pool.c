/* The worker threads, and whose turn it is. One lock guards it all, and a worker takes it once for each task.
 */
#include "server/schedule/pool_parts.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "proto/base/invariant.h"
#include "server/system/thread.h"

#define THREAD_ADDRESS_BYTES (48 * MIB)

static void dequeue_group(struct pool *pool, struct task_group *group)
{
    struct group_list *queue = group->queue;
    if (!queue)
        return;
    TAILQ_REMOVE(queue, group, link);
    group->queue = NULL;
    pool->queued_groups--;
}

void pool_enqueue_group(struct pool *pool, struct task_group *group, struct group_list *queue)
{
    if (group->queue || TAILQ_EMPTY(&group->ready))
        return;
    TAILQ_INSERT_TAIL(queue, group, link);
    group->queue = queue;
    pool->queued_groups++;
}

/* New requests and running ones get alternate turns' worth of time. A small request therefore waits for one
 * turn however many large ones run, and a flood of small ones cannot starve the large. */
static struct task_group *choose_group(struct worker *worker, uint64_t now_ns)
{
    struct task_group *fresh = TAILQ_FIRST(&worker->pool->fresh),
                      *served = TAILQ_FIRST(&worker->pool->served);
    if (worker->fresh_until_ns == 0)
        worker->fresh_until_ns = now_ns + POOL_TURN_NS;
    if (fresh && (!served || now_ns < worker->fresh_until_ns))
        return fresh;
    worker->fresh_until_ns = 0;
    return served;
}

static struct task_group *next_group(struct worker *worker)
{
    struct pool *pool = worker->pool;
    uint64_t now_ns = clock_now_ns();
    pool->last_take_ns = now_ns;
    blocked_wake_due(pool, now_ns);
    struct task_group *group = worker->group;
    if (group && now_ns >= worker->turn_end_ns) {
        dequeue_group(pool, group);
        pool_enqueue_group(pool, group, &pool->served);
        group = NULL;
    }
    if (!group) {
        group = choose_group(worker, now_ns);
        worker->turn_end_ns = now_ns + POOL_TURN_NS;
    }
    return group;
}

static void settle_task(struct worker *worker, struct task *task, enum task_state state)
{
    struct pool *pool = worker->pool;
    struct task_group *group = worker->group;
    struct task *added;
    if (state == TASK_DONE)
        group->task_count--;
    else if (state == TASK_BLOCKED)
        blocked_add(pool, group, task);
    else if (group->has_woken_tasks)
        TAILQ_INSERT_TAIL(&group->ready, task, link);
    else
        TAILQ_INSERT_HEAD(&group->ready, task, link);

    TAILQ_FOREACH (added, &worker->added_first, link)
        group->task_count++;
    TAILQ_FOREACH (added, &worker->added_last, link)
        group->task_count++;
    TAILQ_CONCAT(&worker->added_first, &group->ready, link);
    TAILQ_CONCAT(&group->ready, &worker->added_first, link);
    TAILQ_CONCAT(&group->ready, &worker->added_last, link);
    pool_enqueue_group(pool, group, &pool->served);
    if (TAILQ_EMPTY(&group->ready))
        worker->group = NULL;
}

void pool_run_group(struct worker *worker, struct task_group *group)
{
    struct pool *pool = worker->pool;
    struct task *task = TAILQ_FIRST(&group->ready);
    INVARIANT(task && task->group == group && group->running_count < group->task_count);
    TAILQ_REMOVE(&group->ready, task, link);
    group->has_woken_tasks = task->is_woken = false;
    uint64_t wake_count = group->wake_count;
    dequeue_group(pool, group);
    pool_enqueue_group(pool, group, &pool->served);
    worker->group = group;
    group->running_count++;
    if (pool->queued_groups > 0)
        pool_wake_worker(pool);
    pthread_mutex_unlock(&pool->lock);
    enum task_state state = task->run(task, worker);
    pthread_mutex_lock(&pool->lock);
    group->running_count--;
    bool is_woken = state == TASK_BLOCKED && (group->wake_count != wake_count || task->is_woken);
    settle_task(worker, task, is_woken ? TASK_AGAIN : state);
    if (group->task_count == 0) {
        INVARIANT(!group->queue && group->running_count == 0 && TAILQ_EMPTY(&group->blocked));
        pthread_mutex_unlock(&pool->lock);
        group->on_empty(group);
        pthread_mutex_lock(&pool->lock);
    }
}

static void wait_for_work(struct pool *pool)
{
    pool->idle++;
    if (pool->next_deadline_ns == POOL_NEVER) {
        pthread_cond_wait(&pool->has_work, &pool->lock);
    } else {
        struct timespec until = clock_timespec(pool->next_deadline_ns);
        (void)pthread_cond_clockwait(&pool->has_work, &pool->lock, CLOCK_MONOTONIC, &until);
    }
    pool->idle--;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    pthread_mutex_lock(&pool->lock);
    /* jemalloc 5.3 crashes if memory is out at a thread's first allocation, so that one is made now, and
     * under the lock, where has_address_space() cannot be holding what is left. */
    void *volatile first = malloc(1);
    free(first);
    thread_watch_waits(standby_on_wait, pool);
    if (worker->is_standby)
        standby_work(worker);
    while (!pool->is_closing) {
        struct task_group *group = next_group(worker);
        if (group)
            pool_run_group(worker, group);
        else if (!TAILQ_EMPTY(&pool->subtasks))
            subtasks_run(pool, TAILQ_FIRST(&pool->subtasks));
        else
            wait_for_work(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Under `ulimit -v`, a thread needs room for its stack and for the arena of its first allocation. */
static bool has_address_space(void)
{
    void *room = mmap(NULL, THREAD_ADDRESS_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, THREAD_ADDRESS_BYTES) == 0;
}

int pool_start_thread(struct pool *pool, struct worker *worker, bool is_standby)
{
    const struct reader_settings *reading =
        is_standby ? &(struct reader_settings){.is_seldom_used = true} : &pool->settings.reading;
    *worker = (struct worker){.pool = pool, .reader = reader_new(reading), .is_standby = is_standby};
    TAILQ_INIT(&worker->added_first);
    TAILQ_INIT(&worker->added_last);
    int failure = worker->reader && has_address_space() ? thread_start(&worker->thread, work, worker) : errno;
    if (failure)
        reader_free(worker->reader);
    return failure;
}

/* After one has failed, no more are tried. */
static int start_worker(struct pool *pool)
{
    int failure = pool_start_thread(pool, &pool->workers[pool->started], false);
    pool->started += !failure;
    pool->startable = failure ? 0 : pool->startable - 1;
    return failure;
}

void pool_wake_worker(struct pool *pool)
{
    if (pool->idle > 0)
        pthread_cond_signal(&pool->has_work);
    else if (pool->startable > 0)
        (void)start_worker(pool);
    else if (standby_is_needed(pool) && standby_keep_one_free(pool) == 0)
        pthread_cond_signal(&pool->standby_tick);
}

static void pool_init(struct pool *pool, const struct pool_settings *settings)
{
    pool->helpers = subtasks_helpers(settings->threads);
    pool->settings = *settings;
    pool->startable = settings->threads;
    pool->next_deadline_ns = POOL_NEVER;
    TAILQ_INIT(&pool->fresh);
    TAILQ_INIT(&pool->served);
    TAILQ_INIT(&pool->sleeping);
    TAILQ_INIT(&pool->subtasks);

    /* It is held for far less time than a sleep would take, so it spins first. */
    pool->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->standby_tick, NULL);
    pthread_cond_init(&pool->subtask_finished, NULL);
}

struct pool *pool_new(const struct pool_settings *settings, struct error *error)
{
    struct pool *pool =
        calloc(1, sizeof *pool + (settings->threads + settings->most_standby) * sizeof(struct worker));
    if (!pool) {
        (void)error_no_memory(error);
        return NULL;
    }
    pool_init(pool, settings);
    pthread_mutex_lock(&pool->lock);
    int failure = start_worker(pool);
    while (settings->starts_all && pool->startable > 0)
        failure = start_worker(pool);
    if (!failure && settings->starts_all)
        failure = standby_keep_one_free(pool);
    pthread_mutex_unlock(&pool->lock);
    if (!failure)
        return pool;
    error_write(error, "cannot start the workers: %s", strerror(failure));
    pool_free(pool);
    return NULL;
}

static void join_workers(struct worker *workers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        reader_free(workers[i].reader);
    }
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    INVARIANT(pool->queued_groups == 0 && TAILQ_EMPTY(&pool->sleeping) && TAILQ_EMPTY(&pool->subtasks));
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_cond_broadcast(&pool->standby_tick);
    pthread_mutex_unlock(&pool->lock);
    join_workers(pool->workers, pool->started);
    join_workers(pool->workers + pool->settings.threads, pool->standby_started);
    pthread_cond_destroy(&pool->standby_tick);
    pthread_cond_destroy(&pool->has_work);
    pthread_cond_destroy(&pool->subtask_finished);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void pool_start(struct pool *pool, struct task_group *group, struct task *task)
{
    pthread_mutex_lock(&pool->lock);
    task->group = group;
    group->pool = pool;
    group->task_count = 1;
    TAILQ_INIT(&group->ready);
    TAILQ_INIT(&group->blocked);
    TAILQ_INSERT_HEAD(&group->ready, task, link);
    pool_enqueue_group(pool, group, &pool->fresh);
    if (standby_is_needed(pool))
        pool_wake_worker(pool);
    pthread_mutex_unlock(&pool->lock);
    /* No thread is started for it: a busy one comes round within a turn, and starts more if there is work. */
    pthread_cond_signal(&pool->has_work);
}

struct helpers *pool_helpers(struct pool *pool)
{
    return &pool->helpers;
}

size_t pool_busy_threads(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t busy = pool->started - pool->idle;
    pthread_mutex_unlock(&pool->lock);
    return busy;
}

/* A task that adds itself again may be being woken meanwhile. */
static void join_group(const struct worker *worker, struct task *task)
{
    if (!task->group)
        task->group = worker->group;
}

void worker_add_first(struct worker *worker, struct task *task)
{
    join_group(worker, task);
    TAILQ_INSERT_TAIL(&worker->added_first, task, link);
}

void worker_add_last(struct worker *worker, struct task *task)
{
    join_group(worker, task);
    TAILQ_INSERT_TAIL(&worker->added_last, task, link);
}

bool worker_has_rivals(const struct worker *worker)
{
    size_t own = worker->group->queue != NULL;
    return worker->pool->queued_groups > own;
}

bool worker_should_yield(const struct worker *worker)
{
    uint64_t now_ns = clock_now_ns();
    return now_ns >= worker->turn_end_ns &&
           (worker->is_standby || worker_has_rivals(worker) || worker->group->has_woken_tasks ||
            now_ns >= worker->pool->next_deadline_ns);
}

struct reader *worker_reader(const struct worker *worker)
{
    return worker->reader;
}
