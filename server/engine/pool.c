/* The worker threads, and whose turn it is. One lock guards it all, and a worker takes it once for each task.
 */
#include "server/engine/pool.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#define RETRY_NS (10 * NS_PER_MS)
#define THREAD_ADDRESS_BYTES (48 * MIB)
#define NEVER UINT64_MAX

TAILQ_HEAD(lane_list, lane);

struct worker {
    struct pool *pool;
    pthread_t thread;
    struct reader *reader;
    struct lane *lane; /* where its turn is, or NULL */
    uint64_t turn_end_ns;
    uint64_t fresh_until_ns; /* until then, lanes that have had no turn go first; 0 starts that time anew */
    struct task_list added_first, added_last;
};

struct pool {
    struct crew crew;
    struct pool_settings settings;

    pthread_mutex_t lock;
    pthread_cond_t has_work, errand_finished;
    struct lane_list fresh, served; /* the lanes with a task ready: before their first turn, and after it */
    atomic_size_t queued_lanes;
    struct task_list blocked;
    _Atomic uint64_t retry_ns;
    TAILQ_HEAD(, errand) errands;
    bool is_closing;

    atomic_size_t started, startable, idle;
    struct worker workers[];
};

static void dequeue_lane(struct pool *pool, struct lane *lane)
{
    struct lane_list *queue = lane->queue;
    if (!queue)
        return;
    TAILQ_REMOVE(queue, lane, link);
    lane->queue = NULL;
    pool->queued_lanes--;
}

static void enqueue_lane(struct pool *pool, struct lane *lane, struct lane_list *queue)
{
    if (lane->queue || TAILQ_EMPTY(&lane->ready))
        return;
    TAILQ_INSERT_TAIL(queue, lane, link);
    lane->queue = queue;
    pool->queued_lanes++;
}

static void unblock_all(struct pool *pool)
{
    for (struct task *task; (task = TAILQ_LAST(&pool->blocked, task_list));) {
        TAILQ_REMOVE(&pool->blocked, task, link);
        TAILQ_INSERT_HEAD(&task->lane->ready, task, link);
        enqueue_lane(pool, task->lane, &pool->served);
    }
    pool->retry_ns = NEVER;
}

/* New requests and running ones get alternate turns' worth of time. A small request therefore waits for one
 * turn however many large ones run, and a flood of small ones cannot starve the large. */
static struct lane *choose_lane(struct worker *worker, uint64_t now_ns)
{
    struct lane *fresh = TAILQ_FIRST(&worker->pool->fresh), *served = TAILQ_FIRST(&worker->pool->served);
    if (worker->fresh_until_ns == 0)
        worker->fresh_until_ns = now_ns + POOL_TURN_NS;
    if (fresh && (!served || now_ns < worker->fresh_until_ns))
        return fresh;
    worker->fresh_until_ns = 0;
    return served;
}

static struct task *take_task(struct worker *worker)
{
    struct pool *pool = worker->pool;
    uint64_t now_ns = clock_now_ns();
    if (now_ns >= pool->retry_ns)
        unblock_all(pool);
    struct lane *lane = worker->lane;
    if (lane && now_ns >= worker->turn_end_ns) {
        dequeue_lane(pool, lane);
        enqueue_lane(pool, lane, &pool->served);
        lane = NULL;
    }
    if (!lane) {
        lane = choose_lane(worker, now_ns);
        worker->turn_end_ns = now_ns + POOL_TURN_NS;
    }
    worker->lane = lane;
    if (!lane)
        return NULL;
    struct task *task = TAILQ_FIRST(&lane->ready);
    TAILQ_REMOVE(&lane->ready, task, link);
    dequeue_lane(pool, lane);
    enqueue_lane(pool, lane, &pool->served);
    return task;
}

static void settle_task(struct worker *worker, struct task *task, enum task_state state)
{
    struct pool *pool = worker->pool;
    struct lane *lane = worker->lane;
    struct task *added;
    if (state == TASK_DONE)
        lane->task_count--;
    else if (state == TASK_AGAIN)
        TAILQ_INSERT_HEAD(&lane->ready, task, link);
    else
        TAILQ_INSERT_TAIL(&pool->blocked, task, link);
    if (state == TASK_BLOCKED && pool->retry_ns == NEVER)
        pool->retry_ns = clock_now_ns() + RETRY_NS;

    TAILQ_FOREACH (added, &worker->added_first, link)
        lane->task_count++;
    TAILQ_FOREACH (added, &worker->added_last, link)
        lane->task_count++;
    TAILQ_CONCAT(&worker->added_first, &lane->ready, link);
    TAILQ_CONCAT(&lane->ready, &worker->added_first, link);
    TAILQ_CONCAT(&lane->ready, &worker->added_last, link);
    enqueue_lane(pool, lane, &pool->served);
    if (TAILQ_EMPTY(&lane->ready))
        worker->lane = NULL;
}

