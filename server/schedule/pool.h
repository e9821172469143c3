/* The worker threads, and whose turn it is. Each job is a group of tasks, and workers go round the groups. */
#ifndef HAYRAKE_SCHEDULE_POOL_H
#define HAYRAKE_SCHEDULE_POOL_H

#include <stdatomic.h>

#include "proto/base/error.h"
#include "proto/base/wait_list.h"
#include "server/input/reader.h"
#include "server/schedule/fan_out.h"
#include "server/system/clock.h"

/* How long a worker stays in one group while others wait. */
#define POOL_TURN_NS (2 * NS_PER_MS)

enum task_state {
    TASK_DONE,   /* the pool no longer touches it, so it may have freed itself */
    TASK_AGAIN,  /* it gave way, and goes first in its group, so that few files are open at once */
    TASK_BLOCKED /* it sleeps until it or its group is woken, unless that has happened since this run began */
};

struct worker;

struct task {
    enum task_state (*run)(struct task *task, struct worker *worker);

    /* The pool's own. */
    struct task_group *group;
    struct waiter waiter;
    bool is_blocked, is_woken;
    TAILQ_ENTRY(task) link;
};
TAILQ_HEAD(task_list, task);

struct task_group {
    void (*on_empty)(struct task_group *group); /* its last task is done, and the pool no longer touches it */
    uint64_t deadline_ns;                       /* or 0; the group is woken then */

    /* The pool's own. */
    struct pool *pool;
    struct task_list ready, blocked;
    uint64_t wake_count;
    atomic_bool has_woken_tasks; /* at the front of `ready`; the running ones give way to them */
    size_t task_count, running_count;
    _Atomic(struct group_list *) queue; /* the one that it waits in, or NULL */
    TAILQ_ENTRY(task_group) link, sleeping_link;
};

struct pool_settings {
    size_t threads;
    bool starts_all; /* at once, failing if one cannot; otherwise as work turns up, and as far as they can */
    size_t most_standby; /* workers that stand in for those that wait, or cannot give way */
    struct reader_settings reading;
};

struct pool;

/* NULL on failure. */
struct pool *pool_new(const struct pool_settings *settings, struct error *error);
/* Every group must be empty. */
void pool_free(struct pool *pool);

/* Opens a group, which is zeroed apart from its first two fields, with its first task. Its `on_empty` may
 * open it again. */
void pool_start(struct pool *pool, struct task_group *group, struct task *task);
/* Runs the group's blocked tasks again. Call it after any change that one of them may wait for. It is
 * harmless for a group that is empty. */
void pool_wake_group(struct pool *pool, struct task_group *group);
/* The same for one task, which has been added to a group that is still there. */
void task_wake(struct task *task);
/* It wakes the task, and must be on no list once that is done. */
struct waiter *task_waiter(struct task *task);
struct helpers *pool_helpers(struct pool *pool);
size_t pool_busy_threads(struct pool *pool);

/* For a running task. What it adds joins its group, before or after the tasks there, when it returns. */
void worker_add_first(struct worker *worker, struct task *task);
void worker_add_last(struct worker *worker, struct task *task);
/* Whether another group waits for a worker. */
bool worker_has_rivals(const struct worker *worker);
/* Whether the turn is over and somebody waits for it. */
bool worker_should_yield(const struct worker *worker);
struct reader *worker_reader(const struct worker *worker);

#endif
