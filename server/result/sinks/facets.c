/* Keeps, merges and encodes facets. Runs on the thread that holds them. */
#include "server/result/sinks/facets.h"

#include <math.h>
#include <stdlib.h>

#include "proto/base/ascii.h"
#include "proto/base/digits.h"
#include "server/expression/numbers.h"
#include "server/result/groups/cells.h"
#include "server/result/sinks/sink.h"

#define PROBES_AT_ONCE 256

static struct facet *facet_of(const struct key_entry *name)
{
    return (struct facet *)(void *)name - 1;
}

struct facet *facets_next(const struct facets *facets, struct key_cursor *cursor)
{
    const struct key_entry *name = key_table_next(&facets->names, sizeof(struct facet), cursor);
    return name ? facet_of(name) : NULL;
}

static const struct key_entry *next_value(const struct facet *facet, struct key_cursor *cursor)
{
    return key_table_next(&facet->values, sizeof(struct facet_count), cursor);
}

/* ---- Fields ---- */

static int compare_names(struct bytes a, struct bytes b)
{
    return a.size != b.size ? compare_numbers(a.size, b.size) : bytes_compare(a, b);
}

struct facet *facets_find(struct facets *facets, struct bytes name)
{
    if (facets->last_name.size > 0 && compare_names(name, buffer_bytes(&facets->last_name)) > 0)
        return NULL;
    struct key_entry *entry = key_table_find(&facets->names, name, sizeof(struct facet), &facets->memory);
    if (entry)
        facet_of(entry)->name = key_entry_key(entry);
    return entry ? facet_of(entry) : NULL;
}

static void facet_fini(struct facets *facets, struct facet *facet)
{
    key_table_fini(&facet->values, &facets->memory);
    buckets_fini(&facet->numbers.buckets, &facets->memory);
}

static int compare_facets(const void *a, const void *b)
{
    return compare_names((*(struct facet *const *)a)->name, (*(struct facet *const *)b)->name);
}

void facets_trim(struct facets *facets, size_t slack)
{
    size_t count = facets->names.count;
    struct facet **all =
        count > FACETS_MAX_FIELDS + slack
            ? (struct facet **)group_memory_allocate(&facets->memory, count * sizeof(struct facet *))
            : NULL;
    if (!all)
        return;
    struct key_cursor cursor = {0};
    for (size_t i = 0; i < count; i++)
        all[i] = facets_next(facets, &cursor);
    qsort((void *)all, count, sizeof(struct facet *), compare_facets);
    struct key_table old = facets->names;
    facets->names = (struct key_table){0};
    facets->first = NULL;
    facets->has_more = true;
    buffer_truncate(&facets->last_name, 0);
    buffer_add(&facets->last_name, all[FACETS_MAX_FIELDS - 1]->name);
    if (facets->last_name.failed)
        group_memory_fail(&facets->memory, GROUPS_NO_MEMORY);
    for (size_t i = 0; i < count; i++) {
        struct facet *kept = facets_find(facets, all[i]->name);
        if (kept)
            *kept = (struct facet){kept->name,     all[i]->events,     all[i]->has_too_many,
                                   all[i]->values, all[i]->text_bytes, .numbers = all[i]->numbers};
        else
            facet_fini(facets, all[i]);
    }
    group_memory_free(&facets->memory, (void *)all, count * sizeof(struct facet *));
    key_table_fini(&old, &facets->memory);
}

/* ---- Numbers ---- */

static void widen_range(struct facet_numbers *numbers, const struct number *min, const struct number *max)
{
    if (numbers->count == 0 || number_compare(min, &numbers->min) < 0)
        numbers->min = *min;
    if (numbers->count == 0 || number_compare(max, &numbers->max) > 0)
        numbers->max = *max;
}

void facet_add_number(struct facets *facets, struct facet *facet, struct bytes value, bool has_decimal_comma,
                      uint64_t events)
{
    struct number number;
    struct facet_numbers *numbers = &facet->numbers;
    if (numbers->may_mislead || value.size == 0)
        return;
    if (!number_parse(value, has_decimal_comma, &number)) {
        numbers->may_mislead = value_is_meant_as_number(value);
        numbers->count += numbers->may_mislead; /* so that it is encoded */
        return;
    }
    bool is_duration = !ascii_is_digit(value.data[value.size - 1]) && number_is_duration(value);
    numbers->may_mislead = is_duration && duration_is_unclear(value, facet->name);
    numbers->has_duration |= is_duration;
    numbers->has_bare_number |= !is_duration && number.real != 0;
    widen_range(numbers, &number, &number);
    numbers->count += events;
    (void)buckets_add(&numbers->buckets, number.real, events, &facets->memory);
}

void facet_read_numbers(struct facets *facets, struct facet *facet)
{
    struct key_cursor cursor = {0};
    for (const struct key_entry *value; (value = next_value(facet, &cursor));) {
        if (facet_count_of(value)->unread > 0)
            facet_add_number(facets, facet, key_entry_key(value), false, facet_count_of(value)->unread);
        facet_count_of(value)->unread = 0;
    }
}

