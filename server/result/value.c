/* Makes, compares and writes values. Runs on any thread. */
#include "server/result/value.h"

#include <math.h>
#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/time/time_text.h"

struct value value_of_number(const struct number *number)
{
    if (number->rest || number_is_huge(number) || (number->billionths == 0 && number->real != 0))
        return (struct value){VALUE_REAL, .real = number->real};
    return (struct value){VALUE_DECIMAL, .billionths = number->billionths};
}

static struct value value_of_type(enum value_type type, const struct number *number)
{
    if (type == VALUE_COUNT)
        return value_of_count((uint64_t)(number->billionths / BILLION));
    if (type == VALUE_TIME)
        return (struct value){VALUE_TIME, .time_ns = key_clamp_time(number->billionths)};
    return value_of_number(number);
}

struct value value_of_group(const struct schema *schema, const struct group *group, size_t measure)
{
    struct number number;
    if (!group_number(group, &schema->shape->measures[measure], &number))
        return (struct value){.type = VALUE_NULL};
    return value_of_type(schema_type_of(schema, measure), &number);
}

struct value value_of_node(const struct node *node, struct group_batch *batch, size_t place)
{
    const struct column *column = evaluate(node, &batch->batch, &batch->batch.selection);
    enum column_type type = node_type(node);
    bool is_text = node_gives_texts(node);
    if (type == TYPE_TRUTH)
        return (struct value){VALUE_TRUTH, .count = column->flags[place] & FLAG_HOLDS};
    if (is_text ? !column->texts[place].data : !(column->flags[place] & FLAG_PRESENT))
        return (struct value){.type = VALUE_NULL};
    if (node->function == &leaves[LEAF_KEPT_TRUTH])
        return (struct value){VALUE_TRUTH, .count = bytes_equal(column->texts[place], bytes_of("true"))};
    if (is_text)
        return (struct value){node->function == &leaves[LEAF_LIST] ? VALUE_LIST : VALUE_TEXT,
                              .text = column->texts[place]};
    return type == TYPE_TIME ? (struct value){VALUE_TIME, .time_ns = column->times_ns[place]}
                             : value_of_number(&column->numbers[place]);
}

static struct value value_of_formula(const struct formula *formula, struct group_batch *batch, size_t place)
{
    struct value value = value_of_node(formula->node, batch, place);
    return formula->type == VALUE_COUNT ? value_of_count((uint64_t)(value.billionths / BILLION)) : value;
}

int value_compare(struct value a, struct value b)
{
    if (a.type == VALUE_NULL || b.type == VALUE_NULL)
        return (a.type != VALUE_NULL) - (b.type != VALUE_NULL);
    if (value_has_text(a) || value_has_text(b))
        return a.type == b.type ? bytes_compare(a.text, b.text) : value_has_text(b) - value_has_text(a);
    if (a.type == VALUE_REAL || b.type == VALUE_REAL)
        return (value_to_double(a) > value_to_double(b)) - (value_to_double(a) < value_to_double(b));
    return (value_billionths(a) > value_billionths(b)) - (value_billionths(a) < value_billionths(b));
}

/* number_of_real() spells it once too, and makes a difference only where a double's text has an exponent. */
static void add_real(struct buffer *out, double real)
{
    bool is_plain = fabs(real) >= 1e-4 && fabs(real) < 1e15;
    struct number number = is_plain ? (struct number){.real = real, .rest = 1} : number_of_real(real);
    number_write(out, &number);
}

void value_add_text(struct buffer *out, struct value value, const struct schema *schema)
{
    if (value.type == VALUE_COUNT) {
        buffer_add_number(out, value.count);
    } else if (value.type == VALUE_TIME) {
        buffer_add_text(out, time_text_of(value.time_ns, schema->zone).text);
    } else if (value.type == VALUE_TRUTH) {
        buffer_add_text(out, value.count ? "true" : "false");
    } else if (value_has_text(value)) {
        buffer_add(out, value.text);
    } else if (value.type == VALUE_REAL) {
        add_real(out, value.real);
    } else if (value.type == VALUE_DECIMAL) {
        struct number number = number_of_billionths(value.billionths);
        number_write(out, &number);
    }
}

