/* Merges, encodes and decodes an aggregate, part by part. Runs on the thread that holds it. */
#include "server/result/aggregate.h"

#include <errno.h>
#include <stdlib.h>

#include "server/result/extents.h"
#include "server/result/groups/counts.h"
#include "server/result/groups/group_sum.h"
#include "server/result/sinks/sink.h"

struct aggregate {
    const struct schema *schema;
    struct counts counts;
    struct group_memory memory; /* of the counts */
    struct condition_checks condition_checks;
    struct row_reading reading;

    /* The notes. */
    struct warnings warnings;
    struct field_checks field_checks;
    struct extents extents;

    size_t state_count;
    struct held_state {
        const struct state_type *type;
        void *data;
    } states[SINK_COUNT];
};

#define FOR_EACH_STATE(state, aggregate)                                                                     \
    for (const struct held_state *(state) = (aggregate)->states;                                             \
         (state) < (aggregate)->states + (aggregate)->state_count; (state)++)

struct aggregate *aggregate_new(const struct schema *schema, struct quota *quota)
{
    struct aggregate *aggregate = malloc(sizeof *aggregate);
    if (aggregate)
        *aggregate = (struct aggregate){.schema = schema};
    for (size_t i = 0; aggregate && schema->sinks >> i; i++) {
        if (!(schema->sinks >> i & 1))
            continue;
        void *data = sinks[i]->state->create(schema, quota);
        if (!data) {
            aggregate_free(aggregate);
            return NULL;
        }
        aggregate->states[aggregate->state_count++] = (struct held_state){sinks[i]->state, data};
    }
    return aggregate;
}

void *aggregate_state(const struct aggregate *aggregate, const struct state_type *type)
{
    FOR_EACH_STATE (state, aggregate) {
        if (state->type == type)
            return state->data;
    }
    return NULL;
}

static bool notes_failed(const struct aggregate *aggregate)
{
    return aggregate->warnings.failed || aggregate->field_checks.failed || aggregate->extents.failed;
}

static bool has_notes(const struct aggregate *aggregate)
{
    return aggregate->warnings.count || aggregate->field_checks.count || aggregate->extents.count ||
           notes_failed(aggregate);
}

void aggregate_clear(struct aggregate *aggregate)
{
    counts_clear(&aggregate->counts, &aggregate->memory);
    aggregate->memory.failure = GROUPS_OK;
    FOR_EACH_STATE (state, aggregate)
        state->type->clear(state->data);
    condition_checks_clear(&aggregate->condition_checks);
    aggregate->reading = (struct row_reading){0};
    if (!has_notes(aggregate))
        return;
    warnings_fini(&aggregate->warnings);
    field_checks_fini(&aggregate->field_checks);
    extents_fini(&aggregate->extents);
}

void aggregate_free(struct aggregate *aggregate)
{
    if (!aggregate)
        return;
    aggregate_clear(aggregate);
    counts_fini(&aggregate->counts, &aggregate->memory);
    FOR_EACH_STATE (state, aggregate)
        state->type->destroy(state->data);
    free(aggregate);
}

bool aggregate_check(const struct aggregate *aggregate, struct outcome *outcome)
{
    FOR_EACH_STATE (state, aggregate) {
        if (!state->type->check(state->data, outcome))
            return false;
    }
    bool failed = aggregate->memory.failure || notes_failed(aggregate);
    if (failed)
        outcome_set_errno(outcome, ENOMEM);
    return !failed;
}

void aggregate_add_count(struct aggregate *aggregate, size_t measure, uint64_t count)
{
    (void)counts_add(&aggregate->counts, measure, count, &aggregate->memory);
}

uint64_t aggregate_count(const struct aggregate *aggregate, size_t measure)
{
    return counts_get(&aggregate->counts, measure);
}

struct groups *aggregate_groups(const struct aggregate *aggregate)
{
    return aggregate_state(aggregate, &groups_state);
}

struct warnings *aggregate_warnings(struct aggregate *aggregate)
{
    return &aggregate->warnings;
}

struct examples *aggregate_examples(const struct aggregate *aggregate)
{
    return aggregate_state(aggregate, &examples_state);
}

struct field_checks *aggregate_field_checks(struct aggregate *aggregate)
{
    return &aggregate->field_checks;
}

struct condition_checks *aggregate_condition_checks(struct aggregate *aggregate)
{
    return &aggregate->condition_checks;
}

struct row_reading *aggregate_reading(struct aggregate *aggregate)
{
    return &aggregate->reading;
}

typedef void position_callback(struct position *position, const void *context);

static void for_each_position(struct aggregate *aggregate, position_callback *on_position,
                              const void *context)
{
    for (size_t i = 0; i < aggregate->warnings.count; i++)
        on_position(&aggregate->warnings.items[i].first, context);
    FOR_EACH_STATE (state, aggregate) {
        struct position *position;
        for (size_t i = 0; state->type->position && (position = state->type->position(state->data, i)); i++)
            on_position(position, context);
    }
}

