/* What the pool's own files share. The lock guards every field that is not atomic, and is held on entry to
 * each function here. */
#ifndef HAYRAKE_SCHEDULE_POOL_PARTS_H
#define HAYRAKE_SCHEDULE_POOL_PARTS_H

#include <pthread.h>

#include "server/schedule/pool.h"

#define POOL_MAX_RELIEF 32

TAILQ_HEAD(lane_list, lane);

struct worker {
    struct pool *pool;
    pthread_t thread;
    struct reader *reader;
    struct lane *lane; /* where its turn is, or NULL */
    uint64_t turn_end_ns;
    uint64_t fresh_until_ns; /* until then, lanes that have had no turn go first; 0 starts that time anew */
    bool is_relief;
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

    uint64_t last_take_ns; /* when an ordinary worker last took a task */
    pthread_cond_t relief_tick;
    size_t relief_started, relief_busy;

    atomic_size_t started, startable, idle; /* ordinary workers */
    struct worker workers[];                /* the ordinary ones, then the relief */
};

/* Returns an errno value. */
int pool_start_thread(struct pool *pool, struct worker *worker, bool is_relief);
void pool_wake_worker(struct pool *pool);
void pool_unblock_due(struct pool *pool, uint64_t now_ns);
/* Runs the first task of a queued lane, and lets the lock go meanwhile. */
void pool_run_lane(struct worker *worker, struct lane *lane);

struct crew errands_crew(size_t size);
/* Lets the lock go meanwhile. */
void errands_run(struct pool *pool, struct errand *errand);

/* Starts a relief worker, unless one is free or there are POOL_MAX_RELIEF. Returns an errno value. */
int relief_keep_one_free(struct pool *pool);
void relief_work(struct worker *worker);

#endif
