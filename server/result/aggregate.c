/* Merges, encodes and decodes an aggregate, part by part. Runs on the thread that holds it. */
#include "server/result/aggregate.h"

#include <errno.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/result/extents.h"
#include "server/result/groups/counts.h"
#include "server/result/groups/group_sum.h"

/* An encoding starts with the parts that it has. A part whose form changes takes a new bit. */
enum {
    PART_COUNTS = 1 << 0,
    PART_NOTES = 1 << 1,
    PART_GROUPS = 1 << 2,
    PART_CONDITIONS = 1 << 3,
    PART_READING = 1 << 4,
    ALL_PARTS = PART_COUNTS | PART_NOTES | PART_GROUPS | PART_CONDITIONS | PART_READING
};

/* An origin's order has the daemon's place above this many bits, which hold the file's. */
#define FILE_ORDER_BITS 44

struct aggregate {
    const struct schema *schema;
    struct quota *quota;
    struct counts counts;
    struct group_memory memory; /* of the counts */
    struct groups *groups;      /* NULL in version 1 */
    struct condition_checks condition_checks;
    struct row_reading reading;

    /* The notes. */
    struct warnings warnings;
    struct examples examples;
    struct field_checks field_checks;
    struct extents extents;
};

struct aggregate *aggregate_new(const struct schema *schema, struct quota *quota)
{
    struct aggregate *aggregate = malloc(sizeof *aggregate);
    if (!aggregate)
        return NULL;
    *aggregate = (struct aggregate){schema, quota, .examples.limit = schema->example_limit};
    if (!schema->shape || (aggregate->groups = groups_new(schema->shape, quota)))
        return aggregate;
    free(aggregate);
    return NULL;
}

static bool notes_failed(const struct aggregate *aggregate)
{
    return aggregate->warnings.failed || aggregate->examples.failed || aggregate->field_checks.failed ||
           aggregate->extents.failed;
}

static bool has_notes(const struct aggregate *aggregate)
{
    return aggregate->warnings.count || aggregate->examples.count || aggregate->field_checks.count ||
           aggregate->extents.count || notes_failed(aggregate);
}

void aggregate_clear(struct aggregate *aggregate)
{
    counts_clear(&aggregate->counts, &aggregate->memory);
    aggregate->memory.failure = GROUPS_OK;
    if (aggregate->groups)
        groups_clear(aggregate->groups);
    condition_checks_clear(&aggregate->condition_checks);
    aggregate->reading = (struct row_reading){0};
    if (!has_notes(aggregate))
        return;
    warnings_fini(&aggregate->warnings);
    examples_fini(&aggregate->examples);
    field_checks_fini(&aggregate->field_checks);
    extents_fini(&aggregate->extents);
}

void aggregate_free(struct aggregate *aggregate)
{
    if (!aggregate)
        return;
    aggregate_clear(aggregate);
    counts_fini(&aggregate->counts, &aggregate->memory);
    groups_free(aggregate->groups);
    free(aggregate);
}

