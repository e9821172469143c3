/* Keeps a few texts of a group. Runs on the thread that holds the group. */
#include "server/result/groups/text_cells.h"

#include "server/result/groups/key.h"

/* Texts of nearly one size take the same room, so most can replace another where it lies. */
static size_t room_for(struct bytes text)
{
    return (text.size | 15) + 1;
}

static void free_text(struct bytes text, struct group_memory *memory)
{
    group_memory_free(memory, (void *)text.data, room_for(text));
}

/* It leaves `kept`, whose `data` may be NULL, alone on failure. */
static bool replace_text(struct bytes *kept, struct bytes text, struct group_memory *memory)
{
    bool fits = kept->data && room_for(*kept) == room_for(text);
    uint8_t *room = fits ? (uint8_t *)kept->data : group_memory_allocate(memory, room_for(text));
    if (!room)
        return false;
    if (!fits)
        free_text(*kept, memory);
    short_copy(room, text);
    *kept = (struct bytes){room, text.size};
    return true;
}

/* ---- The first and the last ---- */

bool timed_text_add(struct timed_text *cell, struct timed_text added, int side, struct group_memory *memory)
{
    if (!added.text.data)
        return true;
    int order = added.time_ns != cell->time_ns ? (added.time_ns > cell->time_ns ? 1 : -1)
                                               : bytes_compare(added.text, cell->text);
    if (cell->text.data && (order == 0 || (order > 0) != (side > 0)))
        return true;
    cell->time_ns = added.time_ns;
    return replace_text(&cell->text, added.text, memory);
}

bool first_text_combine(void *cell, const void *other, struct group_memory *memory)
{
    return timed_text_add(cell, *(const struct timed_text *)other, -1, memory);
}

bool last_text_combine(void *cell, const void *other, struct group_memory *memory)
{
    return timed_text_add(cell, *(const struct timed_text *)other, 1, memory);
}

void timed_text_encode(const void *cell, struct buffer *out)
{
    const struct timed_text *kept = cell;
    wire_add_number(out, kept->text.data != NULL);
    if (!kept->text.data)
        return;
    wire_add_signed(out, kept->time_ns);
    wire_add_bytes(out, kept->text);
}

static bool decode_timed(struct timed_text *cell, struct wire *in, int side, struct group_memory *memory)
{
    if (wire_take_at_most(in, 1) == 0)
        return !in->failed;
    struct timed_text added = {.time_ns = wire_take_signed(in)};
    added.text = wire_take_bytes(in, KEY_MAX_PART_BYTES);
    return !in->failed && timed_text_add(cell, added, side, memory);
}

bool first_text_decode(void *cell, struct wire *in, struct group_memory *memory)
{
    return decode_timed(cell, in, -1, memory);
}

bool last_text_decode(void *cell, struct wire *in, struct group_memory *memory)
{
    return decode_timed(cell, in, 1, memory);
}

void timed_text_fini(void *cell, struct group_memory *memory)
{
    struct timed_text *kept = cell;
    free_text(kept->text, memory);
    *kept = (struct timed_text){0};
}

/* ---- The least ---- */

static bool grow(struct least_texts *cell, struct group_memory *memory)
{
    uint32_t capacity = cell->capacity < LEAST_TEXTS_MAX / 2 ? 2 * cell->capacity + 1 : LEAST_TEXTS_MAX;
    struct bytes *items = group_memory_allocate(memory, capacity * sizeof *items);
    if (!items)
        return false;
    if (cell->count > 0)
        memcpy(items, cell->items, cell->count * sizeof *items);
    group_memory_free(memory, cell->items, cell->capacity * sizeof *items);
    *cell = (struct least_texts){items, cell->count, capacity};
    return true;
}

bool least_texts_add(struct least_texts *cell, struct bytes text, struct group_memory *memory)
{
    bool is_full = cell->count == LEAST_TEXTS_MAX;
    if (is_full && bytes_compare(text, cell->items[cell->count - 1]) >= 0)
        return true;
    size_t low = 0;
    for (size_t high = cell->count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = bytes_compare(text, cell->items[middle]);
        if (order == 0)
            return true;
        if (order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct bytes added = is_full ? cell->items[cell->count - 1] : (struct bytes){0};
    if ((!is_full && cell->count == cell->capacity && !grow(cell, memory)) ||
        !replace_text(&added, text, memory))
        return false;
    cell->count += !is_full;
    memmove(cell->items + low + 1, cell->items + low, (cell->count - 1 - low) * sizeof added);
    cell->items[low] = added;
    return true;
}

bool least_texts_combine(void *cell, const void *other, struct group_memory *memory)
{
    const struct least_texts *more = other;
    for (size_t i = 0; i < more->count; i++) {
        if (!least_texts_add(cell, more->items[i], memory))
            return false;
    }
    return true;
}

void least_texts_encode(const void *cell, struct buffer *out)
{
    const struct least_texts *kept = cell;
    wire_add_number(out, kept->count);
    for (size_t i = 0; i < kept->count; i++)
        wire_add_bytes(out, kept->items[i]);
}

bool least_texts_decode(void *cell, struct wire *in, struct group_memory *memory)
{
    for (uint64_t left = wire_take_at_most(in, LEAST_TEXTS_MAX); left > 0; left--) {
        struct bytes text = wire_take_bytes(in, KEY_MAX_PART_BYTES);
        if (in->failed || !least_texts_add(cell, text, memory))
            return false;
    }
    return !in->failed;
}

void least_texts_fini(void *cell, struct group_memory *memory)
{
    struct least_texts *kept = cell;
    for (size_t i = 0; i < kept->count; i++)
        free_text(kept->items[i], memory);
    group_memory_free(memory, kept->items, kept->capacity * sizeof *kept->items);
    *kept = (struct least_texts){0};
}
