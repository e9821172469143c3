/* The sink of --show, which keeps the first few events. Runs on the thread that holds the list. */
#include "server/result/sinks/examples.h"

#include <stdlib.h>

#include "proto/base/array.h"
#include "server/expression/raw_lines.h"
#include "server/result/sinks/sink.h"

/* With its place in a list that doubles. The allocator has four sizes of block for each power of two. */
static uint64_t weight_of(const struct example *example)
{
    const struct origin *origin = &example->origin;
    uint64_t text = example->text.size + 1, step = UINT64_C(1) << (61 - __builtin_clzll(text | 64));
    return 2 * sizeof *example + text + -text % step + origin->path.size + origin->member.size +
           origin->server.size;
}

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
    reservation_release(&examples->memory);
    *examples = (struct examples){.limit = examples->limit};
}

static bool comes_before(const struct example *a, const struct example *b)
{
    int order = origin_compare(&a->origin, &b->origin);
    return (order ? order : position_compare(a->position, b->position)) < 0;
}

static void fail(struct examples *examples)
{
    examples_fini(examples);
    examples->failed = true;
}

/* Where it would go, or the limit if enough come before it. */
static size_t place_for(const struct examples *examples, const struct example *example)
{
    size_t index = examples->count;
    while (index > 0 && comes_before(example, &examples->items[index - 1]))
        index--;
    return examples->failed ? examples->limit : index;
}

static void release(struct examples *examples, uint64_t weight)
{
    uint64_t held = examples->memory.bytes;
    (void)reservation_resize(&examples->memory, held > weight ? held - weight : 0);
}

/* Takes over an example whose weight is reserved. */
static void insert(struct examples *examples, size_t index, struct example example)
{
    struct example *items = examples->items;
    memmove(items + index + 1, items + index, (examples->count++ - index) * sizeof *items);
    items[index] = example;
    if (examples->count <= examples->limit)
        return;
    uint64_t weight = weight_of(&items[--examples->count]);
    example_fini(&items[examples->count]);
    release(examples, weight);
}

void examples_add(struct examples *examples, const struct example *example)
{
    size_t index = place_for(examples, example);
    if (index >= examples->limit)
        return;
    struct example wanted = *example, copy = {.position = example->position};
    wanted.text = bytes_first(example->text, EXAMPLE_MAX_TEXT_BYTES);
    copy.is_cut = example->is_cut || wanted.text.size < example->text.size;
    if (reservation_add(&examples->memory, weight_of(&wanted)) &&
        ARRAY_RESERVE(examples->items, examples->capacity, examples->count + 1) &&
        (copy.text = string_copy(wanted.text)).data && origin_copy(&copy.origin, &example->origin)) {
        insert(examples, index, copy);
        return;
    }
    example_fini(&copy);
    fail(examples);
}

/* Takes over an example of `other`, with its part of the reservation. */
static void move(struct examples *examples, struct examples *other, struct example example,
                 const struct origin *origin)
{
    uint64_t weight = weight_of(&example);
    struct example named = example;
    if (origin)
        named.origin = *origin;
    size_t index = place_for(examples, &named);
    if (index >= examples->limit) {
        example_fini(&example);
        return;
    }
    release(other, weight);
    if (reservation_add(&examples->memory, weight_of(&named)) &&
        ARRAY_RESERVE(examples->items, examples->capacity, examples->count + 1) &&
        (!origin || origin_copy(&example.origin, origin))) {
        insert(examples, index, example);
        return;
    }
    example_fini(&example);
    fail(examples);
}

static void *create(const struct schema *schema, struct quota *quota)
{
    (void)quota;
    struct examples *examples = calloc(1, sizeof *examples);
    if (examples)
        examples->limit = schema->example_limit;
    return examples;
}

static void clear(void *state)
{
    examples_fini(state);
}

static void destroy(void *state)
{
    examples_fini(state);
    free(state);
}

static bool check(const void *state, struct outcome *outcome)
{
    const struct examples *examples = state;
    if (examples->failed)
        outcome_set_shortage(outcome,
                             "the events of --show need more memory than is left; raise --max-memory");
    return !examples->failed;
}

static bool merge(void *state, void *other_state, const struct origin *origin)
{
    struct examples *examples = state, *other = other_state;
    if (other->failed)
        fail(examples);
    for (size_t i = 0; i < other->count; i++)
        move(examples, other, other->items[i], origin);
    other->count = 0;
    examples_fini(other);
    return !examples->failed;
}

static void encode(const void *state, struct buffer *out)
{
    const struct examples *examples = state;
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

static void decode(void *state, struct wire *wire)
{
    struct examples *examples = state;
    for (uint64_t left = wire_take_at_most(wire, examples->limit); left > 0 && !wire->failed; left--) {
        struct example example = {.origin = origin_decode(wire)};
        example.position = position_decode(wire);
        example.text = wire_take_bytes(wire, EXAMPLE_MAX_TEXT_BYTES);
        example.is_cut = wire_take_at_most(wire, 1);
        if (!wire->failed)
            examples_add(examples, &example);
    }
}

static void set_server(void *state, const struct schema *schema, struct bytes server, size_t place)
{
    (void)schema;
    struct examples *examples = state;
    for (size_t i = 0; i < examples->count; i++)
        examples->failed |= !origin_set_server(&examples->items[i].origin, server, place);
}

static struct position *position(void *state, size_t index)
{
    struct examples *examples = state;
    return index < examples->count ? &examples->items[index].position : NULL;
}

static bool is_wanted(const struct query *query)
{
    return query->events.show > 0;
}

/* With patterns, only an event that matches one is an example. */
static void add(const struct sink_run *run, struct batch *batch)
{
    struct examples *examples = run->state;
    FOR_EACH_EVENT (place, &batch->selection) {
        const struct event *event = batch_event(batch, place);
        bool is_early =
            examples->count < examples->limit ||
            (examples->count > 0 && event->offset < examples->items[examples->count - 1].position.offset);
        if (is_early && (!batch->tree->patterns || batch->hits.events[place].count > 0))
            examples_add(examples, &(struct example){.position = position_at(event->offset, event->line),
                                                     .text = event_text(event)});
    }
}

static const struct state_type examples_state = {PART_NOTES, create, destroy, clear,      check,
                                                 merge,      encode, decode,  set_server, position};
const struct sink examples_sink = {is_wanted, &examples_state, .add = add};