bool aggregate_check(const struct aggregate *aggregate, struct outcome *outcome)
{
    enum groups_failure cause = aggregate->groups ? groups_failure(aggregate->groups) : GROUPS_OK;
    bool failed = cause != GROUPS_OK || aggregate->memory.failure || notes_failed(aggregate);
    if (cause == GROUPS_OVER_LIMIT)
        outcome_set(outcome, STATUS_LIMIT, "the groups need more than %s; raise --max-group-memory",
                    excerpt_of_size(aggregate->quota->limit_bytes).text);
    else if (cause == GROUPS_NO_MEMORY)
        outcome_set_shortage(outcome, "the groups need more memory than is left; raise --max-memory");
    else if (aggregate->examples.failed)
        outcome_set_shortage(outcome,
                             "the events of --show need more memory than is left; raise --max-memory");
    else if (failed)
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

struct groups *aggregate_groups(struct aggregate *aggregate)
{
    return aggregate->groups;
}

struct warnings *aggregate_warnings(struct aggregate *aggregate)
{
    return &aggregate->warnings;
}

struct examples *aggregate_examples(struct aggregate *aggregate)
{
    return &aggregate->examples;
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

/* The warnings' positions, then the examples', and then NULL. */
static struct position *position_number(struct aggregate *aggregate, size_t index)
{
    if (index < aggregate->warnings.count)
        return &aggregate->warnings.items[index].first;
    index -= aggregate->warnings.count;
    return index < aggregate->examples.count ? &aggregate->examples.items[index].position : NULL;
}

static void on_join(void *aggregate, struct extent later, uint64_t newlines)
{
    struct position *position;
    for (size_t i = 0; (position = position_number(aggregate, i)); i++) {
        if (position->line && position->offset >= later.start && position->offset < later.end)
            position->line += newlines;
    }
}

void aggregate_add_extent(struct aggregate *aggregate, uint64_t start, uint64_t end, uint64_t newlines)
{
    extents_add(&aggregate->extents, (struct extent){start, end, newlines}, on_join, aggregate);
}

bool aggregate_absorb_groups(struct aggregate *aggregate, struct aggregate *other)
{
    return !aggregate->groups || groups_absorb(aggregate->groups, other->groups);
}

/* `origin` is NULL unless `other` is a finished row. */
static void add_notes(struct aggregate *aggregate, struct aggregate *other, const struct origin *origin)
{
    warnings_add_row(&aggregate->warnings, &other->warnings, origin);
    examples_absorb(&aggregate->examples, &other->examples, origin);
    field_checks_merge(&aggregate->field_checks, &other->field_checks);
    aggregate->extents.failed |= other->extents.failed;
    for (size_t i = 0; !origin && i < other->extents.count; i++)
        extents_add(&aggregate->extents, other->extents.items[i], on_join, aggregate);
}

static bool absorb(struct aggregate *aggregate, struct aggregate *other, const struct origin *origin)
{
    bool has_all_groups = aggregate_absorb_groups(aggregate, other);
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
    return has_all_groups && !aggregate->memory.failure && !notes_failed(aggregate);
}

bool aggregate_absorb(struct aggregate *aggregate, struct aggregate *other)
{
    return absorb(aggregate, other, NULL);
}

void aggregate_settle_lines(struct aggregate *row)
{
    struct position *position;
    for (size_t i = 0; (position = position_number(row, i)); i++) {
        if (!extents_reach(&row->extents, *position))
            position->line = 0;
    }
}

bool aggregate_absorb_row(struct aggregate *total, struct aggregate *row, const struct origin *origin)
{
    aggregate_settle_lines(row);
    return absorb(total, row, origin);
}

static bool set_origin_server(struct origin *origin, struct bytes server, size_t place)
{
    struct origin named = *origin;
    named.server = server;
    named.order =
        (uint64_t)place << FILE_ORDER_BITS | (origin->order & ((UINT64_C(1) << FILE_ORDER_BITS) - 1));
    return origin_copy(origin, &named);
}

static bool copy_with_key_part(struct groups *into, const struct groups *from, size_t index,
                               struct bytes text)
{
    struct buffer key = {0};
    struct groups_cursor cursor = {0};
    bool good = true;
    for (const struct group *group; good && (group = groups_next(from, &cursor));) {
        struct bytes rest = group_key(from, group), part;
        buffer_truncate(&key, 0);
        for (size_t i = 0; key_take_part(&rest, &part); i++)
            key_add_part(&key, i == index ? text : part);
        struct group *target = key.failed ? NULL : groups_find(into, buffer_bytes(&key));
        good = target && groups_combine(into, target, group);
    }
    buffer_fini(&key);
    return good;
}

static void set_key_part(struct aggregate *aggregate, size_t index, struct bytes text)
{
    const struct group_shape *shape = aggregate->schema->shape;
    struct groups *old = aggregate->groups, *made = groups_new(shape, aggregate->quota);
    bool good = made && copy_with_key_part(made, old, index, text) &&
                (!groups_total(old) || (groups_find_total(made) &&
                                        groups_combine(made, groups_find_total(made), groups_total(old))));
    if (!good)
        group_memory_fail(&aggregate->memory, GROUPS_NO_MEMORY);
    if (!made)
        return;
    aggregate->groups = made;
    groups_free(old);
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
        total->warnings.failed |= !set_origin_server(&warning->origin, server, place);
    }
    for (size_t i = 0; i < total->examples.count; i++)
        total->examples.failed |= !set_origin_server(&total->examples.items[i].origin, server, place);
    for (size_t i = 0; i < total->schema->key_count; i++) {
        if (bytes_equal(total->schema->keys[i], bytes_of(SCHEMA_SERVER_FIELD)))
            set_key_part(total, i, server);
    }
}

static bool set_to_counts(struct values *values, const struct aggregate *aggregate)
{
    const struct counts *counts = &aggregate->counts;
    values->count = 0;
    for (size_t i = 0; i < counts->capacity; i++) {
        const struct counts_slot *slot = &counts->slots[i];
        if (slot->count && !values_add(values, aggregate->schema, slot->measure, value_of_count(slot->count)))
            return false;
    }
    values_sort(values);
    return true;
}

bool aggregate_values(const struct aggregate *aggregate, struct values *values)
{
    const struct schema *schema = aggregate->schema;
    const struct groups *groups = aggregate->groups;
    if (!groups)
        return set_to_counts(values, aggregate);
    struct groups_cursor cursor = {0};
    const struct group *group = schema->shape->overlaps ? groups_total(groups) : groups_next(groups, &cursor);
    if (group && (schema->shape->overlaps || groups_count(groups) == 1))
        return values_set_to_group(values, schema, groups, group);
    struct group_sum sum;
    for (group_sum_init(&sum, schema->shape); group; group = groups_next(groups, &cursor))
        group_sum_add(&sum, group);
    bool good = group_sum_finish(&sum) && values_set_to_group(values, schema, sum.groups, sum.total);
    group_sum_fini(&sum);
    return good;
}

/* The extents come last, since they renumber the positions that are there. */
static void encode_notes(const struct aggregate *aggregate, struct buffer *out)
{
    warnings_encode(&aggregate->warnings, out);
    examples_encode(&aggregate->examples, out);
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
    examples_decode(&aggregate->examples, wire);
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

void aggregate_encode(const struct aggregate *aggregate, struct buffer *out)
{
    unsigned parts = (aggregate->counts.used ? PART_COUNTS : 0) | (has_notes(aggregate) ? PART_NOTES : 0) |
                     (aggregate->groups ? PART_GROUPS : 0) |
                     (aggregate->condition_checks.count ? PART_CONDITIONS : 0) |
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
    if (parts & PART_GROUPS)
        groups_encode(aggregate->groups, out);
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
    uint64_t parts = encoded.size ? wire_take_at_most(&wire, ALL_PARTS) : 0;
    wire.failed |= (parts & PART_COUNTS) && aggregate->groups;
    if (parts & PART_COUNTS)
        counts_decode(&aggregate->counts, aggregate->schema->measure_count, &wire, &aggregate->memory);
    if (parts & PART_NOTES)
        decode_notes(aggregate, &wire);
    if (parts & PART_CONDITIONS)
        condition_checks_decode(&aggregate->condition_checks, &wire);
    if (parts & PART_READING)
        decode_reading(&aggregate->reading, &wire);
    if ((parts & PART_GROUPS) && !(aggregate->groups && groups_decode(aggregate->groups, &wire)))
        return false;
    return !wire.failed && wire.rest.size == 0;
}
