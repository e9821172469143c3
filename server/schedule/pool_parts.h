/* What the pool's own files share. The lock guards every field that is not atomic, and is held on entry to
 * each function here. */
#ifndef HAYRAKE_SCHEDULE_POOL_PARTS_H
#define HAYRAKE_SCHEDULE_POOL_PARTS_H

#include <pthread.h>

#include "server/schedule/pool.h"

#define POOL_NEVER UINT64_MAX

TAILQ_HEAD(group_list, task_group);

struct worker {
    struct pool *pool;
    pthread_t thread;
    struct reader *reader;
    struct task_group *group; /* where its turn is, or NULL */
    uint64_t turn_end_ns;
    uint64_t fresh_until_ns; /* until then, groups that have had no turn go first; 0 starts that time anew */
    bool is_standby;
    struct task_list added_first, added_last;
};

struct pool {
    struct helpers helpers;
    struct pool_settings settings;

    pthread_mutex_t lock;
    pthread_cond_t has_work, subtask_finished;
    struct group_list fresh, served; /* the groups with a task ready: before their first turn, and after it */
    atomic_size_t queued_groups;
    struct group_list sleeping;        /* the groups with a blocked task */
    _Atomic uint64_t next_deadline_ns; /* none of theirs is earlier */
    TAILQ_HEAD(, subtask) subtasks;
    bool is_closing;

    uint64_t last_take_ns; /* when an ordinary worker last took a task */
    pthread_cond_t standby_tick;
    size_t standby_started, standby_busy;
    size_t waiting; /* workers of either kind, inside a task that waits for the network */

    atomic_size_t started, startable, idle; /* ordinary workers */
    struct worker workers[];                /* the ordinary ones, then the standby ones */
};

/* Returns an errno value. */
int pool_start_thread(struct pool *pool, struct worker *worker, bool is_standby);
void pool_wake_worker(struct pool *pool);
/* Unless it is queued already, or has no task ready. */
void pool_enqueue_group(struct pool *pool, struct task_group *group, struct group_list *queue);
/* Runs the first task of a queued group, and lets the lock go meanwhile. */
void pool_run_group(struct worker *worker, struct task_group *group);

void blocked_add(struct pool *pool, struct task_group *group, struct task *task);
void blocked_wake_due(struct pool *pool, uint64_t now_ns);

struct helpers subtasks_helpers(size_t size);
/* Lets the lock go meanwhile. */
void subtasks_run(struct pool *pool, struct subtask *subtask);

/* Starts a standby worker, unless one is free or there are as many as may be. Returns an errno value. */
int standby_keep_one_free(struct pool *pool);
/* Whether one should take the place of a worker that waits. */
bool standby_is_needed(const struct pool *pool);
/* For thread_watch_waits(), with the pool as its context. The lock is not held. */
void standby_on_wait(void *context, bool is_waiting);
void standby_work(struct worker *worker);

#endif
