/* Reads the sampled records, and chooses the conditions that are worth trying. Runs on any thread. */
#include "server/result/explain/sample_table.h"

#include <stdlib.h>
#include <sys/param.h>

#include "proto/base/ascii.h"
#include "proto/base/digits.h"
#include "proto/base/number.h"
#include "server/expression/numbers.h"

/* A value must be in this many of the selected events, and in half of the share that a finding needs. */
#define LEAST_SELECTED 3
#define LEAST_RANGE_VALUES 4

/* A field with one of its values. */
struct sample_value {
    struct sample_field *field;
    struct bytes text;
    uint16_t events[SIDES], last_event, first_of_rest; /* events are numbered from 1 */
    bool is_number;
    double number;
    uint32_t condition, bin; /* from 1, or 0 */
};

_Static_assert(SIDES *CONTRAST_SAMPLE_EVENTS <= UINT16_MAX, "a value can count the events");

struct sampled_record {
    uint64_t file, offset;
    enum side side;
    bool has_decimal_comma;
    struct bytes pairs;
};

#define ITEMS_OF(type, buffer) ((type *)(void *)(buffer).data)
#define COUNT_OF(type, buffer) ((buffer).size / sizeof(type))

static void add_item(struct buffer *list, const void *item, size_t size)
{
    buffer_add(list, (struct bytes){item, size});
}

/* ---- Reading ---- */

static int compare_records(const void *left, const void *right)
{
    const struct sampled_record *a = left, *b = right;
    int order =
        a->file != b->file ? compare_numbers(a->file, b->file) : compare_numbers(a->offset, b->offset);
    return order ? order : bytes_compare(a->pairs, b->pairs);
}

/* In the order in which they were written. */
static void list_records(const struct contrast *contrast, struct buffer *records)
{
    for (enum side side = SIDE_REST; side < SIDES; side++) {
        for (size_t i = 0; i < contrast->samples[side].count; i++) {
            struct wire wire = {.rest = contrast->samples[side].items[i].record};
            struct sampled_record record = {.file = wire_take_number(&wire), .side = side};
            record.offset = wire_take_number(&wire);
            record.has_decimal_comma = wire_take_number(&wire);
            record.pairs = wire.rest;
            add_item(records, &record, sizeof record);
        }
    }
    if (records->size > 0 && !records->failed)
        qsort(records->data, COUNT_OF(struct sampled_record, *records), sizeof(struct sampled_record),
              compare_records);
}

static void *payload_of(const struct key_entry *entry, size_t size)
{
    return entry ? (char *)entry - size : NULL;
}

/* Takes a pair off `pairs`. NULL after the last, and when memory runs out. */
static struct sample_value *take_value(struct sample_table *table, struct wire *pairs, bool has_decimal_comma)
{
    struct bytes rest = pairs->rest, name = wire_take_bytes(pairs, SIZE_MAX),
                 text = wire_take_bytes(pairs, SIZE_MAX);
    if (pairs->failed)
        return NULL;
    struct bytes pair = bytes_first(rest, rest.size - pairs->rest.size);
    struct sample_value *value =
        payload_of(key_table_find(&table->values, pair, sizeof *value, &table->memory), sizeof *value);
    if (!value || value->field)
        return value;
    struct sample_field *field =
        payload_of(key_table_find(&table->fields, name, sizeof *field, &table->memory), sizeof *field);
    if (!field)
        return NULL;
    struct number number = {0};
    *value = (struct sample_value){field, text, .is_number = number_parse(text, has_decimal_comma, &number)};
    value->number = number.real;
    field->name = name;
    field->is_template = bytes_equal(name, bytes_of("_template"));
    field->value_count++;
    bool is_duration = value->is_number && number_is_duration(text);
    field->has_durations |= is_duration;
    field->has_bare_numbers |= !is_duration && number.real != 0;
    field->has_unclear_unit |= is_duration && duration_is_unclear(text, name);
    return value;
}

static void count_value(struct sample_value *value, const struct sampled_record *record, uint16_t event)
{
    struct sample_field *field = value->field;
    value->last_event = event;
    if (value->events[record->side]++ == 0 && record->side == SIDE_REST)
        value->first_of_rest = event;
    if (field->last_event == event)
        return;
    field->last_event = event;
    field->events[record->side]++;
    if (!value->is_number)
        return;
    if (field->number_count++ > 0 && field->last_file == record->file &&
        value->number != field->last_number) {
        field->steps++;
        field->rises += value->number > field->last_number;
    }
    field->last_number = value->number;
    field->last_file = record->file;
}

