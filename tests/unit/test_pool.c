/* The scheduler: turns, blocked tasks, and the fan-out. A wake-up that is lost shows as a hang. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sched.h>
#include <semaphore.h>

#include "server/schedule/fan_out.h"
#include "server/schedule/pool.h"

#define FAN_OUT_ITEMS 200
#define FAN_OUT_DEPTH 6

/* A group of one task, which does what `step` says. */
struct mock_job {
    struct task_group group;
    struct task task;
    enum task_state (*step)(struct mock_job *job, struct worker *worker);
    struct pool *pool;
    atomic_uint runs;
    atomic_bool may_end;
    sem_t has_run, has_ended;
};

static enum task_state run_step(struct task *task, struct worker *worker)
{
    struct mock_job *job = (struct mock_job *)task->group;
    job->runs++;
    enum task_state state = job->step(job, worker);
    sem_post(&job->has_run);
    return state;
}

static void on_empty(struct task_group *group)
{
    sem_post(&((struct mock_job *)group)->has_ended);
}

static struct pool *new_pool(size_t threads)
{
    struct error error;
    struct pool *pool = pool_new(&(struct pool_settings){.threads = threads, .starts_all = true}, &error);
    assert_non_null(pool);
    return pool;
}

static void start(struct pool *pool, struct mock_job *job)
{
    job->pool = pool;
    job->group.on_empty = on_empty;
    job->task.run = run_step;
    sem_init(&job->has_run, 0, 0);
    sem_init(&job->has_ended, 0, 0);
    pool_start(pool, &job->group, &job->task);
}

static enum task_state block_until_told(struct mock_job *job, struct worker *worker)
{
    (void)worker;
    return job->may_end ? TASK_DONE : TASK_BLOCKED;
}

static enum task_state work_until_told(struct mock_job *job, struct worker *worker)
{
    while (!job->may_end) {
        if (worker_should_yield(worker))
            return TASK_AGAIN;
    }
    return TASK_DONE;
}

static enum task_state block_once(struct mock_job *job, struct worker *worker)
{
    (void)worker;
    return job->runs == 1 ? TASK_BLOCKED : TASK_DONE;
}

static enum task_state block_after_a_wake(struct mock_job *job, struct worker *worker)
{
    if (job->runs == 1)
        pool_wake_group(job->pool, &job->group);
    return block_once(job, worker);
}

static void a_blocked_task_runs_again_only_when_it_is_woken(void **state)
{
    (void)state;
    struct pool *pool = new_pool(1);
    struct mock_job sleeper = {.step = block_until_told};
    struct mock_job timer = {.step = block_once, .group.deadline_ns = clock_now_ns() + 30 * NS_PER_MS};
    start(pool, &sleeper);
    start(pool, &timer);
    sem_wait(&timer.has_ended);
    assert_int_equal(sleeper.runs, 1);
    sleeper.may_end = true;
    pool_wake_group(pool, &sleeper.group);
    sem_wait(&sleeper.has_ended);
    assert_int_equal(sleeper.runs, 2);
    pool_wake_group(pool, &sleeper.group);
    pool_free(pool);
}

static void a_wake_that_comes_before_the_task_has_blocked_is_not_lost(void **state)
{
    (void)state;
    struct pool *pool = new_pool(2);
    struct mock_job job = {.step = block_after_a_wake};
    start(pool, &job);
    sem_wait(&job.has_ended);
    assert_int_equal(job.runs, 2);
    pool_free(pool);
}

