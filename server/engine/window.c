/* Puts rows back in order. Whichever worker finds rows ready sends them, and the others do not wait for it.
 */
#include "server/engine/window.h"

#include <stdlib.h>

#include "server/engine/rows.h"

void window_init(struct window *window)
{
    window->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    STAILQ_INIT(&window->slots);
}

void window_fini(struct window *window)
{
    pthread_mutex_destroy(&window->lock);
}

struct slot *window_open(struct window *window, const char *path, uint64_t order)
{
    size_t path_size = strlen(path);
    struct slot *slot = malloc(sizeof *slot + path_size + 1);
    if (!slot)
        return NULL;
    *slot = (struct slot){.order = order, .path_size = path_size};
    memcpy(slot->path, path, path_size + 1);
    window->held_bytes += sizeof *slot + path_size;
    pthread_mutex_lock(&window->lock);
    STAILQ_INSERT_TAIL(&window->slots, slot, link);
    pthread_mutex_unlock(&window->lock);
    return slot;
}

static void emit_rows(struct window *window, const struct slot *slot, struct buffer *rows)
{
    struct row row = {.path = {(const uint8_t *)slot->path, slot->path_size}, .order = slot->order};
    for (struct bytes packed = buffer_bytes(rows); rows_unpack(&packed, window->measure_count, &row);) {
        row.partial = slot->is_partial;
        window->emit(window->context, &row);
    }
    window->held_bytes -= rows->capacity;
    buffer_fini(rows);
}

/* With the lock held, which it lets go meanwhile. */
static void emit_ready(struct window *window)
{
    for (struct slot *slot; (slot = STAILQ_FIRST(&window->slots)) && (slot->rows.data || slot->is_closed);) {
        struct buffer rows = slot->rows;
        slot->rows = (struct buffer){0};
        bool is_closed = slot->is_closed;
        if (is_closed)
            STAILQ_REMOVE_HEAD(&window->slots, link);
        window->is_emitting = true;
        pthread_mutex_unlock(&window->lock);
        emit_rows(window, slot, &rows);
        if (is_closed) {
            window->held_bytes -= sizeof *slot + slot->path_size;
            free(slot);
        }
        pthread_mutex_lock(&window->lock);
        window->is_emitting = false;
    }
}

static bool add(struct window *window, struct slot *slot, struct bytes rows, bool closes)
{
    pthread_mutex_lock(&window->lock);
    size_t capacity_before = slot->rows.capacity;
    buffer_add(&slot->rows, rows);
    window->held_bytes += slot->rows.capacity - capacity_before;
    bool added = !slot->rows.failed;
    slot->is_closed = closes;
    if (!window->is_emitting)
        emit_ready(window);
    pthread_mutex_unlock(&window->lock);
    return added;
}

bool window_add(struct window *window, struct slot *slot, struct bytes rows)
{
    return add(window, slot, rows, false);
}

bool window_close(struct window *window, struct slot *slot, struct bytes rows)
{
    return add(window, slot, rows, true);
}

bool window_is_full(struct window *window, const struct slot *slot)
{
    if (window->held_bytes < WINDOW_BYTES)
        return false;
    pthread_mutex_lock(&window->lock);
    /* The first slot is what the others wait for, so it pauses only for the rows' reader. */
    bool must_go_on = slot && slot == STAILQ_FIRST(&window->slots) && !window->is_emitting;
    pthread_mutex_unlock(&window->lock);
    return !must_go_on;
}
