/* Headers. One thread fills one, and any may then read it. */
#include "server/layouts/scan/header.h"

#include <stdlib.h>

#include "proto/base/utf8.h"

void header_fini(struct header *header)
{
    free(header->names);
    free(header->picks);
    reservation_release(&header->memory);
    text_arena_fini(&header->text);
    *header = (struct header){0};
}

void header_start(struct header *header, struct bytes line)
{
    header_fini(header);
    header->line = text_arena_copy(&header->text, line);
}

void header_add(struct header *header, struct bytes name)
{
    if (header->count == header->capacity) {
        size_t capacity = header->capacity * 2 + 32;
        struct bytes *names =
            reservation_resize(&header->memory, capacity * (sizeof *names + sizeof *header->picks))
                ? reallocarray(header->names, capacity, sizeof *names)
                : NULL;
        if (!names) {
            header->text.failed = true;
            return;
        }
        header->names = names;
        header->capacity = capacity;
    }
    header->names[header->count++] = text_arena_copy(&header->text, without_blanks(name));
}

bool header_failed(const struct header *header)
{
    return header->text.failed;
}

/* The capitals of Latin-1, Greek and Cyrillic lie a fixed distance before their small letters. */
static unsigned take_small_letter(struct bytes *rest)
{
    uint8_t lead = rest->data[0];
    if (lead < 0x80)
        return ascii_lower(take_first(rest, 1).data[0]);
    uint32_t code = utf8_take(rest);
    if (code == UTF8_INVALID)
        return (unsigned)lead << 24;
    if ((code >= 0xc0 && code <= 0xde) || (code >= 0x391 && code <= 0x3ab) ||
        (code >= 0x410 && code <= 0x42f))
        return code + 0x20;
    return code >= 0x400 && code <= 0x40f ? code + 0x50 : code;
}

static bool same_name(struct bytes a, struct bytes b)
{
    if (a.size != b.size)
        return false;
    while (a.size > 0 && b.size > 0)
        if (take_small_letter(&a) != take_small_letter(&b))
            return false;
    return a.size == b.size;
}

size_t header_find(const struct header *header, struct bytes name)
{
    size_t column = 0;
    name = without_blanks(name);
    while (column < header->count && !same_name(header->names[column], name))
        column++;
    return column;
}

bool header_declares(const struct header *header, const struct layout_field *field)
{
    return field->kind == LAYOUT_FIELD_KEY
               ? header_find(header, field->name) < header->count
               : field->kind == LAYOUT_FIELD_COLUMN && field->index < header->width;
}

static void add_pick(struct header *header, size_t *count, uint64_t column, struct key_target target)
{
    size_t at = (*count)++;
    for (; at > 0 && header->picks[at - 1].column > column; at--)
        header->picks[at] = header->picks[at - 1];
    header->picks[at] = (struct pick){column, target};
}

static void pick_field(struct header *header, size_t *count, const struct layout_field *field,
                       struct key_target target, bool by_number)
{
    /* A column that is named with a number, such as a year, is known by that name. */
    bool has_name = field->kind == LAYOUT_FIELD_KEY || (field->kind == LAYOUT_FIELD_COLUMN && by_number);
    size_t column = has_name ? header_find(header, field->name) : header->count;
    if (column < header->count)
        add_pick(header, count, column, target);
    else if (field->kind == LAYOUT_FIELD_COLUMN && by_number)
        add_pick(header, count, field->index, target);
}

/* Picks the columns that rules read, or that a wanted name reaches into. Of several entries that reach into
 * one column only the newest is picked, since its chain leads to the others. */
static void pick_inputs(struct header *header, size_t *count, const struct keys *keys)
{
    for (const struct key *key = keys->entries; key < keys->entries + keys->count; key++) {
        bool leads = key->target.reach && key->target.reach == keys_find(keys, key->name).reach;
        size_t column = key->target.slot || leads ? header_find(header, key->name) : header->count;
        if (column < header->count)
            add_pick(header, count, column, key->target);
    }
}

void header_bind(struct header *header, const struct layout_plan *plan, const struct keys *keys,
                 bool by_number)
{
    size_t count = 0;
    free(header->picks);
    header->picks = calloc(plan->field_count + keys->count + header->count + 2, sizeof *header->picks);
    header->text.failed |= !header->picks;
    if (!header->picks)
        return;
    if (keys->count > 0)
        pick_inputs(header, &count, keys);
    for (size_t i = 0; i < plan->field_count; i++)
        pick_field(header, &count, &plan->fields[i],
                   (struct key_target){.is_wanted = true, .field = (uint8_t)i}, by_number);
    if (plan->time_field.name.data)
        pick_field(header, &count, &plan->time_field,
                   (struct key_target){.is_wanted = true, .field = NO_FIELD, .role = ROLE_TIME}, by_number);
    for (size_t column = 0; column < header->count; column++) {
        struct key_target target = keys_find(keys, header->names[column]);
        if (target.role != ROLE_NONE)
            add_pick(header, &count, column,
                     (struct key_target){true, NO_FIELD, target.role, .rank = target.rank});
    }
    header->picks[count].column = UINT64_MAX;
}
