/* Lends idle workers to one piece of work. The owner offers subtasks, and later either takes each one back or
 * waits for it, so progress never depends on a worker being free. */
#ifndef HAYRAKE_SYSTEM_HELPERS_H
#define HAYRAKE_SYSTEM_HELPERS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

struct subtask {
    void (*run)(struct subtask *subtask); /* takes milliseconds, and waits for nothing */

    /* The helpers' own. */
    enum {
        SUBTASK_AT_REST,
        SUBTASK_OFFERED,
        SUBTASK_RUNNING
    } state;
    TAILQ_ENTRY(subtask) link;
};

struct helpers {
    size_t size; /* workers, the owner included */

    /* Whether a worker has nothing to do at this moment. */
    bool (*has_idle)(struct helpers *helpers);
    /* Subtasks are taken oldest first. The subtask is the helpers' until `reclaim` or `await` returns it. */
    void (*offer)(struct helpers *helpers, struct subtask *subtask);
    /* True if nobody had started it: it is the owner's again, to run or to drop. */
    bool (*reclaim)(struct helpers *helpers, struct subtask *subtask);
    /* After `reclaim` returned false: returns when it has finished. */
    void (*await)(struct helpers *helpers, struct subtask *subtask);
};

#endif
