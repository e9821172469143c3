/* Keeps the first few events. Runs on the thread that holds the list. */
#include "proto/result/examples.h"

#include <stdlib.h>

#include "proto/base/string_list.h"

static void example_fini(struct example *example)
{
    origin_fini(&example->origin);
    free((void *)example->text.data);
}

void examples_fini(struct examples *examples)
{
    for (size_t i = 0; i < examples->count; i++)
        example_fini(&examples->items[i]);
    free(examples->items);
    *examples = (struct examples){.limit = examples->limit};
}

static bool comes_before(const struct example *a, const struct example *b)
{
    int order = origin_compare(&a->origin, &b->origin);
    return (order ? order : position_compare(a->position, b->position)) < 0;
}

static bool make_room(struct examples *examples)
{
    if (examples->count < examples->capacity)
        return true;
    size_t capacity = 2 * examples->capacity + 4;
    struct example *items = reallocarray(examples->items, capacity, sizeof *items);
    if (!items)
        return false;
    examples->items = items;
    examples->capacity = capacity;
    return true;
}

static bool copy_example(struct example *copy, const struct example *example)
{
    struct bytes text = string_copy(bytes_first(example->text, EXAMPLE_MAX_TEXT_BYTES));
    *copy = (struct example){.position = example->position,
                             .text = text,
                             .is_cut = example->is_cut || text.size < example->text.size};
    if (text.data && origin_copy(&copy->origin, &example->origin))
        return true;
    free((void *)text.data);
    return false;
}

void examples_add(struct examples *examples, const struct example *example)
{
    size_t index = examples->count;
    while (index > 0 && comes_before(example, &examples->items[index - 1]))
        index--;
    if (index >= examples->limit)
        return;
    struct example copy;
    if (!make_room(examples) || !copy_example(&copy, example)) {
        examples->failed = true;
        return;
    }
    struct example *items = examples->items;
    memmove(items + index + 1, items + index, (examples->count++ - index) * sizeof *items);
    items[index] = copy;
    if (examples->count > examples->limit)
        example_fini(&items[--examples->count]);
}

void examples_add_row(struct examples *total, const struct examples *row, const struct origin *origin)
{
    total->failed |= row->failed;
    for (size_t i = 0; i < row->count; i++) {
        struct example example = row->items[i];
        if (origin)
            example.origin = *origin;
        examples_add(total, &example);
    }
}

void examples_merge(struct examples *into, const struct examples *from)
{
    examples_add_row(into, from, NULL);
}

void examples_encode(const struct examples *examples, struct buffer *out)
{
    out->failed |= examples->failed;
    wire_add_number(out, examples->count);
    for (size_t i = 0; i < examples->count; i++) {
        const struct example *example = &examples->items[i];
        origin_encode(&example->origin, out);
        position_encode(example->position, out);
        wire_add_bytes(out, example->text);
        wire_add_number(out, example->is_cut);
    }
}

void examples_decode(struct examples *examples, struct wire *wire)
{
    for (uint64_t left = wire_take_at_most(wire, examples->limit); left > 0 && !wire->failed; left--) {
        struct example example = {.origin = origin_decode(wire)};
        example.position = position_decode(wire);
        example.text = wire_take_bytes(wire, EXAMPLE_MAX_TEXT_BYTES);
        example.is_cut = wire_take_at_most(wire, 1);
        if (!wire->failed)
            examples_add(examples, &example);
    }
}