static void renumber(struct position *position, const void *context)
{
    const struct extent *moved = context;
    if (position->line && position->offset >= moved->start && position->offset < moved->end)
        position->line += moved->newlines;
}

static void on_join(void *aggregate, struct extent later, uint64_t newlines)
{
    for_each_position(aggregate, renumber, &(struct extent){later.start, later.end, newlines});
}

void aggregate_add_extent(struct aggregate *aggregate, uint64_t start, uint64_t end, uint64_t newlines)
{
    extents_add(&aggregate->extents, (struct extent){start, end, newlines}, on_join, aggregate);
}

bool aggregate_absorb_groups(struct aggregate *aggregate, struct aggregate *other)
{
    struct groups *groups = aggregate_groups(aggregate);
    return !groups || groups_absorb(groups, aggregate_groups(other));
}

/* `origin` is NULL unless `other` is a finished row. */
static void add_notes(struct aggregate *aggregate, struct aggregate *other, const struct origin *origin)
{
    warnings_add_row(&aggregate->warnings, &other->warnings, origin);
    field_checks_merge(&aggregate->field_checks, &other->field_checks);
    aggregate->extents.failed |= other->extents.failed;
    for (size_t i = 0; !origin && i < other->extents.count; i++)
        extents_add(&aggregate->extents, other->extents.items[i], on_join, aggregate);
}

static bool absorb(struct aggregate *aggregate, struct aggregate *other, const struct origin *origin)
{
    bool has_all = true;
    FOR_EACH_STATE (state, aggregate)
        has_all &= state->type->merge(state->data, aggregate_state(other, state->type), origin);
    (void)counts_merge(&aggregate->counts, &other->counts, &aggregate->memory);
    group_memory_fail(&aggregate->memory, other->memory.failure);
    condition_checks_merge(&aggregate->condition_checks, &other->condition_checks);
    if (!origin && other->reading.has_events) {
        other->reading.events += aggregate->reading.events;
        other->reading.chosen_events += aggregate->reading.chosen_events;
        aggregate->reading = other->reading;
    }
    if (has_notes(other))
        add_notes(aggregate, other, origin);
    aggregate_clear(other);
    return has_all && !aggregate->memory.failure && !notes_failed(aggregate);
}

bool aggregate_absorb(struct aggregate *aggregate, struct aggregate *other)
{
    return absorb(aggregate, other, NULL);
}

static void settle_line(struct position *position, const void *extents)
{
    if (!extents_reach(extents, *position))
        position->line = 0;
}

void aggregate_settle_lines(struct aggregate *row)
{
    for_each_position(row, settle_line, &row->extents);
}

static void shift(struct position *position, const void *distance)
{
    position->offset += position->is_known ? *(const uint64_t *)distance : 0;
}

/* The hole has no lines, so its extent can go after the text's, where it covers the positions that move
 * there. */
void aggregate_put_after_hole(struct aggregate *row, struct byte_range text)
{
    aggregate_settle_lines(row);
    aggregate_add_extent(row, byte_range_size(text), text.to, 0);
    for_each_position(row, shift, &text.from);
}

bool aggregate_absorb_row(struct aggregate *total, struct aggregate *row, const struct origin *origin)
{
    aggregate_settle_lines(row);
    return absorb(total, row, origin);
}

void aggregate_set_server(struct aggregate *total, struct bytes server, size_t place)
{
    for (size_t i = 0; i < total->warnings.count; i++) {
        struct warning *warning = &total->warnings.items[i];
        /* The daemon as a whole is a row, whose path is its address. */
        if (warning->is_general && !warning->origin.path.data) {
            total->warnings.failed |= !origin_copy(&warning->origin, &(struct origin){.path = server});
            warning->row_count = 1;
        }
        total->warnings.failed |= !origin_set_server(&warning->origin, server, place);
    }
    FOR_EACH_STATE (state, total)
        state->type->set_server(state->data, total->schema, server, place);
}

static bool set_to_counts(struct values *values, const struct aggregate *aggregate)
{
    const struct counts *counts = &aggregate->counts;
    values_clear(values);
    for (size_t i = 0; i < counts->capacity; i++) {
        const struct counts_slot *slot = &counts->slots[i];
        if (slot->count && !values_add(values, slot->measure, value_of_count(slot->count)))
            return false;
    }
    values_sort(values);
    return true;
}

bool aggregate_values(const struct aggregate *aggregate, struct values *values)
{
    const struct schema *schema = aggregate->schema;
    const struct groups *groups = aggregate_groups(aggregate);
    if (!groups)
        return set_to_counts(values, aggregate);
    struct groups_cursor cursor = {0};
    const struct group *group = schema->shape->overlaps ? groups_total(groups) : groups_next(groups, &cursor);
    if (group && (schema->shape->overlaps || groups_count(groups) == 1))
        return values_set_to_total(values, schema, group);
    struct group_sum sum;
    for (group_sum_init(&sum, schema->shape); group; group = groups_next(groups, &cursor))
        group_sum_add(&sum, group);
    bool good = group_sum_finish(&sum) && values_set_to_total(values, schema, sum.total);
    group_sum_fini(&sum);
    return good;
}

