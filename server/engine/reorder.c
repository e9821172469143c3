/* Puts rows back in order. Whichever worker finds rows ready sends them, and the others do not wait for it.
 */
#include "server/engine/reorder.h"

#include <stdlib.h>

#include "server/engine/rows.h"

void reorder_init(struct reorder_buffer *reorder)
{
    reorder->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    STAILQ_INIT(&reorder->slots);
}

void reorder_fini(struct reorder_buffer *reorder)
{
    pthread_mutex_destroy(&reorder->lock);
}

struct reorder_slot *reorder_open(struct reorder_buffer *reorder, const char *path, uint64_t order)
{
    size_t path_size = strlen(path);
    struct reorder_slot *slot = malloc(sizeof *slot + path_size + 1);
    if (!slot)
        return NULL;
    *slot = (struct reorder_slot){.order = order, .path_size = path_size};
    memcpy(slot->path, path, path_size + 1);
    reorder->held_bytes += sizeof *slot + path_size;
    pthread_mutex_lock(&reorder->lock);
    STAILQ_INSERT_TAIL(&reorder->slots, slot, link);
    pthread_mutex_unlock(&reorder->lock);
    return slot;
}

static void emit_rows(struct reorder_buffer *reorder, const struct reorder_slot *slot, struct buffer *rows)
{
    struct row row = {.path = {(const uint8_t *)slot->path, slot->path_size}, .order = slot->order};
    for (struct bytes packed = buffer_bytes(rows); rows_unpack(&packed, &row);) {
        row.partial = slot->is_partial;
        reorder->emit(reorder->context, &row);
    }
    reorder->held_bytes -= rows->capacity;
    buffer_fini(rows);
}

/* With the lock held, which it lets go meanwhile. */
static void emit_ready(struct reorder_buffer *reorder)
{
    for (struct reorder_slot *slot;
         (slot = STAILQ_FIRST(&reorder->slots)) && (slot->rows.data || slot->is_closed);) {
        struct buffer rows = slot->rows;
        slot->rows = (struct buffer){0};
        bool is_closed = slot->is_closed;
        if (is_closed)
            STAILQ_REMOVE_HEAD(&reorder->slots, link);
        reorder->is_emitting = true;
        pthread_mutex_unlock(&reorder->lock);
        emit_rows(reorder, slot, &rows);
        if (is_closed) {
            reorder->held_bytes -= sizeof *slot + slot->path_size;
            free(slot);
        }
        pthread_mutex_lock(&reorder->lock);
        reorder->is_emitting = false;
    }
}

static bool add(struct reorder_buffer *reorder, struct reorder_slot *slot, struct bytes rows, bool closes)
{
    pthread_mutex_lock(&reorder->lock);
    size_t capacity_before = slot->rows.capacity;
    buffer_add(&slot->rows, rows);
    reorder->held_bytes += slot->rows.capacity - capacity_before;
    bool added = !slot->rows.failed;
    slot->is_closed = closes;
    if (!reorder->is_emitting)
        emit_ready(reorder);
    pthread_mutex_unlock(&reorder->lock);
    return added;
}

bool reorder_add(struct reorder_buffer *reorder, struct reorder_slot *slot, struct bytes rows)
{
    return add(reorder, slot, rows, false);
}

bool reorder_close(struct reorder_buffer *reorder, struct reorder_slot *slot, struct bytes rows)
{
    return add(reorder, slot, rows, true);
}

bool reorder_is_full(struct reorder_buffer *reorder, const struct reorder_slot *slot)
{
    if (reorder->held_bytes < REORDER_BYTES)
        return false;
    pthread_mutex_lock(&reorder->lock);
    /* The first slot is what the others wait for, so it pauses only for the rows' reader. */
    bool must_go_on = slot && slot == STAILQ_FIRST(&reorder->slots) && !reorder->is_emitting;
    pthread_mutex_unlock(&reorder->lock);
    return !must_go_on;
}
