/* Keeps, merges and encodes a contrast. Runs on the thread that holds it. */
#include "server/result/sinks/contrast.h"

#include <stdlib.h>
#include <sys/param.h>

#include "proto/base/digits.h"
#include "server/result/sinks/sink.h"

#define FIRST_SAMPLE_CAPACITY 16
/* A sample is sorted and cut back when it has grown to either of these. */
#define MOST_SAMPLE_CAPACITY (CONTRAST_SAMPLE_EVENTS + CONTRAST_SAMPLE_EVENTS / 4)
#define MOST_SAMPLE_BYTES (CONTRAST_SAMPLE_BYTES + CONTRAST_SAMPLE_BYTES / 4)
#define TEMPLATE_PAYLOAD_BYTES (SIDES * sizeof(uint64_t))

/* `is_seen` is by expression, so that each --let is looked at once. */
static bool names_field(const struct query *query, const struct expression *expression, struct bytes field,
                        bool *is_seen)
{
    is_seen[expression - query->events.expressions] = true;
    FOR_EACH_TERM (term, expression) {
        if (term->kind != TERM_NAME)
            continue;
        const struct expression *let = query_find_definition(query, ROLE_LET, term->text);
        if (bytes_equal(term->text, field) ||
            (let && !is_seen[let - query->events.expressions] && names_field(query, let, field, is_seen)))
            return true;
    }
    return false;
}

bool explained_names(const struct query *query, struct bytes field)
{
    bool is_seen[QUERY_MAX_EXPRESSIONS] = {false};
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role == ROLE_EXPLAIN)
            return names_field(query, expression, field, is_seen);
    }
    return false;
}

/* ---- Samples ---- */

static int compare_sampled(const void *left, const void *right)
{
    const struct sampled_event *a = left, *b = right;
    return a->key != b->key ? compare_numbers(a->key, b->key) : bytes_compare(a->record, b->record);
}

static void cut_sample(struct contrast *contrast, struct event_sample *sample, size_t count)
{
    while (sample->count > count) {
        struct bytes record = sample->items[--sample->count].record;
        sample->record_bytes -= record.size;
        group_memory_free(&contrast->memory, (void *)record.data, record.size);
    }
}

static void trim_sample(struct contrast *contrast, struct event_sample *sample)
{
    if (sample->count > 1)
        qsort(sample->items, sample->count, sizeof *sample->items, compare_sampled);
    size_t count = 0;
    for (size_t bytes = 0;
         count < MIN(sample->count, CONTRAST_SAMPLE_EVENTS) && bytes < CONTRAST_SAMPLE_BYTES;)
        bytes += sample->items[count++].record.size;
    cut_sample(contrast, sample, count);
    if (sample->count == CONTRAST_SAMPLE_EVENTS || sample->record_bytes >= CONTRAST_SAMPLE_BYTES)
        sample->most_key = sample->items[sample->count - 1].key;
}

void contrast_trim_samples(struct contrast *contrast)
{
    for (size_t side = 0; side < SIDES; side++)
        trim_sample(contrast, &contrast->samples[side]);
}

void contrast_bound_samples(struct contrast *contrast, const struct contrast *total)
{
    for (size_t side = 0; side < SIDES; side++)
        contrast->samples[side].most_key = total->samples[side].most_key;
}

static bool make_room(struct contrast *contrast, struct event_sample *sample)
{
    if (sample->count == MOST_SAMPLE_CAPACITY || sample->record_bytes >= MOST_SAMPLE_BYTES)
        trim_sample(contrast, sample);
    if (sample->count < sample->capacity)
        return true;
    size_t capacity =
        sample->capacity ? MIN(2 * sample->capacity, MOST_SAMPLE_CAPACITY) : FIRST_SAMPLE_CAPACITY;
    struct sampled_event *items = group_memory_allocate(&contrast->memory, capacity * sizeof *items);
    if (!items)
        return false;
    if (sample->count > 0)
        memcpy(items, sample->items, sample->count * sizeof *items);
    group_memory_free(&contrast->memory, sample->items, sample->capacity * sizeof *items);
    sample->items = items;
    sample->capacity = capacity;
    return true;
}

/* The record and its `suffix` in one block. Its `data` is NULL when memory runs out. */
static struct bytes copy_record(struct contrast *contrast, struct bytes record, struct bytes suffix)
{
    uint8_t *copy = group_memory_allocate(&contrast->memory, record.size + suffix.size);
    if (copy)
        memcpy(mempcpy(copy, record.data, record.size), suffix.data, suffix.size);
    return (struct bytes){copy, record.size + suffix.size};
}