/* An event's cells point at its values. */
static void read_records(struct sample_table *table, const struct buffer *records)
{
    struct buffer *cells = &table->cells;
    for (size_t i = 0; i < COUNT_OF(struct sampled_record, *records); i++) {
        const struct sampled_record *record = ITEMS_OF(struct sampled_record, *records) + i;
        struct sample_event event = {record->side, .first_cell = COUNT_OF(void *, *cells)};
        struct wire pairs = {.rest = record->pairs};
        for (struct sample_value *value; (value = take_value(table, &pairs, record->has_decimal_comma));) {
            if (value->last_event == i + 1)
                continue;
            count_value(value, record, (uint16_t)(i + 1));
            add_item(cells, (const void *)&value, sizeof(void *));
        }
        event.end_cell = COUNT_OF(void *, *cells);
        add_item(&table->event_room, &event, sizeof event);
    }
}

/* ---- Conditions ---- */

static uint32_t add_condition(struct sample_table *table, struct sample_condition condition)
{
    add_item(&table->condition_room, &condition, sizeof condition);
    return (uint32_t)++table->condition_count;
}

/* A number that only rises through a file, such as a sequence number, is a clock by another name. */
static bool has_ranges(const struct sample_field *field)
{
    bool is_counter = field->steps >= 20 && field->rises >= field->steps - field->steps / 10;
    bool has_one_unit = !field->has_unclear_unit && !(field->has_durations && field->has_bare_numbers);
    return field->value_count >= LEAST_RANGE_VALUES && !is_counter && has_one_unit &&
           field->number_count >= (field->events[SIDE_REST] + field->events[SIDE_SELECTED]) / 2;
}

static bool is_common(const struct sample_table *table, size_t selected)
{
    return selected >= LEAST_SELECTED && (double)selected >= table->size.selected * LEAST_EXCESS_SHARE / 2;
}

/* A kind of message says most, and a log's own field more than a ready-made one. */
static int rank_of(const struct sample_field *field)
{
    return field->is_template ? 0 : bytes_start_with(field->name, bytes_of("_")) ? 2 : 1;
}

/* By field, and then the numbers in their order before the texts. */
static int compare_values(const void *left, const void *right)
{
    const struct sample_value *a = *(struct sample_value *const *)left,
                              *b = *(struct sample_value *const *)right;
    if (a->field != b->field) {
        int order = rank_of(a->field) - rank_of(b->field);
        return order ? order : bytes_compare(a->field->name, b->field->name);
    }
    if (a->is_number != b->is_number)
        return b->is_number - a->is_number;
    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : bytes_compare(a->text, b->text);
}

static void add_bins(struct sample_table *table, struct sample_value *const *values, size_t count)
{
    struct sample_field *field = values[0]->field;
    size_t bin_size = (count - 1) / SAMPLE_MAX_BINS + 1;
    field->is_quantity = count > SAMPLE_MOST_CODES;
    field->first_bin = table->condition_count;
    for (size_t first = 0, end; first < count; first = end, field->bin_count++) {
        for (end = MIN(first + bin_size, count);
             end < count && values[end]->number == values[end - 1]->number;)
            end++;
        uint32_t bin = add_condition(table, (struct sample_condition){CONDITION_BIN, field,
                                                                      .least = values[first]->number,
                                                                      .greatest = values[end - 1]->number});
        for (size_t i = first; i < end; i++)
            values[i]->bin = bin;
    }
}

/* As app.log, app.log.1 and app.log-20260301.gz are. Which of them an event is in only tells when it was
 * written. */
static bool are_files_of_one_log(struct sample_value *const *values, size_t count)
{
    struct bytes log = values[0]->text;
    bool are = bytes_equal(values[0]->field->name, bytes_of("_file"));
    for (size_t i = 1; are && i < count; i++) {
        struct bytes rest = bytes_after(values[i]->text, MIN(log.size, values[i]->text.size));
        are = bytes_start_with(values[i]->text, log) && rest.size > 1 && byte_is_one_of(rest.data[0], ".-") &&
              ascii_is_digit(rest.data[1]);
    }
    return are;
}

/* `values` are those of one field. Only a field that most of the rest have can be said to be missing. */
static void add_conditions(struct sample_table *table, struct sample_value *const *values, size_t count)
{
    struct sample_field *field = values[0]->field;
    size_t number_count = 0;
    if (are_files_of_one_log(values, count))
        return;
    field->is_spread = (double)field->events[SIDE_REST] > table->size.rest / 2;
    for (size_t i = 0; i < count; i++) {
        field->is_spread &= values[i]->events[SIDE_REST] < table->size.rest / 2;
        number_count += values[i]->is_number;
        if (is_common(table, values[i]->events[SIDE_SELECTED]))
            values[i]->condition = add_condition(
                table, (struct sample_condition){CONDITION_VALUE, field, .value = values[i]->text});
    }
    if (number_count >= LEAST_RANGE_VALUES && has_ranges(field) &&
        is_common(table, field->events[SIDE_SELECTED]))
        add_bins(table, values, number_count);
    if ((double)field->events[SIDE_REST] > 0.9 * table->size.rest && rank_of(field) == 1 &&
        is_common(table, (size_t)table->size.selected - field->events[SIDE_SELECTED]))
        field->missing = add_condition(table, (struct sample_condition){CONDITION_MISSING, .field = field});
}

