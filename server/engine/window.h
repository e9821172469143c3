/* Puts rows back in the order of the walk. Each file has a slot; the first slot's rows go out as they come,
 * and the others wait. Safe on any thread. */
#ifndef HAYRAKE_ENGINE_WINDOW_H
#define HAYRAKE_ENGINE_WINDOW_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "proto/result/result.h"

/* Past this, work that is ahead pauses: room for some 20,000 files behind a slow one. */
#define WINDOW_BYTES (8 * MIB)

struct slot {
    uint64_t order;
    bool is_partial; /* may be set until the first row is added */

    /* The window's own. */
    struct buffer rows;
    bool is_closed;
    STAILQ_ENTRY(slot) link;
    size_t path_size;
    char path[];
};

struct window {
    size_t measure_count;
    /* Called for one row at a time, with no lock held, inside window_add() or window_close(). */
    void (*emit)(void *context, const struct row *row);
    void *context;
    atomic_size_t held_bytes;

    pthread_mutex_t lock;
    STAILQ_HEAD(, slot) slots;
    bool is_emitting;
};

/* After the first three fields are set. */
void window_init(struct window *window);
/* Every slot must have been closed. */
void window_fini(struct window *window);

/* The next slot, which lives until it is closed. NULL when out of memory. */
struct slot *window_open(struct window *window, const char *path, uint64_t order);
/* Both copy `rows`, which are packed, and return false if memory ran out and they were lost. */
bool window_add(struct window *window, struct slot *slot, struct bytes rows);
bool window_close(struct window *window, struct slot *slot, struct bytes rows);

/* Whether the work for `slot`, or for a new slot if that is NULL, should pause. */
bool window_is_full(struct window *window, const struct slot *slot);

#endif