void contrast_add_sampled(struct contrast *contrast, enum side side, struct sampled_event event)
{
    struct event_sample *sample = &contrast->samples[side];
    if (event.key <= sample->most_key && make_room(contrast, sample) &&
        (event.record = copy_record(contrast, event.record, bytes_of(""))).data) {
        sample->items[sample->count++] = event;
        sample->record_bytes += event.record.size;
    }
}

/* ---- Templates ---- */

static void give_up_templates(struct contrast *contrast)
{
    key_table_fini(&contrast->templates, &contrast->memory);
    contrast->has_too_many_templates = true;
}

static uint64_t *counts_of(const struct key_entry *entry)
{
    return (uint64_t *)(void *)entry - SIDES;
}

static void add_counts(uint64_t *sums, const uint64_t *counts)
{
    for (size_t side = 0; side < SIDES; side++)
        sums[side] = multiply_add(sums[side], 1, counts[side]);
}

void contrast_add_templates(struct contrast *contrast, struct key_probe *probes,
                            const uint64_t (*events)[SIDES], size_t count)
{
    if (contrast->has_too_many_templates)
        return;
    for (size_t i = 0; i < count; i++)
        probes[i].table = &contrast->templates;
    key_table_hash_all(probes, count);
    if (key_table_find_all(probes, count, TEMPLATE_PAYLOAD_BYTES, &contrast->memory) < count)
        return;
    for (size_t i = 0; i < count; i++)
        add_counts(counts_of(probes[i].entry), events[i]);
    if (contrast->templates.count > CONTRAST_MAX_TEMPLATES)
        give_up_templates(contrast);
}

const uint64_t *contrast_next_template(const struct contrast *contrast, struct key_cursor *cursor,
                                       struct bytes *text)
{
    const struct key_entry *entry = key_table_next(&contrast->templates, TEMPLATE_PAYLOAD_BYTES, cursor);
    if (!entry)
        return NULL;
    *text = key_entry_key(entry);
    return counts_of(entry);
}

static void add_template(struct contrast *contrast, struct bytes text, const uint64_t *counts)
{
    const uint64_t events[1][SIDES] = {{counts[SIDE_REST], counts[SIDE_SELECTED]}};
    contrast_add_templates(contrast, &(struct key_probe){.key = text}, events, 1);
}

/* ---- As a state ---- */

static size_t pair_count(const struct contrast *contrast)
{
    return contrast_pair(contrast->suspect_count, 0);
}

bool contrast_begin_counting(struct contrast *contrast)
{
    if (!contrast->overlaps && contrast->suspect_count > 0)
        contrast->overlaps =
            group_memory_allocate(&contrast->memory, pair_count(contrast) * sizeof *contrast->overlaps);
    return contrast->overlaps != NULL;
}

static struct contrast empty_contrast(size_t suspect_count, struct quota *quota)
{
    return (struct contrast){.samples = {{.most_key = UINT64_MAX}, {.most_key = UINT64_MAX}},
                             .suspect_count = suspect_count,
                             .memory.reserved.quota = quota};
}

static void *create(const struct schema *schema, struct quota *quota)
{
    key_table_seed();
    struct contrast *contrast = malloc(sizeof *contrast);
    if (contrast)
        *contrast = empty_contrast(query_count_role(schema->query, ROLE_SUSPECT), quota);
    return contrast;
}

static void clear(void *state)
{
    struct contrast *contrast = state;
    for (struct event_sample *sample = contrast->samples; sample < contrast->samples + SIDES; sample++) {
        cut_sample(contrast, sample, 0);
        group_memory_free(&contrast->memory, sample->items, sample->capacity * sizeof *sample->items);
    }
    key_table_fini(&contrast->templates, &contrast->memory);
    if (contrast->overlaps)
        group_memory_free(&contrast->memory, contrast->overlaps,
                          pair_count(contrast) * sizeof *contrast->overlaps);
    reservation_release(&contrast->memory.reserved);
    *contrast = empty_contrast(contrast->suspect_count, contrast->memory.reserved.quota);
}

static void destroy(void *state)
{
    clear(state);
    free(state);
}

static bool check(const void *state, struct outcome *outcome)
{
    return group_memory_check(&((const struct contrast *)state)->memory, "the samples of --explain", outcome);
}

static bool merge(void *state, void *other_state, const struct origin *origin)
{
    (void)origin;
    struct contrast *contrast = state, *other = other_state;
    add_counts(contrast->events, other->events);
    for (enum side side = SIDE_REST; side < SIDES; side++) {
        for (struct event_sample *sample = &other->samples[side]; sample->count > 0;
             cut_sample(other, sample, sample->count - 1))
            contrast_add_sampled(contrast, side, sample->items[sample->count - 1]);
    }
    if (other->has_too_many_templates)
        give_up_templates(contrast);
    struct key_cursor cursor = {0};
    struct bytes text;
    for (const uint64_t *counts; (counts = contrast_next_template(other, &cursor, &text));)
        add_template(contrast, text, counts);
    for (size_t i = 0; other->overlaps && contrast_begin_counting(contrast) && i < pair_count(contrast); i++)
        add_counts(contrast->overlaps[i], other->overlaps[i]);
    group_memory_fail(&contrast->memory, other->memory.failure);
    clear(other);
    return !contrast->memory.failure;
}

