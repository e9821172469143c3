/* Puts rows back in the order of the walk. Each file has a slot; the first slot's rows go out as they come,
 * and the others wait. Streamed examples get slots of their own, before their file's. Safe on any thread. */
#ifndef HAYRAKE_ENGINE_REORDER_H
#define HAYRAKE_ENGINE_REORDER_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "proto/base/quota.h"
#include "server/result/extents.h"
#include "server/result/result.h"

/* Past this, work that is ahead pauses: room for some 20,000 files behind a slow one. */
#define REORDER_BYTES (8 * MIB)

struct reorder_slot {
    uint64_t order;
    bool is_partial; /* may be set until the first row is added */

    /* If it has examples. The first two may be set until those are given. */
    struct extent span;
    uint64_t hole_bytes;
    struct bytes member;

    /* The reorder buffer's own. */
    struct buffer rows;
    bool is_closed, has_examples;
    size_t size;
    TAILQ_ENTRY(reorder_slot) link;
    size_t path_size;
    char path[];
};

struct reorder_buffer {
    /* Called for one row at a time, with no lock held, inside reorder_add(). */
    void (*emit)(void *context, const struct row *row);
    void (*emit_examples)(void *context, const struct reorder_slot *slot, struct bytes examples);
    /* Called in the same places, when work that was told to pause should ask again. */
    void (*on_room)(void *context);
    void *context;
    atomic_bool is_held; /* all work is to pause, since the reader has more than it can take */

    /* The buffer's own. The first two may be read without the lock. */
    atomic_size_t held_bytes;
    atomic_bool is_short_of_memory; /* the quota refused its latest growth */
    pthread_mutex_t lock;
    struct reservation memory;
    size_t self_reserved_bytes; /* the part of `held_bytes` that large buffers reserve for themselves */
    TAILQ_HEAD(, reorder_slot) slots;
    uint64_t least_order; /* of the next slot */
    bool is_emitting, has_paused_work;
};

/* After the callbacks are set. `quota` may be NULL. */
void reorder_init(struct reorder_buffer *reorder);
/* Every slot must have been closed. */
void reorder_fini(struct reorder_buffer *reorder);

/* The next slot, whose `order` is greater than any before. It lives until it is closed. NULL when out of
 * memory. */
struct reorder_slot *reorder_open(struct reorder_buffer *reorder, const char *path, uint64_t order);
/* A slot just before `later`, for the same file, with room for a member's name of that size. */
struct reorder_slot *reorder_open_before(struct reorder_buffer *reorder, struct reorder_slot *later,
                                         size_t member_size);
/* Closes such a slot. It takes what `examples` hold, and leaves that buffer empty. */
void reorder_give_examples(struct reorder_buffer *reorder, struct reorder_slot *slot, struct bytes member,
                           struct buffer *examples);
/* Copies `rows`, which are packed. The slot's last call `closes` it. False if memory ran out and the rows
 * were lost. */
bool reorder_add(struct reorder_buffer *reorder, struct reorder_slot *slot, struct bytes rows, bool closes);

/* Whether the work for `slot`, or for a new slot if that is NULL, should pause until `on_room`. */
bool reorder_is_full(struct reorder_buffer *reorder, const struct reorder_slot *slot);
/* Whether nothing waits for a file before that of `slot`. If something does, on_room will be called. */
bool reorder_has_turn(struct reorder_buffer *reorder, const struct reorder_slot *slot);

#endif
