/* Packs and unpacks examples. Runs on any thread. */
#include "server/result/sinks/example.h"

#include "server/layouts/scan/level.h"

enum {
    IS_CUT = 1,
    IS_REST = 2
};

struct example_rules example_rules_of(const struct query *query)
{
    const struct example_options *options = &query->events.examples;
    if (query->events.pass == PASS_FIRST)
        return (struct example_rules){0};
    uint64_t limit = options->show | options->first | options->last;
    return (struct example_rules){
        .limit = limit ? limit : options->tails,
        .order = options->first  ? ORDER_EARLIEST
                 : options->last ? ORDER_LATEST
                                 : ORDER_OF_FILES,
        .is_streamed = options->is_streamed,
        .cuts_text = options->show && options->show != QUERY_SHOW_ALL,
        .has_times = options->tails || query_orders_events(query),
        .has_levels = options->has_levels,
        .context = options->context,
        .columns = options->columns,
    };
}

/* Returns its end. */
static uint8_t *put_text(uint8_t *to, struct bytes text, unsigned flags)
{
    to = wire_put_number(to, text.size);
    if (text.size > 0)
        to = mempcpy(to, text.data, text.size);
    *to = (uint8_t)flags;
    return to + 1;
}

void example_add_core(struct buffer *out, const struct example_rules *rules, const struct example *example)
{
    struct bytes text = bytes_first(example->text, rules->cuts_text ? EXAMPLE_MAX_TEXT_BYTES : SIZE_MAX);
    uint8_t *room = buffer_reserve(out, WIRE_MAX_NUMBER_BYTES + text.size + 1);
    if (!room)
        return;
    unsigned flags =
        (example->is_cut || text.size < example->text.size ? IS_CUT : 0) | (example->is_rest ? IS_REST : 0);
    buffer_commit(out, (size_t)(put_text(room, text, flags) - room));
    if (rules->has_times)
        wire_add_signed(out, example->time_ns);
    if (rules->has_levels)
        wire_add_number(out, example->level < 0 ? 0 : (uint64_t)example->level + 1);
    if (rules->columns.count > 0)
        wire_add_bytes(out, example->fields);
}

void example_add_neighbours(struct buffer *out, struct bytes before, struct bytes after)
{
    wire_add_bytes(out, before);
    wire_add_bytes(out, after);
}

void example_add_body(struct buffer *out, const struct example_rules *rules, const struct example *example)
{
    example_add_core(out, rules, example);
    if (rules->context > 0)
        example_add_neighbours(out, example->before, example->after);
}

void example_take_body(struct wire *wire, const struct example_rules *rules, struct example *example)
{
    example->text = wire_take_bytes(wire, rules->cuts_text ? EXAMPLE_MAX_TEXT_BYTES : SIZE_MAX);
    uint64_t flags = wire_take_at_most(wire, IS_CUT | IS_REST);
    example->is_cut = flags & IS_CUT;
    example->is_rest = flags & IS_REST;
    example->time_ns = rules->has_times ? wire_take_signed(wire) : TIME_NONE;
    example->level = rules->has_levels ? (int)wire_take_at_most(wire, LEVEL_FATAL + 1) - 1 : -1;
    example->fields = rules->columns.count > 0 ? wire_take_bytes(wire, SIZE_MAX) : (struct bytes){0};
    example->before = rules->context > 0 ? wire_take_bytes(wire, SIZE_MAX) : (struct bytes){0};
    example->after = rules->context > 0 ? wire_take_bytes(wire, SIZE_MAX) : (struct bytes){0};
}

void example_encode(struct buffer *out, const struct example_rules *rules, const struct example *example)
{
    origin_encode(&example->origin, out);
    position_encode(example->position, out);
    example_add_body(out, rules, example);
}

struct example example_decode(struct wire *wire, const struct example_rules *rules)
{
    struct example example = {.origin = origin_decode(wire)};
    example.position = position_decode(wire);
    example_take_body(wire, rules, &example);
    return example;
}

void example_add_field(struct buffer *fields, struct bytes value)
{
    wire_add_number(fields, value.data != NULL);
    if (value.data)
        wire_add_bytes(fields, value);
}

struct bytes example_take_field(struct bytes *fields)
{
    struct wire wire = {.rest = *fields};
    struct bytes value = wire_take_number(&wire) ? wire_take_bytes(&wire, SIZE_MAX) : (struct bytes){0};
    *fields = wire.rest;
    return wire.failed ? (struct bytes){0} : value;
}

void neighbour_add(struct buffer *list, struct position example, struct neighbour neighbour)
{
    wire_add_signed(list, (int64_t)(neighbour.position.offset - example.offset));
    wire_add_signed(list, (int64_t)(neighbour.position.line - example.line));
    wire_add_bytes(list, neighbour.text);
}

bool neighbour_take(struct bytes *list, struct position example, struct neighbour *neighbour)
{
    struct wire wire = {.rest = *list};
    uint64_t offset = example.offset + (uint64_t)wire_take_signed(&wire);
    uint64_t line = example.line + (uint64_t)wire_take_signed(&wire);
    *neighbour =
        (struct neighbour){position_at(offset, example.line ? line : 0), wire_take_bytes(&wire, SIZE_MAX)};
    *list = wire.rest;
    return !wire.failed;
}

size_t neighbour_count(struct bytes list)
{
    size_t count = 0;
    for (struct neighbour unused; neighbour_take(&list, (struct position){0}, &unused);)
        count++;
    return count;
}

void example_run_add_position(struct buffer *records, struct position position)
{
    uint8_t *room = buffer_reserve(records, 2 * WIRE_MAX_NUMBER_BYTES);
    if (room)
        buffer_commit(
            records, (size_t)(wire_put_number(wire_put_number(room, position.offset), position.line) - room));
}

void example_run_add_text(struct buffer *records, struct position position, struct bytes text)
{
    uint8_t *room = buffer_reserve(records, 3 * WIRE_MAX_NUMBER_BYTES + text.size + 1);
    if (room)
        buffer_commit(
            records, (size_t)(put_text(wire_put_number(wire_put_number(room, position.offset), position.line),
                                       text, 0) -
                              room));
}

bool example_run_take(struct example_run *run, const struct example_rules *rules, struct example *example)
{
    if (run->records.size == 0)
        return false;
    struct wire wire = {.rest = run->records};
    uint64_t offset = run->hole_bytes + wire_take_number(&wire);
    uint64_t line = run->lines_before + wire_take_number(&wire);
    example->origin = run->origin;
    example->position = position_at(offset, run->has_lines ? line : 0);
    example_take_body(&wire, rules, example);
    run->records = wire.rest;
    return !wire.failed;
}
