/* Makes a table from the groups that a document shows. Runs on the thread that holds the table. */
#include "server/result/table_parts.h"

#include <stdlib.h>

struct table *table_new_stored(const struct schema *schema)
{
    struct table *table = malloc(sizeof *table);
    if (table)
        *table = (struct table){.schema = schema, .period = schema->period};
    return table;
}

static bool make_room(struct table *table)
{
    if (table->row_count < table->stored_capacity)
        return true;
    size_t capacity = 2 * table->stored_capacity + 16;
    struct stored_group *stored = reallocarray(table->stored, capacity, sizeof *stored);
    if (!stored)
        return false;
    table->stored = stored;
    table->stored_capacity = capacity;
    return true;
}

/* The key follows the values, in their block. */
bool table_store_row(struct table *table, struct bytes key, const struct values *values)
{
    size_t values_size = values->count * sizeof *values->items;
    struct measure_value *items = make_room(table) ? malloc(values_size + key.size) : NULL;
    if (!items)
        return false;
    if (values_size)
        memcpy(items, values->items, values_size);
    key.data = memcpy(items + values->count, key.data, key.size);
    table->stored[table->row_count++] = (struct stored_group){key, {items, values->count, values->count}};
    return true;
}

static int64_t time_of_row(const struct table *table, size_t index)
{
    struct bytes key = table->stored[index].key;
    int64_t time_ns = ranking_take_time(table->schema, &key);
    return time_ns == TIME_NONE ? 0 : time_ns;
}

bool table_store_end(struct table *table, uint64_t group_count, const struct values *other)
{
    size_t count = table->row_count;
    table->group_count = group_count;
    table->has_other = other != NULL;
    if (table->period.is_auto)
        table->period = period_choose(table->schema->zone, count ? time_of_row(table, 0) : 0,
                                      count ? time_of_row(table, count - 1) : 0);
    for (size_t i = 0; other && i < other->count; i++) {
        if (!values_add(&table->other, table->schema, other->items[i].measure, other->items[i].value))
            return false;
    }
    return true;
}
