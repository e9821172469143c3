/* Puts rows back in order. Whichever worker finds rows ready sends them, and the others do not wait for it.
 */
#include "server/engine/reorder.h"

#include <stdlib.h>

#include "proto/base/invariant.h"
#include "server/engine/rows.h"

/* From this much on, work pauses if memory is short, before a buffer of rows could be refused. */
#define LEAST_PAUSING_BYTES (128 * KIB)

void reorder_init(struct reorder_buffer *reorder)
{
    reorder->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    TAILQ_INIT(&reorder->slots);
}

void reorder_fini(struct reorder_buffer *reorder)
{
    INVARIANT(TAILQ_EMPTY(&reorder->slots) && reorder->held_bytes == 0 && reorder->memory.bytes == 0);
    pthread_mutex_destroy(&reorder->lock);
}

/* With the lock held. The reservation moves in steps, since every row comes through here. */
static void note_size(struct reorder_buffer *reorder, size_t added, size_t freed)
{
    INVARIANT(freed <= reorder->held_bytes);
    size_t bytes = reorder->held_bytes + added - freed;
    atomic_store_explicit(&reorder->held_bytes, bytes, memory_order_relaxed);
    reorder->is_short_of_memory = bytes > LEAST_PAUSING_BYTES && !quota_can_spare(2 * bytes);
    bytes -= reorder->self_reserved_bytes;
    bytes += -bytes % QUOTA_SMALL_BYTES;
    if (bytes != reorder->memory.bytes)
        (void)reservation_record(&reorder->memory, bytes);
}

static struct reorder_slot *new_slot(const char *path, uint64_t order, size_t member_size)
{
    size_t path_size = strlen(path), size = sizeof(struct reorder_slot) + path_size + 1 + member_size;
    struct reorder_slot *slot = malloc(size);
    if (!slot)
        return NULL;
    *slot = (struct reorder_slot){.order = order, .size = size, .path_size = path_size};
    memcpy(slot->path, path, path_size + 1);
    return slot;
}

struct reorder_slot *reorder_open(struct reorder_buffer *reorder, const char *path, uint64_t order)
{
    struct reorder_slot *slot = new_slot(path, order, 0);
    if (!slot)
        return NULL;
    pthread_mutex_lock(&reorder->lock);
    INVARIANT(order >= reorder->least_order);
    reorder->least_order = order + 1;
    note_size(reorder, slot->size, 0);
    TAILQ_INSERT_TAIL(&reorder->slots, slot, link);
    pthread_mutex_unlock(&reorder->lock);
    return slot;
}

struct reorder_slot *reorder_open_before(struct reorder_buffer *reorder, struct reorder_slot *later,
                                         size_t member_size)
{
    struct reorder_slot *slot = new_slot(later->path, later->order, member_size);
    if (!slot)
        return NULL;
    pthread_mutex_lock(&reorder->lock);
    note_size(reorder, slot->size, 0);
    TAILQ_INSERT_BEFORE(later, slot, link);
    pthread_mutex_unlock(&reorder->lock);
    return slot;
}

static void emit_rows(struct reorder_buffer *reorder, const struct reorder_slot *slot, struct buffer *rows)
{
    struct row row = {.path = {(const uint8_t *)slot->path, slot->path_size}, .order = slot->order};
    if (slot->has_examples)
        reorder->emit_examples(reorder->context, slot, buffer_bytes(rows));
    for (struct bytes packed = buffer_bytes(rows); !slot->has_examples && rows_unpack(&packed, &row);) {
        row.partial = slot->is_partial;
        reorder->emit(reorder->context, &row);
    }
    buffer_fini(rows);
}

/* With the lock held, which it lets go meanwhile. */
static void announce_room(struct reorder_buffer *reorder)
{
    if (!reorder->has_paused_work)
        return;
    reorder->has_paused_work = false;
    pthread_mutex_unlock(&reorder->lock);
    reorder->on_room(reorder->context);
    pthread_mutex_lock(&reorder->lock);
}

