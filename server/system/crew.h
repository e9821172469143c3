/* Lends idle workers to one piece of work. The owner offers errands, and later either takes each one back or
 * waits for it, so progress never depends on a worker being free. */
#ifndef HAYRAKE_SYSTEM_CREW_H
#define HAYRAKE_SYSTEM_CREW_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

struct errand {
    void (*run)(struct errand *errand); /* takes milliseconds, and waits for nothing */

    /* The crew's own. */
    enum {
        ERRAND_AT_REST,
        ERRAND_OFFERED,
        ERRAND_RUNNING
    } state;
    TAILQ_ENTRY(errand) link;
};

struct crew {
    size_t size; /* workers, the owner included */

    /* Whether a worker has nothing to do at this moment. */
    bool (*has_idle)(struct crew *crew);
    /* Errands are taken oldest first. The errand is the crew's until `reclaim` or `await` returns it. */
    void (*offer)(struct crew *crew, struct errand *errand);
    /* True if nobody had started it: it is the owner's again, to run or to drop. */
    bool (*reclaim)(struct crew *crew, struct errand *errand);
    /* After `reclaim` returned false: returns when it has finished. */
    void (*await)(struct crew *crew, struct errand *errand);
};

#endif
