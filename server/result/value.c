/* Makes, compares and writes values. Runs on any thread. */
#include "server/result/value.h"

#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/time/time_text.h"

struct value value_of_number(const struct number *number)
{
    if (number->rest || number_is_huge(number) || (number->billionths == 0 && number->real != 0))
        return (struct value){VALUE_REAL, .real = number->real};
    return (struct value){VALUE_DECIMAL, .billionths = number->billionths};
}

struct value value_of_group(const struct schema *schema, const struct groups *groups,
                            const struct group *group, size_t measure)
{
    struct number number;
    if (!group_value(groups, group, measure, &number))
        return (struct value){.type = VALUE_NULL};
    if (schema_is_count(schema, measure))
        return value_of_count((uint64_t)(number.billionths / BILLION));
    if (schema_is_time(schema, measure))
        return (struct value){VALUE_TIME, .time_ns = schema_clamp_time(number.billionths)};
    return value_of_number(&number);
}

/* For any but a null or a real. */
static int128 billionths_of(struct value value)
{
    if (value.type == VALUE_COUNT)
        return (int128)value.count * BILLION;
    return value.type == VALUE_DECIMAL ? value.billionths : value.time_ns;
}

double value_to_double(struct value value)
{
    if (value.type == VALUE_NULL)
        return 0;
    if (value.type == VALUE_COUNT)
        return (double)value.count;
    return value.type == VALUE_REAL ? value.real : (double)billionths_of(value) / BILLION;
}

int value_compare(struct value a, struct value b)
{
    if (a.type == VALUE_NULL || b.type == VALUE_NULL)
        return (a.type != VALUE_NULL) - (b.type != VALUE_NULL);
    if (a.type == VALUE_REAL || b.type == VALUE_REAL)
        return (value_to_double(a) > value_to_double(b)) - (value_to_double(a) < value_to_double(b));
    return (billionths_of(a) > billionths_of(b)) - (billionths_of(a) < billionths_of(b));
}

void value_add_text(struct buffer *out, struct value value, const struct schema *schema)
{
    if (value.type == VALUE_COUNT) {
        buffer_add_number(out, value.count);
    } else if (value.type == VALUE_TIME) {
        buffer_add_text(out, time_text_of(value.time_ns, schema->zone).text);
    } else if (value.type != VALUE_NULL) {
        struct number number =
            value.type == VALUE_REAL ? number_of_real(value.real) : number_of_billionths(value.billionths);
        number_write(out, &number);
    }
}

void values_fini(struct values *values)
{
    free(values->items);
    *values = (struct values){0};
}

bool values_add(struct values *values, const struct schema *schema, size_t measure, struct value value)
{
    if (value.type == VALUE_NULL || (schema_is_count(schema, measure) && value.count == 0))
        return true;
    if (!ARRAY_RESERVE(values->items, values->capacity, values->count + 1))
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

bool values_set_to_group(struct values *values, const struct schema *schema, const struct groups *groups,
                         const struct group *group)
{
    values->count = 0;
    for (size_t i = 0; i < schema->measure_count; i++) {
        if (!values_add(values, schema, i, value_of_group(schema, groups, group, i)))
            return false;
    }
    return true;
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