static void new_jobs_and_deadlines_pass_jobs_that_never_end(void **state)
{
    (void)state;
    for (size_t count = 1; count <= 3; count++) {
        struct pool *pool = new_pool(1);
        struct mock_job long_jobs[3] = {0};
        for (size_t i = 0; i < count; i++) {
            long_jobs[i].step = work_until_told;
            start(pool, &long_jobs[i]);
        }
        uint64_t deadline_ns = clock_now_ns() + 10 * NS_PER_MS;
        struct mock_job timer = {.step = block_once, .group.deadline_ns = deadline_ns};
        start(pool, &timer);
        sem_wait(&timer.has_ended);
        assert_true(clock_now_ns() >= deadline_ns);
        for (size_t i = 0; i < count; i++) {
            long_jobs[i].may_end = true;
            sem_wait(&long_jobs[i].has_ended);
        }
        pool_free(pool);
    }
}

struct mock_item {
    struct fan_out_item item;
    unsigned number, turns;
};

/* Later items often need fewer turns, and so are done first. */
static unsigned turns_needed(const struct mock_item *item)
{
    return 5 - item->number % 5;
}

static bool take_a_turn(void *context, struct fan_out_item *item, uint64_t until_ns)
{
    (void)context, (void)until_ns;
    struct mock_item *mock = (struct mock_item *)item;
    sched_yield();
    return ++mock->turns == turns_needed(mock);
}

static void run_fan_out(struct pool *pool)
{
    struct mock_item items[FAN_OUT_ITEMS];
    struct fan_out fan_out;
    fan_out_init(&fan_out, pool_helpers(pool), take_a_turn, NULL);
    for (unsigned pushed = 0, popped = 0; popped < FAN_OUT_ITEMS - FAN_OUT_DEPTH;) {
        for (; fan_out.count < FAN_OUT_DEPTH; pushed++) {
            items[pushed] = (struct mock_item){.number = pushed};
            fan_out_push(&fan_out, &items[pushed].item);
        }
        fan_out_advance(&fan_out);
        const struct mock_item *first = (struct mock_item *)fan_out_peek(&fan_out);
        if (!first)
            continue;
        assert_int_equal(first->number, popped++);
        assert_int_equal(first->turns, turns_needed(first));
        fan_out_pop(&fan_out);
    }
    fan_out_fini(&fan_out);
}

static void items_come_back_in_order_with_each_turn_taken_once(void **state)
{
    (void)state;
    struct pool *pool = new_pool(3);
    run_fan_out(pool);
    pool_free(pool);
}

static void the_owner_does_everything_when_no_worker_is_free(void **state)
{
    (void)state;
    struct pool *pool = new_pool(1);
    struct mock_job hog = {.step = work_until_told};
    start(pool, &hog);
    run_fan_out(pool);
    hog.may_end = true;
    sem_wait(&hog.has_ended);
    pool_free(pool);
}

static bool meet_the_others(void *barrier, struct fan_out_item *item, uint64_t until_ns)
{
    (void)item, (void)until_ns;
    pthread_barrier_wait(barrier);
    return true;
}

static void every_idle_worker_helps_at_once(void **state)
{
    (void)state;
    struct fan_out_item items[4];
    struct pool *pool = new_pool(LENGTH_OF(items));
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, LENGTH_OF(items) + 1);
    struct fan_out fan_out;
    fan_out_init(&fan_out, pool_helpers(pool), meet_the_others, &barrier);
    for (size_t i = 0; i < LENGTH_OF(items); i++)
        fan_out_push(&fan_out, &items[i]);
    pthread_barrier_wait(&barrier);
    fan_out_fini(&fan_out);
    for (size_t i = 0; i < LENGTH_OF(items); i++)
        assert_int_equal(items[i].state, FAN_OUT_DONE);
    pthread_barrier_destroy(&barrier);
    pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blocked_task_runs_again_only_when_it_is_woken),
        cmocka_unit_test(a_wake_that_comes_before_the_task_has_blocked_is_not_lost),
        cmocka_unit_test(new_jobs_and_deadlines_pass_jobs_that_never_end),
        cmocka_unit_test(items_come_back_in_order_with_each_turn_taken_once),
        cmocka_unit_test(the_owner_does_everything_when_no_worker_is_free),
        cmocka_unit_test(every_idle_worker_helps_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