/* With the lock held, which it lets go meanwhile. */
static void emit_first(struct reorder_buffer *reorder, struct reorder_slot *slot)
{
    struct buffer rows = slot->rows;
    slot->rows = (struct buffer){0};
    bool is_closed = slot->is_closed;
    size_t self_reserved = rows.memory.bytes;
    size_t freed = rows.capacity + (is_closed ? slot->size : 0);
    if (is_closed)
        TAILQ_REMOVE(&reorder->slots, slot, link);
    pthread_mutex_unlock(&reorder->lock);
    emit_rows(reorder, slot, &rows);
    if (is_closed)
        free(slot);
    pthread_mutex_lock(&reorder->lock);
    reorder->self_reserved_bytes -= self_reserved;
    note_size(reorder, 0, freed);
}

static struct reorder_slot *first_if_ready(const struct reorder_buffer *reorder)
{
    struct reorder_slot *slot = TAILQ_FIRST(&reorder->slots);
    return slot && (slot->rows.data || slot->is_closed) ? slot : NULL;
}

/* With the lock held, which it lets go meanwhile. */
static void emit_ready(struct reorder_buffer *reorder)
{
    if (reorder->is_emitting || !first_if_ready(reorder))
        return;
    reorder->is_emitting = true;
    for (struct reorder_slot *slot; (slot = first_if_ready(reorder));) {
        emit_first(reorder, slot);
        if (reorder->held_bytes < REORDER_BYTES / 2 && !reorder->is_short_of_memory)
            announce_room(reorder);
    }
    reorder->is_emitting = false;
    announce_room(reorder);
}

bool reorder_add(struct reorder_buffer *reorder, struct reorder_slot *slot, struct bytes rows, bool closes)
{
    pthread_mutex_lock(&reorder->lock);
    INVARIANT(!slot->is_closed);
    size_t capacity_before = slot->rows.capacity, reserved_before = slot->rows.memory.bytes;
    buffer_add(&slot->rows, rows);
    reorder->self_reserved_bytes += slot->rows.memory.bytes - reserved_before;
    note_size(reorder, slot->rows.capacity, capacity_before);
    bool added = !slot->rows.failed;
    slot->is_closed = closes;
    emit_ready(reorder);
    pthread_mutex_unlock(&reorder->lock);
    return added;
}

void reorder_give_examples(struct reorder_buffer *reorder, struct reorder_slot *slot, struct bytes member,
                           struct buffer *examples)
{
    if (member.data)
        slot->member =
            (struct bytes){memcpy(slot->path + slot->path_size + 1, member.data, member.size), member.size};
    pthread_mutex_lock(&reorder->lock);
    slot->rows = *examples;
    *examples = (struct buffer){0};
    reorder->self_reserved_bytes += slot->rows.memory.bytes;
    note_size(reorder, slot->rows.capacity, 0);
    slot->has_examples = slot->is_closed = true;
    emit_ready(reorder);
    pthread_mutex_unlock(&reorder->lock);
}

static bool is_over_limit(const struct reorder_buffer *reorder)
{
    return reorder->held_bytes >= REORDER_BYTES || reorder->is_short_of_memory;
}

bool reorder_is_full(struct reorder_buffer *reorder, const struct reorder_slot *slot)
{
    if (reorder->is_held || !is_over_limit(reorder))
        return reorder->is_held;
    pthread_mutex_lock(&reorder->lock);
    /* The first slot is what the others wait for, so it pauses only for the rows' reader. */
    bool must_go_on = slot && slot == TAILQ_FIRST(&reorder->slots) && !reorder->is_emitting;
    bool is_full = !must_go_on && is_over_limit(reorder);
    reorder->has_paused_work |= is_full;
    pthread_mutex_unlock(&reorder->lock);
    return is_full;
}

bool reorder_has_turn(struct reorder_buffer *reorder, const struct reorder_slot *slot)
{
    pthread_mutex_lock(&reorder->lock);
    bool has_turn = TAILQ_FIRST(&reorder->slots)->order == slot->order;
    reorder->has_paused_work |= !has_turn;
    pthread_mutex_unlock(&reorder->lock);
    return has_turn;
}
