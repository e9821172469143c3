/* The worker threads, and whose turn it is. Each job is a lane of tasks, and workers go round the lanes. */
#ifndef HAYRAKE_SCHEDULE_POOL_H
#define HAYRAKE_SCHEDULE_POOL_H

#include <stdatomic.h>

#include "proto/base/error.h"
#include "server/input/reader.h"
#include "server/system/clock.h"
#include "server/system/crew.h"

/* How long a worker stays in one lane while others wait. */
#define POOL_TURN_NS (2 * NS_PER_MS)

enum task_state {
    TASK_DONE,   /* the pool no longer touches it, so it may have freed itself */
    TASK_AGAIN,  /* it gave way, and goes first in its lane, so that few files are open at once */
    TASK_BLOCKED /* it needs something that others hold, and is tried again soon */
};

struct worker;

struct task {
    enum task_state (*run)(struct task *task, struct worker *worker);

    /* The pool's own. */
    struct lane *lane;
    TAILQ_ENTRY(task) link;
};
TAILQ_HEAD(task_list, task);

struct lane {
    void (*on_empty)(struct lane *lane); /* its last task is done, and the pool no longer touches it */

    /* The pool's own. */
    struct task_list ready;
    size_t task_count, running_count;
    _Atomic(struct lane_list *) queue; /* the one that it waits in, or NULL */
    TAILQ_ENTRY(lane) link;
};

struct pool_settings {
    size_t threads;
    bool starts_all; /* at once, failing if one cannot; otherwise as work turns up, and as far as they can */
    bool has_relief; /* for jobs that would wait behind workers that cannot give way */
    struct reader_settings reading;
};

struct pool;

/* NULL on failure. */
struct pool *pool_new(const struct pool_settings *settings, struct error *error);
/* Every lane must be empty. */
void pool_free(struct pool *pool);

/* Opens a lane, which is zeroed apart from `on_empty`, with its first task. */
void pool_start(struct pool *pool, struct lane *lane, struct task *task);
/* Tries the blocked tasks now, since something was given back. */
void pool_retry_blocked(struct pool *pool);
struct crew *pool_crew(struct pool *pool);
size_t pool_busy_threads(struct pool *pool);

/* For a running task. What it adds joins its lane, before or after the tasks there, when it returns. */
void worker_add_first(struct worker *worker, struct task *task);
void worker_add_last(struct worker *worker, struct task *task);
/* Whether another lane waits for a worker. */
bool worker_has_rivals(const struct worker *worker);
/* Whether the turn is over and somebody waits for it. */
bool worker_should_yield(const struct worker *worker);
struct reader *worker_reader(const struct worker *worker);

#endif