/* All but the buckets. */
static void add_numbers(struct facet_numbers *numbers, const struct facet_numbers *other)
{
    if (other->count > 0)
        widen_range(numbers, &other->min, &other->max);
    numbers->count = multiply_add(numbers->count, 1, other->count);
    numbers->has_duration |= other->has_duration;
    numbers->has_bare_number |= other->has_bare_number;
    numbers->may_mislead |= other->may_mislead;
}

/* ---- Values ---- */

static void give_up_values(struct facets *facets, struct facet *facet)
{
    facet_read_numbers(facets, facet);
    key_table_fini(&facet->values, &facets->memory);
    memset((void *)facet->recent, 0, sizeof facet->recent);
    facet->has_too_many = true;
}

static struct facet *owner_of(const struct key_probe *probe)
{
    return (struct facet *)(void *)((char *)probe->table - offsetof(struct facet, values));
}

static bool has_too_many(const struct facet *facet)
{
    return facet->values.count > FACET_MAX_VALUES || facet->text_bytes > FACET_MAX_TEXT_BYTES;
}

size_t facets_add_values(struct facets *facets, struct key_probe *probes, const struct facet_count *counts,
                         size_t count)
{
    key_table_hash_all(probes, count);
    count = key_table_find_all(probes, count, sizeof(struct facet_count), &facets->memory);
    bool has_filled = false;
    for (size_t i = 0; i < count; i++) {
        struct facet_count *found = facet_count_of(probes[i].entry);
        if (found->events == 0) {
            owner_of(&probes[i])->text_bytes += probes[i].key.size;
            has_filled |= has_too_many(owner_of(&probes[i]));
        }
        found->events += counts ? counts[i].events : 1;
        found->unread += counts ? counts[i].unread : 1;
    }
    for (size_t i = 0; has_filled && i < count; i++) {
        if (owner_of(&probes[i])->values.count > 0 && has_too_many(owner_of(&probes[i])))
            give_up_values(facets, owner_of(&probes[i]));
    }
    return count;
}

/* Values of one facet on their way to it. Their numbers have been read. */
struct value_batch {
    struct facets *facets;
    struct facet *facet;
    size_t count;
    struct key_probe probes[PROBES_AT_ONCE];
    struct facet_count counts[PROBES_AT_ONCE];
};

static void flush_values(struct value_batch *batch)
{
    if (!batch->facet->has_too_many)
        (void)facets_add_values(batch->facets, batch->probes, batch->counts, batch->count);
    batch->count = 0;
}

static void add_value(struct value_batch *batch, struct bytes value, uint64_t events)
{
    batch->probes[batch->count] = (struct key_probe){&batch->facet->values, .key = value};
    batch->counts[batch->count++] = (struct facet_count){.events = events};
    if (batch->count == PROBES_AT_ONCE)
        flush_values(batch);
}

/* ---- As a state ---- */

static void *create(const struct schema *schema, struct quota *quota)
{
    (void)schema;
    key_table_seed();
    struct facets *facets = calloc(1, sizeof *facets);
    if (facets)
        facets->memory.reserved.quota = quota;
    return facets;
}

static void clear(void *state)
{
    struct facets *facets = state;
    struct key_cursor cursor = {0};
    for (struct facet *facet; (facet = facets_next(facets, &cursor));)
        facet_fini(facets, facet);
    key_table_fini(&facets->names, &facets->memory);
    buffer_fini(&facets->last_name);
    reservation_release(&facets->memory.reserved);
    *facets = (struct facets){.memory.reserved.quota = facets->memory.reserved.quota};
}

static void destroy(void *state)
{
    clear(state);
    free(state);
}

static bool check(const void *state, struct outcome *outcome)
{
    return group_memory_check(&((const struct facets *)state)->memory, "the facets", outcome);
}

static void merge_facet(struct value_batch *batch, struct facets *others, struct facet *other)
{
    struct facet *facet = batch->facet;
    facet_read_numbers(others, other);
    facet->events = multiply_add(facet->events, 1, other->events);
    add_numbers(&facet->numbers, &other->numbers);
    (void)cell_types[CELL_BUCKETS].combine(&facet->numbers.buckets, &other->numbers.buckets,
                                           &batch->facets->memory);
    if (other->has_too_many)
        give_up_values(batch->facets, facet);
    struct key_cursor cursor = {0};
    for (const struct key_entry *value; !facet->has_too_many && (value = next_value(other, &cursor));)
        add_value(batch, key_entry_key(value), facet_count_of(value)->events);
    flush_values(batch);
    facet_fini(others, other);
}

/* A list that has given up fields keeps enough shorter ones to crowd those out of any list that it joins. */
static bool merge(void *state, void *other_state, const struct origin *origin)
{
    (void)origin;
    struct facets *facets = state, *other = other_state;
    if ((facets->names.count == 0 || facets->memory.reserved.bytes < other->memory.reserved.bytes) &&
        facets->memory.reserved.quota == other->memory.reserved.quota) {
        struct facets smaller = *facets;
        *facets = *other;
        *other = smaller;
    }
    struct value_batch batch;
    batch.facets = facets;
    batch.count = 0;
    struct key_cursor cursor = {0};
    for (struct facet *facet; (facet = facets_next(other, &cursor));) {
        if ((batch.facet = facets_find(facets, facet->name)))
            merge_facet(&batch, other, facet);
    }
    facets->has_more |= other->has_more;
    group_memory_fail(&facets->memory, other->memory.failure);
    facets_trim(facets, FACETS_MAX_FIELDS);
    clear(other);
    return !facets->memory.failure;
}