/* The extents come last, since they renumber the positions that are there. */
static void encode_notes(const struct aggregate *aggregate, struct buffer *out)
{
    warnings_encode(&aggregate->warnings, out);
    const void *examples = aggregate_examples(aggregate);
    if (examples)
        examples_state.encode(examples, out);
    else
        wire_add_number(out, 0);
    field_checks_encode(&aggregate->field_checks, out);
    out->failed |= aggregate->extents.failed;
    wire_add_number(out, aggregate->extents.count);
    for (size_t i = 0; i < aggregate->extents.count; i++) {
        const struct extent *extent = &aggregate->extents.items[i];
        wire_add_number(out, extent->start);
        wire_add_number(out, extent->end);
        wire_add_number(out, extent->newlines);
    }
}

static void decode_notes(struct aggregate *aggregate, struct wire *wire)
{
    warnings_decode(&aggregate->warnings, wire);
    void *examples = aggregate_examples(aggregate);
    if (examples)
        examples_state.decode(examples, wire);
    else
        (void)wire_take_at_most(wire, 0);
    field_checks_decode(&aggregate->field_checks, wire);
    for (uint64_t left = wire_take_number(wire), end = 0; left > 0 && !wire->failed; left--) {
        uint64_t start = wire_take_number(wire);
        wire->failed |= start < end;
        end = wire_take_at_most(wire, INT64_MAX);
        wire->failed |= end <= start;
        aggregate_add_extent(aggregate, start, end, wire_take_at_most(wire, end - start));
    }
}

static void encode_reading(const struct row_reading *reading, struct buffer *out)
{
    wire_add_number(out, reading->has_no_levels);
    wire_add_bytes(out, bytes_of(reading->free_text));
    wire_add_number(out, reading->events);
    wire_add_number(out, reading->chosen_events);
}

static void decode_reading(struct row_reading *reading, struct wire *wire)
{
    *reading = (struct row_reading){.has_events = true, .has_no_levels = wire_take_at_most(wire, 1)};
    struct bytes name = wire_take_bytes(wire, sizeof reading->free_text - 1);
    if (name.size > 0)
        memcpy(reading->free_text, name.data, name.size);
    reading->events = wire_take_at_most(wire, INT64_MAX);
    reading->chosen_events = wire_take_at_most(wire, INT64_MAX);
}

static unsigned parts_of_states(const struct aggregate *aggregate)
{
    unsigned parts = 0;
    FOR_EACH_STATE (state, aggregate)
        parts |= state->type->part;
    return parts;
}

void aggregate_encode(const struct aggregate *aggregate, struct buffer *out)
{
    unsigned parts = (aggregate->counts.used ? PART_COUNTS : 0) | (has_notes(aggregate) ? PART_NOTES : 0) |
                     parts_of_states(aggregate) | (aggregate->condition_checks.count ? PART_CONDITIONS : 0) |
                     (aggregate->reading.has_events ? PART_READING : 0);
    out->failed |= aggregate->memory.failure != GROUPS_OK;
    if (parts)
        wire_add_number(out, parts);
    if (parts & PART_COUNTS)
        counts_encode(&aggregate->counts, out);
    if (parts & PART_NOTES)
        encode_notes(aggregate, out);
    if (parts & PART_CONDITIONS)
        condition_checks_encode(&aggregate->condition_checks, out);
    if (parts & PART_READING)
        encode_reading(&aggregate->reading, out);
    FOR_EACH_STATE (state, aggregate) {
        if (state->type->part != PART_NOTES)
            state->type->encode(state->data, out);
    }
}

void aggregate_encode_notes(const struct aggregate *aggregate, struct buffer *out)
{
    if (!has_notes(aggregate))
        return;
    wire_add_number(out, PART_NOTES);
    encode_notes(aggregate, out);
}

void aggregate_encode_nothing(struct buffer *out)
{
    wire_add_number(out, 0);
}

bool aggregate_decode(struct aggregate *aggregate, struct bytes encoded)
{
    struct wire wire = {.rest = encoded};
    uint64_t parts = encoded.size ? wire_take_number(&wire) : 0;
    uint64_t own_parts = parts_of_states(aggregate) | (aggregate_groups(aggregate) ? 0 : PART_COUNTS);
    if (parts & ~(own_parts | PART_NOTES | PART_CONDITIONS | PART_READING))
        return false;
    if (parts & PART_COUNTS)
        counts_decode(&aggregate->counts, aggregate->schema->measure_count, &wire, &aggregate->memory);
    if (parts & PART_NOTES)
        decode_notes(aggregate, &wire);
    if (parts & PART_CONDITIONS)
        condition_checks_decode(&aggregate->condition_checks, &wire);
    if (parts & PART_READING)
        decode_reading(&aggregate->reading, &wire);
    FOR_EACH_STATE (state, aggregate) {
        if (state->type->part != PART_NOTES && parts & state->type->part)
            state->type->decode(state->data, &wire);
    }
    return !wire.failed && wire.rest.size == 0;
}
