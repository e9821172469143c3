/* Work that is cut into items in order, done on several workers, and taken back in order. It serves the
 * decoding of independent blocks, and the counting of a stream's blocks.
 *
 * One thread at a time owns the stage, and makes every call here. Idle workers help with the oldest items
 * first. The owner works on what nobody has taken, so progress never depends on a worker being free. */
#ifndef HAYRAKE_SCHEDULE_ORDERED_STAGE_H
#define HAYRAKE_SCHEDULE_ORDERED_STAGE_H

#include <pthread.h>
#include <stdint.h>

#include "server/system/helpers.h"

/* The stage's own; it is the first member of the owner's item. */
struct stage_item {
    enum {
        STAGE_ITEM_READY,
        STAGE_ITEM_BUSY,
        STAGE_ITEM_DONE
    } state;
    TAILQ_ENTRY(stage_item) link;
};

/* Works on `item`, on any thread, until it is done (true) or clock_now_ns() has passed `until_ns`. It makes
 * some progress at every call, and waits for nothing. */
typedef bool stage_work(void *context, struct stage_item *item, uint64_t until_ns);

struct ordered_stage {
    struct subtask subtask;
    struct helpers *helpers;
    stage_work *work;
    void *context;
    size_t count; /* the items that were pushed and not popped; the owner may read it */

    pthread_mutex_t lock;
    pthread_cond_t turn_ended;
    TAILQ_HEAD(, stage_item) items; /* oldest first; only the owner changes the list */
    bool is_abandoned;
};

void ordered_stage_init(struct ordered_stage *stage, struct helpers *helpers, stage_work *work,
                        void *context);
/* Waits for the end of the helpers' turns. The items are then the owner's again, done or not. */
void ordered_stage_fini(struct ordered_stage *stage);

/* The item is the stage's until it is popped. */
void ordered_stage_push(struct ordered_stage *stage, struct stage_item *item);
/* The oldest item if it is done, and the owner may then use it; otherwise NULL. */
struct stage_item *ordered_stage_peek(struct ordered_stage *stage);
/* Removes the item that ordered_stage_peek() has returned. */
void ordered_stage_pop(struct ordered_stage *stage);
/* Unless the oldest item is done, works for a millisecond. If helpers have all the work, it waits for the end
 * of one's turn, but for no more than a few milliseconds, so that the owner can give way. */
void ordered_stage_advance(struct ordered_stage *stage);

/* For reading what no work changes: the item after `item`, or the oldest if that is NULL. */
struct stage_item *ordered_stage_next(const struct ordered_stage *stage, const struct stage_item *item);

#endif