static void encode_numbers(const struct facet_numbers *numbers, struct buffer *out)
{
    wire_add_number(out, numbers->count);
    if (numbers->count == 0)
        return;
    uint8_t room[NUMBER_FIXED_BYTES];
    wire_add_number(out, numbers->has_duration);
    wire_add_number(out, numbers->has_bare_number);
    wire_add_number(out, numbers->may_mislead);
    wire_add_bytes(out, number_text_of(&numbers->min, room));
    wire_add_bytes(out, number_text_of(&numbers->max, room));
    cell_types[CELL_BUCKETS].encode(&numbers->buckets, out);
}

/* The buckets are encoded as a percentile's cell is, but their counts have a bound here. */
static void decode_numbers(struct facets *facets, struct facet *facet, struct wire *wire)
{
    struct facet_numbers numbers = {.count = wire_take_at_most(wire, INT64_MAX)};
    if (numbers.count == 0)
        return;
    numbers.has_duration = wire_take_at_most(wire, 1);
    numbers.has_bare_number = wire_take_at_most(wire, 1);
    numbers.may_mislead = wire_take_at_most(wire, 1);
    wire->failed |= !number_parse(wire_take_bytes(wire, NUMBER_FIXED_BYTES), false, &numbers.min);
    wire->failed |= !number_parse(wire_take_bytes(wire, NUMBER_FIXED_BYTES), false, &numbers.max);
    add_numbers(&facet->numbers, &numbers);
    for (uint64_t left = wire_take_number(wire); left > 0 && !wire->failed; left--) {
        uint64_t bits = __builtin_bswap64(wire_take_number(wire)), count = wire_take_at_most(wire, INT64_MAX);
        double greatest;
        memcpy(&greatest, &bits, sizeof greatest);
        wire->failed |= count == 0 || !isfinite(greatest);
        if (!wire->failed)
            (void)buckets_add(&facet->numbers.buckets, greatest, count, &facets->memory);
    }
}

/* Reading the numbers and trimming change nothing that the facets stand for. */
static void encode(const void *state, struct buffer *out)
{
    struct facets *facets = (struct facets *)state;
    facets_trim(facets, 0);
    wire_add_number(out, facets->has_more);
    wire_add_number(out, facets->names.count);
    struct key_cursor names = {0};
    for (struct facet *facet; (facet = facets_next(facets, &names));) {
        facet_read_numbers(facets, facet);
        wire_add_bytes(out, facet->name);
        wire_add_number(out, facet->events);
        encode_numbers(&facet->numbers, out);
        wire_add_number(out, facet->has_too_many);
        wire_add_number(out, facet->values.count);
        struct key_cursor cursor = {0};
        for (const struct key_entry *value; (value = next_value(facet, &cursor));) {
            wire_add_bytes(out, key_entry_key(value));
            wire_add_number(out, facet_count_of(value)->events);
        }
    }
    out->failed |= facets->memory.failure != GROUPS_OK;
}

static void decode_facet(struct value_batch *batch, struct wire *wire)
{
    batch->facet->events = multiply_add(batch->facet->events, 1, wire_take_at_most(wire, INT64_MAX));
    decode_numbers(batch->facets, batch->facet, wire);
    if (wire_take_at_most(wire, 1))
        give_up_values(batch->facets, batch->facet);
    for (uint64_t left = wire_take_at_most(wire, FACET_MAX_VALUES); left > 0 && !wire->failed; left--) {
        struct bytes value = wire_take_bytes(wire, FACET_MAX_TEXT_BYTES);
        uint64_t events = wire_take_at_most(wire, INT64_MAX);
        wire->failed |= events == 0;
        if (!wire->failed)
            add_value(batch, value, events);
    }
    flush_values(batch);
}

static void decode(void *state, struct wire *wire)
{
    struct facets *facets = state;
    struct value_batch batch;
    batch.facets = facets;
    batch.count = 0;
    facets->has_more |= wire_take_at_most(wire, 1);
    for (uint64_t left = wire_take_at_most(wire, FACETS_MAX_FIELDS); left > 0 && !wire->failed; left--) {
        struct bytes name = wire_take_bytes(wire, FIELD_NAME_MAX_BYTES);
        wire->failed = wire->failed || !(batch.facet = facets_find(facets, name));
        if (!wire->failed)
            decode_facet(&batch, wire);
    }
}

static void set_server(void *state, const struct schema *schema, struct bytes server, size_t place)
{
    (void)state, (void)schema, (void)server, (void)place;
}

const struct state_type facets_state = {
    PART_FACETS, create, destroy, clear, check, merge, encode, decode, .set_server = set_server};