static bool choose_conditions(struct sample_table *table)
{
    struct buffer room = {0};
    struct key_cursor cursor = {0};
    for (struct sample_value *value;
         (value = payload_of(key_table_next(&table->values, sizeof *value, &cursor), sizeof *value));)
        add_item(&room, (const void *)&value, sizeof(void *));
    struct sample_value **values = ITEMS_OF(struct sample_value *, room);
    bool good = !room.failed;
    size_t count = good ? COUNT_OF(void *, room) : 0;
    if (count > 0)
        qsort((void *)values, count, sizeof(void *), compare_values);
    for (size_t first = 0; first < count; first += values[first]->field->value_count)
        add_conditions(table, values + first, values[first]->field->value_count);
    buffer_fini(&room);
    return good && !table->condition_room.failed;
}

static void add_met(struct sample_table *table, size_t condition_from_1)
{
    if (condition_from_1 > 0)
        add_item(&table->met_room, &(uint32_t){(uint32_t)condition_from_1 - 1}, sizeof(uint32_t));
}

static void list_met(struct sample_table *table)
{
    struct sample_value *const *cells = ITEMS_OF(struct sample_value *, table->cells);
    struct buffer missable = {0};
    struct key_cursor cursor = {0};
    for (struct sample_field *field;
         (field = payload_of(key_table_next(&table->fields, sizeof *field, &cursor), sizeof *field));) {
        field->last_event = 0;
        if (field->missing)
            add_item(&missable, (const void *)&field, sizeof(void *));
    }
    for (size_t i = 0; i < table->event_count; i++) {
        struct sample_event *event = ITEMS_OF(struct sample_event, table->event_room) + i;
        event->first = COUNT_OF(uint32_t, table->met_room);
        for (struct sample_value *const *cell = cells + event->first_cell; cell < cells + event->end_cell;
             cell++) {
            add_met(table, (*cell)->condition);
            add_met(table, (*cell)->field->last_event == i + 1 ? 0 : (*cell)->bin);
            (*cell)->field->last_event = i + 1;
        }
        for (size_t j = 0; j < COUNT_OF(void *, missable); j++) {
            const struct sample_field *field = ITEMS_OF(struct sample_field *, missable)[j];
            add_met(table, field->last_event == i + 1 ? 0 : field->missing);
        }
        event->end = COUNT_OF(uint32_t, table->met_room);
    }
    table->met_room.failed |= missable.failed;
    buffer_fini(&missable);
}

bool sample_table_init(struct sample_table *table, const struct contrast *contrast)
{
    *table = (struct sample_table){
        .size = {(double)contrast->samples[SIDE_SELECTED].count, (double)contrast->samples[SIDE_REST].count}};
    struct buffer records = {0};
    list_records(contrast, &records);
    read_records(table, &records);
    table->event_count = COUNT_OF(struct sample_event, table->event_room);
    bool good = !records.failed && !table->cells.failed && !table->event_room.failed &&
                !table->memory.failure && choose_conditions(table);
    if (good && table->cells.size > 0)
        list_met(table);
    buffer_fini(&records);
    table->field_count = table->fields.count;
    table->conditions = ITEMS_OF(struct sample_condition, table->condition_room);
    table->events = ITEMS_OF(struct sample_event, table->event_room);
    table->met = ITEMS_OF(uint32_t, table->met_room);
    return good && !table->met_room.failed;
}

void sample_table_fini(struct sample_table *table)
{
    key_table_fini(&table->fields, &table->memory);
    key_table_fini(&table->values, &table->memory);
    reservation_release(&table->memory.reserved);
    buffer_fini(&table->condition_room);
    buffer_fini(&table->event_room);
    buffer_fini(&table->met_room);
    buffer_fini(&table->cells);
}

const struct sample_event *sample_table_first_alike(const struct sample_table *table,
                                                    const struct sample_event *event,
                                                    const struct sample_field *field)
{
    for (size_t cell = event->first_cell; cell < event->end_cell; cell++) {
        const struct sample_value *value = ITEMS_OF(struct sample_value *, table->cells)[cell];
        if (value->field == field)
            return &table->events[value->first_of_rest - 1];
    }
    return NULL;
}