static void wake_worker(struct pool *pool);

static void run_task(struct worker *worker, struct task *task)
{
    struct pool *pool = worker->pool;
    struct lane *lane = worker->lane;
    if (pool->queued_lanes > 0)
        wake_worker(pool);
    pthread_mutex_unlock(&pool->lock);
    enum task_state state = task->run(task, worker);
    pthread_mutex_lock(&pool->lock);
    settle_task(worker, task, state);
    if (lane->task_count == 0) {
        pthread_mutex_unlock(&pool->lock);
        lane->on_empty(lane);
        pthread_mutex_lock(&pool->lock);
    }
}

static void run_errand(struct pool *pool, struct errand *errand)
{
    TAILQ_REMOVE(&pool->errands, errand, link);
    errand->state = ERRAND_RUNNING;
    pthread_mutex_unlock(&pool->lock);
    errand->run(errand);
    pthread_mutex_lock(&pool->lock);
    errand->state = ERRAND_AT_REST;
    pthread_cond_broadcast(&pool->errand_finished);
}

static void wait_for_work(struct pool *pool)
{
    pool->idle++;
    if (pool->retry_ns == NEVER) {
        pthread_cond_wait(&pool->has_work, &pool->lock);
    } else {
        struct timespec until = clock_timespec(pool->retry_ns);
        (void)pthread_cond_timedwait(&pool->has_work, &pool->lock, &until);
    }
    pool->idle--;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    /* jemalloc 5.3 crashes if memory is out at a thread's first allocation, so that one is made now. */
    void *volatile first = malloc(1);
    free(first);
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_closing) {
        struct task *task = take_task(worker);
        if (task)
            run_task(worker, task);
        else if (!TAILQ_EMPTY(&pool->errands))
            run_errand(pool, TAILQ_FIRST(&pool->errands));
        else
            wait_for_work(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Workers keep only the signals that their own actions raise. */
static int start_thread(struct worker *worker)
{
    static const int kept[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGTTIN, SIGTTOU};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < LENGTH_OF(kept); i++)
        sigdelset(&blocked, kept[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(&worker->thread, NULL, work, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

/* Under `ulimit -v`, a thread needs room for its stack and for the arena of its first allocation. */
static bool has_address_space(void)
{
    void *room = mmap(NULL, THREAD_ADDRESS_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, THREAD_ADDRESS_BYTES) == 0;
}

/* With the lock held. Returns an errno value, and then no more are tried. */
static int start_worker(struct pool *pool)
{
    struct worker *worker = &pool->workers[pool->started];
    *worker = (struct worker){.pool = pool, .reader = reader_new(&pool->settings.reading)};
    TAILQ_INIT(&worker->added_first);
    TAILQ_INIT(&worker->added_last);
    int failure = worker->reader && has_address_space() ? start_thread(worker) : errno;
    if (failure) {
        reader_free(worker->reader);
        pool->startable = 0;
    } else {
        pool->started++;
        pool->startable--;
    }
    return failure;
}

static void wake_worker(struct pool *pool)
{
    if (pool->idle > 0)
        pthread_cond_signal(&pool->has_work);
    else if (pool->startable > 0)
        (void)start_worker(pool);
}

static struct pool *pool_of(struct crew *crew)
{
    return (struct pool *)crew;
}

static bool has_idle(struct crew *crew)
{
    return pool_of(crew)->idle > 0 || pool_of(crew)->startable > 0;
}

static void offer(struct crew *crew, struct errand *errand)
{
    struct pool *pool = pool_of(crew);
    pthread_mutex_lock(&pool->lock);
    errand->state = ERRAND_OFFERED;
    TAILQ_INSERT_TAIL(&pool->errands, errand, link);
    wake_worker(pool);
    pthread_mutex_unlock(&pool->lock);
}

static bool reclaim(struct crew *crew, struct errand *errand)
{
    struct pool *pool = pool_of(crew);
    pthread_mutex_lock(&pool->lock);
    bool is_untouched = errand->state == ERRAND_OFFERED;
    if (is_untouched) {
        TAILQ_REMOVE(&pool->errands, errand, link);
        errand->state = ERRAND_AT_REST;
    }
    pthread_mutex_unlock(&pool->lock);
    return is_untouched;
}

static bool is_done(struct crew *crew, struct errand *errand)
{
    struct pool *pool = pool_of(crew);
    pthread_mutex_lock(&pool->lock);
    bool done = errand->state == ERRAND_AT_REST;
    pthread_mutex_unlock(&pool->lock);
    return done;
}

static void await(struct crew *crew, struct errand *errand)
{
    struct pool *pool = pool_of(crew);
    pthread_mutex_lock(&pool->lock);
    while (errand->state != ERRAND_AT_REST)
        pthread_cond_wait(&pool->errand_finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

static void pool_init(struct pool *pool, const struct pool_settings *settings)
{
    pool->crew = (struct crew){settings->threads, has_idle, offer, reclaim, is_done, await};
    pool->settings = *settings;
    pool->startable = settings->threads;
    pool->retry_ns = NEVER;
    TAILQ_INIT(&pool->fresh);
    TAILQ_INIT(&pool->served);
    TAILQ_INIT(&pool->blocked);
    TAILQ_INIT(&pool->errands);

    /* It is held for far less time than a sleep would take, so it spins first. */
    pool->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&pool->has_work, &monotonic);
    pthread_cond_init(&pool->errand_finished, NULL);
    pthread_condattr_destroy(&monotonic);
}

struct pool *pool_new(const struct pool_settings *settings, struct error *error)
{
    struct pool *pool = calloc(1, sizeof *pool + settings->threads * sizeof(struct worker));
    if (!pool) {
        (void)error_no_memory(error);
        return NULL;
    }
    pool_init(pool, settings);
    pthread_mutex_lock(&pool->lock);
    int failure = start_worker(pool);
    while (settings->starts_all && pool->startable > 0)
        failure = start_worker(pool);
    pthread_mutex_unlock(&pool->lock);
    if (!failure)
        return pool;
    error_write(error, "cannot start worker %zu of %zu: %s", pool->started + 1, settings->threads,
                strerror(failure));
    pool_free(pool);
    return NULL;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->started; i++) {
        pthread_join(pool->workers[i].thread, NULL);
        reader_free(pool->workers[i].reader);
    }
    pthread_cond_destroy(&pool->has_work);
    pthread_cond_destroy(&pool->errand_finished);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void pool_start(struct pool *pool, struct lane *lane, struct task *task)
{
    task->lane = lane;
    lane->task_count = 1;
    TAILQ_INIT(&lane->ready);
    TAILQ_INSERT_HEAD(&lane->ready, task, link);
    pthread_mutex_lock(&pool->lock);
    enqueue_lane(pool, lane, &pool->fresh);
    pthread_mutex_unlock(&pool->lock);
    /* No thread is started for it: a busy one comes round within a turn, and starts more if there is work. */
    pthread_cond_signal(&pool->has_work);
}

void pool_retry_blocked(struct pool *pool)
{
    if (pool->retry_ns == NEVER)
        return;
    pthread_mutex_lock(&pool->lock);
    unblock_all(pool);
    pthread_mutex_unlock(&pool->lock);
}

struct crew *pool_crew(struct pool *pool)
{
    return &pool->crew;
}

size_t pool_busy_threads(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t busy = pool->started - pool->idle;
    pthread_mutex_unlock(&pool->lock);
    return busy;
}

void worker_add_first(struct worker *worker, struct task *task)
{
    task->lane = worker->lane;
    TAILQ_INSERT_TAIL(&worker->added_first, task, link);
}

void worker_add_last(struct worker *worker, struct task *task)
{
    task->lane = worker->lane;
    TAILQ_INSERT_TAIL(&worker->added_last, task, link);
}

bool worker_has_rivals(const struct worker *worker)
{
    size_t own = worker->lane->queue != NULL;
    return worker->pool->queued_lanes > own;
}

bool worker_should_yield(const struct worker *worker)
{
    uint64_t now_ns = clock_now_ns();
    return now_ns >= worker->turn_end_ns && (worker_has_rivals(worker) || now_ns >= worker->pool->retry_ns);
}

struct reader *worker_reader(const struct worker *worker)
{
    return worker->reader;
}
