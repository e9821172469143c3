/* Lends idle workers to one piece of work. Its owner does itself whatever no helper has done, so progress
 * never depends on a worker being free. The ordered stage is the one user, and the pool the one provider. */
#ifndef HAYRAKE_SYSTEM_HELPERS_H
#define HAYRAKE_SYSTEM_HELPERS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

/* Zeroed, apart from `run`, before first use. */
struct subtask {
    void (*run)(struct subtask *subtask); /* takes milliseconds, and may run on several workers at once */

    /* The provider's own. */
    bool is_offered;
    size_t running_count;
    TAILQ_ENTRY(subtask) link;
};

struct helpers {
    size_t size; /* workers, the owner included */

    /* Whether a worker has nothing to do at this moment. */
    bool (*has_idle)(struct helpers *helpers);
    /* Asks for one more run, unless an earlier offer still stands. Allowed inside `run`. */
    void (*offer)(struct helpers *helpers, struct subtask *subtask);
    /* Returns once the subtask is neither offered nor running. */
    void (*recall)(struct helpers *helpers, struct subtask *subtask);
};

#endif
