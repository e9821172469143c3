/* Work that is cut into items in order, done on several workers, and taken back in order. It serves the
 * decoding of independent blocks, and the counting of a stream's blocks.
 *
 * One thread at a time owns the fan-out, and makes every call here. Idle workers help with the oldest items
 * first. The owner works on what nobody has taken, so progress never depends on a worker being free. */
#ifndef HAYRAKE_SCHEDULE_FAN_OUT_H
#define HAYRAKE_SCHEDULE_FAN_OUT_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Zeroed, apart from `run`, before first use. */
struct subtask {
    void (*run)(struct subtask *subtask); /* takes milliseconds, and may run on several workers at once */

    /* The provider's own. */
    bool is_offered;
    size_t running_count;
    TAILQ_ENTRY(subtask) link;
};

/* Lends idle workers to a fan-out. The pool provides them. */
struct helpers {
    size_t size; /* workers, the owner included */

    /* Whether a worker has nothing to do at this moment. */
    bool (*has_idle)(struct helpers *helpers);
    /* Asks for one more run, unless an earlier offer still stands. Allowed inside `run`. */
    void (*offer)(struct helpers *helpers, struct subtask *subtask);
    /* Returns once the subtask is neither offered nor running. */
    void (*recall)(struct helpers *helpers, struct subtask *subtask);
};

/* The fan-out's own; it is the first member of the owner's item. */
struct fan_out_item {
    enum {
        FAN_OUT_READY,
        FAN_OUT_BUSY,
        FAN_OUT_DONE
    } state;
    TAILQ_ENTRY(fan_out_item) link;
};

/* Works on `item`, on any thread, until it is done (true) or clock_now_ns() has passed `until_ns`. It makes
 * some progress at every call, and waits for nothing. */
typedef bool fan_out_work(void *context, struct fan_out_item *item, uint64_t until_ns);

struct fan_out {
    struct subtask subtask;
    struct helpers *helpers;
    fan_out_work *work;
    void *context;
    size_t count; /* the items that were pushed and not popped; the owner may read it */

    pthread_mutex_t lock;
    pthread_cond_t turn_ended;
    TAILQ_HEAD(, fan_out_item) items; /* oldest first; only the owner changes the list */
    bool is_abandoned;
};

void fan_out_init(struct fan_out *fan_out, struct helpers *helpers, fan_out_work *work, void *context);
/* Waits for the end of the helpers' turns. The items are then the owner's again, done or not. */
void fan_out_fini(struct fan_out *fan_out);

/* The item is the fan-out's until it is popped. */
void fan_out_push(struct fan_out *fan_out, struct fan_out_item *item);
/* The oldest item if it is done, and the owner may then use it; otherwise NULL. */
struct fan_out_item *fan_out_peek(struct fan_out *fan_out);
/* Removes the item that fan_out_peek() has returned. */
void fan_out_pop(struct fan_out *fan_out);
/* Unless the oldest item is done, works for a millisecond. If helpers have all the work, it waits for the end
 * of one's turn, but for no more than a few milliseconds, so that the owner can give way. */
void fan_out_advance(struct fan_out *fan_out);

/* For reading what no work changes: the item after `item`, or the oldest if that is NULL. */
struct fan_out_item *fan_out_next(const struct fan_out *fan_out, const struct fan_out_item *item);

#endif