static void encode_counts(const uint64_t *counts, struct buffer *out)
{
    for (size_t side = 0; side < SIDES; side++)
        wire_add_number(out, counts[side]);
}

static void decode_counts(uint64_t *sums, struct wire *wire)
{
    for (size_t side = 0; side < SIDES; side++)
        sums[side] = multiply_add(sums[side], 1, wire_take_at_most(wire, INT64_MAX));
}

/* Trimming changes nothing that a sample stands for. */
static void encode(const void *state, struct buffer *out)
{
    struct contrast *contrast = (struct contrast *)state;
    out->failed |= contrast->memory.failure != GROUPS_OK;
    encode_counts(contrast->events, out);
    contrast_trim_samples(contrast);
    for (const struct event_sample *sample = contrast->samples; sample < contrast->samples + SIDES;
         sample++) {
        wire_add_number(out, sample->count);
        for (size_t i = 0; i < sample->count; i++) {
            wire_add_number(out, sample->items[i].key);
            wire_add_bytes(out, sample->items[i].record);
        }
    }
    wire_add_number(out, contrast->has_too_many_templates);
    wire_add_number(out, contrast->templates.count);
    struct key_cursor cursor = {0};
    struct bytes text;
    for (const uint64_t *counts; (counts = contrast_next_template(contrast, &cursor, &text));) {
        wire_add_bytes(out, text);
        encode_counts(counts, out);
    }
    wire_add_number(out, contrast->overlaps != NULL);
    for (size_t i = 0; contrast->overlaps && i < pair_count(contrast); i++)
        encode_counts(contrast->overlaps[i], out);
}

static void decode(void *state, struct wire *wire)
{
    struct contrast *contrast = state;
    decode_counts(contrast->events, wire);
    for (enum side side = SIDE_REST; side < SIDES; side++) {
        for (uint64_t left = wire_take_at_most(wire, CONTRAST_SAMPLE_EVENTS); left > 0 && !wire->failed;
             left--) {
            struct sampled_event event = {.key = wire_take_number(wire)};
            event.record = wire_take_bytes(wire, 2 * CONTRAST_MAX_RECORD_BYTES);
            wire->failed |= event.record.size == 0;
            if (!wire->failed)
                contrast_add_sampled(contrast, side, event);
        }
    }
    if (wire_take_at_most(wire, 1))
        give_up_templates(contrast);
    for (uint64_t left = wire_take_at_most(wire, CONTRAST_MAX_TEMPLATES); left > 0 && !wire->failed; left--) {
        struct bytes text = wire_take_bytes(wire, CONTRAST_MAX_RECORD_BYTES);
        uint64_t counts[SIDES] = {0};
        decode_counts(counts, wire);
        if (!wire->failed)
            add_template(contrast, text, counts);
    }
    if (!wire_take_at_most(wire, contrast->suspect_count > 0))
        return;
    wire->failed |= !contrast_begin_counting(contrast);
    for (size_t i = 0; !wire->failed && i < pair_count(contrast); i++)
        decode_counts(contrast->overlaps[i], wire);
}

/* Each sampled event gets the field, unless the condition to explain names it. */
static void set_server(void *state, const struct schema *schema, struct bytes server, size_t place)
{
    (void)place;
    struct contrast *contrast = state;
    if (explained_names(schema->query, bytes_of(SCHEMA_SERVER_FIELD)))
        return;
    struct buffer pair = {0};
    wire_add_bytes(&pair, bytes_of(SCHEMA_SERVER_FIELD));
    wire_add_bytes(&pair, server);
    if (pair.failed)
        group_memory_fail(&contrast->memory, GROUPS_NO_MEMORY);
    for (struct event_sample *sample = contrast->samples; sample < contrast->samples + SIDES; sample++) {
        for (size_t i = 0; i < sample->count && !contrast->memory.failure; i++) {
            struct bytes old = sample->items[i].record,
                         longer = copy_record(contrast, old, buffer_bytes(&pair));
            if (!longer.data)
                break;
            group_memory_free(&contrast->memory, (void *)old.data, old.size);
            sample->items[i].record = longer;
            sample->record_bytes += pair.size;
        }
    }
    buffer_fini(&pair);
}

const struct state_type contrast_state = {
    PART_CONTRAST, create, destroy, clear, check, merge, encode, decode, .set_server = set_server};