void values_clear(struct values *values)
{
    values->met_limit = false;
    for (; values->count > 0; values->count--) {
        const struct value *value = &values->items[values->count - 1].value;
        if (value_has_text(*value))
            free((void *)value->text.data);
    }
}

bool values_are_plain(const struct values *values)
{
    size_t i = 0;
    while (i < values->count && !value_has_text(values->items[i].value))
        i++;
    return i == values->count && !values->met_limit;
}

size_t values_copy_size(const struct values *values)
{
    size_t size = values->count * sizeof *values->items;
    for (size_t i = 0; i < values->count; i++)
        size += value_has_text(values->items[i].value) ? values->items[i].value.text.size : 0;
    return size;
}

struct values values_copy(const struct values *values, void *room)
{
    struct values copy = {room, values->count, values->count, values->met_limit};
    uint8_t *texts = (uint8_t *)(copy.items + copy.count);
    for (size_t i = 0; i < copy.count; i++) {
        copy.items[i] = values->items[i];
        struct value *value = &copy.items[i].value;
        if (!value_has_text(*value))
            continue;
        value->text.data = memcpy(texts, value->text.data, value->text.size);
        texts += value->text.size;
    }
    return copy;
}

void values_fini(struct values *values)
{
    values_clear(values);
    free(values->items);
    *values = (struct values){0};
}

static inline bool add_count(struct values *values, size_t measure, uint64_t count)
{
    if (count == 0)
        return true;
    if (!ARRAY_RESERVE(values->items, values->capacity, values->count + 1))
        return false;
    values->items[values->count++] = (struct measure_value){measure, {VALUE_COUNT, .count = count}};
    return true;
}

bool values_add(struct values *values, size_t measure, struct value value)
{
    if (value.type == VALUE_NULL || value.type == VALUE_COUNT)
        return value.type == VALUE_NULL || add_count(values, measure, value.count);
    if (!ARRAY_RESERVE(values->items, values->capacity, values->count + 1) ||
        (value_has_text(value) && !(value.text = string_copy(value.text)).data))
        return false;
    values->items[values->count++] = (struct measure_value){measure, value};
    return true;
}

static int compare_measures(const void *left, const void *right)
{
    const struct measure_value *a = left, *b = right;
    return (a->measure > b->measure) - (a->measure < b->measure);
}

void values_sort(struct values *values)
{
    if (values->count > 1)
        qsort(values->items, values->count, sizeof *values->items, compare_measures);
}

bool values_set_to_group(struct values *values, const struct schema *schema, const struct group *group,
                         struct group_batch *batch, size_t place)
{
    values_clear(values);
    bool good = true;
    for (size_t i = 0; good && i < schema->measure_count; i++) {
        if (schema->formulas && schema->formulas->measures[i].node)
            good = values_add(values, i, value_of_formula(&schema->formulas->measures[i], batch, place));
        else if (value_is_plain_count(schema, i))
            good = add_count(values, i, group_count(group, &schema->shape->measures[i]));
        else
            good = values_add(values, i, value_of_group(schema, group, i));
    }
    if (batch)
        batch_pause(&batch->batch);
    return good && !(batch && group_batch_lacked_memory(batch));
}

bool values_set_to_total(struct values *values, const struct schema *schema, const struct group *total)
{
    if (!schema->formulas)
        return values_set_to_group(values, schema, total, NULL, 0);
    struct group_batch *batch = schema_new_batch(schema);
    if (!batch)
        return false;
    (void)group_batch_add(batch, total, (struct bytes){0});
    group_batch_load(batch);
    bool good = values_set_to_group(values, schema, total, batch, 0);
    values->met_limit = batch->batch.outcome.status != STATUS_OK;
    group_batch_free(batch);
    return good;
}

struct value values_get(const struct values *values, const struct schema *schema, size_t measure)
{
    size_t low = 0, high = values->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (values->items[middle].measure == measure)
            return values->items[middle].value;
        if (values->items[middle].measure < measure)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct value){.type = schema_is_count(schema, measure) ? VALUE_COUNT : VALUE_NULL};
}
