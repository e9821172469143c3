/* Reads a table, and fills in its empty periods. Runs on the thread that holds the table. */
#include "server/result/table.h"

/* Groups lie all over memory. Each is prefetched this many rows ahead, and its cells half as many. */
#define ROW_LEAD 16

static const struct stored_group *stored_at(const struct table *table, size_t index)
{
    return (const struct stored_group *)table->stored.data + index;
}

static struct bytes key_of(const struct table *table, size_t index)
{
    return table->groups ? group_key(table->groups, table->ranking.items[index].group)
                         : stored_at(table, index)->key;
}

int64_t table_time_of(const struct table *table, size_t index)
{
    struct bytes key = key_of(table, index);
    return ranking_take_time(table->schema, &key);
}

bool table_period_is_partial(const struct table *table, int64_t start_ns)
{
    const struct schema *schema = table->schema;
    return (schema->since_ns != TIME_NONE && start_ns < schema->since_ns) ||
           (schema->until_ns != TIME_NONE &&
            period_next(table->period, schema->zone, start_ns) > schema->until_ns);
}

static void sort(struct table *table)
{
    ranking_sort(&table->ranking, table->row_count);
    table->is_sorted = true;
    if (table->batch)
        table->batch->count = 0;
}

void table_cursor_init(struct table_cursor *cursor, const struct table *table, bool fills)
{
    const struct schema *schema = table->schema;
    if (table->groups && !table->is_sorted)
        sort((struct table *)table);
    *cursor = (struct table_cursor){.table = table, .next_period_ns = TIME_NONE, .gap_end_ns = TIME_NONE};
    bool ranks_periods = table->has_other && schema->key_count == 1;
    if (!fills || !schema->has_periods || ranks_periods || schema->is_sorted || schema->has_having ||
        table->row_count < table->group_count)
        return;
    cursor->fillers_left = TABLE_MAX_EMPTY_PERIODS;
    if (schema->since_ns != TIME_NONE)
        cursor->next_period_ns = period_start(table->period, schema->zone, schema->since_ns);
}

/* Where the empty periods that may lie before the next row end. */
static int64_t end_of_gap(const struct table_cursor *cursor)
{
    const struct table *table = cursor->table;
    return cursor->index < table->row_count ? table_time_of(table, cursor->index) : table->schema->until_ns;
}

/* Near enough, since a month or a day with a change of the clock is a little longer or shorter. */
static uint64_t periods_between(struct period period, int64_t start_ns, int64_t end_ns)
{
    int64_t seconds = period.months ? period.months * DAY_S * 30 : period.seconds;
    return (uint64_t)((end_ns / SECOND_NS - start_ns / SECOND_NS) / seconds);
}

static bool is_in_gap(struct table_cursor *cursor)
{
    int64_t start_ns = cursor->next_period_ns;
    if (cursor->fillers_left == 0 || start_ns == TIME_NONE)
        return false;
    if (start_ns < cursor->gap_end_ns)
        return true;
    int64_t end_ns = end_of_gap(cursor);
    if (start_ns >= end_ns || periods_between(cursor->table->period, start_ns, end_ns) > cursor->fillers_left)
        return false;
    cursor->gap_end_ns = end_ns;
    return true;
}

static struct bytes spell_time(struct table_cursor *cursor, size_t place, int64_t time_ns)
{
    cursor->times[place] = time_text_of(key_clamp_time(time_ns), cursor->table->schema->zone);
    return bytes_of(cursor->times[place].text);
}

static void enter_period(struct table_cursor *cursor, int64_t time_ns)
{
    const struct table *table = cursor->table;
    if (time_ns == TIME_NONE) {
        cursor->row.keys[0] = (struct bytes){0};
        cursor->row.is_partial = false;
    } else if (!cursor->row.keys[0].data || time_ns != cursor->row.time_ns) {
        cursor->row.keys[0] = spell_time(cursor, 0, time_ns);
        cursor->row.is_partial = table_period_is_partial(table, time_ns);
        if (cursor->fillers_left)
            cursor->next_period_ns = period_next(table->period, table->schema->zone, time_ns);
    }
    cursor->row.time_ns = time_ns;
}

static void read_keys(struct table_cursor *cursor, struct bytes key)
{
    const struct schema *schema = cursor->table->schema;
    for (size_t i = schema->has_periods; i < schema->key_count; i++) {
        struct bytes *part = &cursor->row.keys[i];
        int64_t time_ns;
        (void)key_take_part(&key, part);
        if (schema_key_is_time(schema, i) && key_part_to_time(*part, &time_ns))
            *part = spell_time(cursor, 1, time_ns);
    }
}

/* Formulas are worked out for a batch of rows at a time. */
static const struct values *read_values(struct table *table, size_t index)
{
    struct group_batch *batch = table->batch;
    if (batch && (index < table->first_loaded || index >= table->first_loaded + batch->count)) {
        table->first_loaded = index;
        ranking_load(&table->ranking, batch, index, table->row_count);
    }
    table->has_lost_values |=
        !values_set_to_group(&table->row_values, table->schema, table->ranking.items[index].group, batch,
                             index - table->first_loaded);
    return &table->row_values;
}

/* A formula can have a value without any event. */
static const struct values *read_filler_values(struct table *table, int64_t time_ns)
{
    struct group_batch *batch = table->filler;
    uint8_t key[1 + KEY_TIME_BYTES], storage[KEY_TIME_BYTES];
    values_clear(&table->row_values);
    if (!batch)
        return &table->row_values;
    (void)key_put_part(key, key_part_of_time(time_ns, storage));
    batch->count = 0;
    (void)group_batch_add(batch, NULL, (struct bytes){key, sizeof key});
    group_batch_load(batch);
    table->has_lost_values |=
        !values_set_to_group(&table->row_values, table->schema, batch->groups[0], batch, 0);
    return &table->row_values;
}

static void fetch_ahead(const struct table *table, size_t index)
{
    if (!table->groups || index + ROW_LEAD >= table->row_count)
        return;
    group_prefetch(table->groups, table->ranking.items[index + ROW_LEAD].group);
    group_prefetch_cells(table->schema->shape, table->ranking.items[index + ROW_LEAD / 2].group);
}

const struct table_row *table_next(struct table_cursor *cursor)
{
    struct table *table = (struct table *)cursor->table;
    struct table_row *row = &cursor->row;
    row->is_filler = is_in_gap(cursor);
    if (row->is_filler) {
        enter_period(cursor, cursor->next_period_ns);
        cursor->fillers_left--;
        read_keys(cursor, (struct bytes){0});
        row->values = read_filler_values(table, row->time_ns);
        return row;
    }
    if (cursor->index == table->row_count)
        return NULL;
    size_t index = cursor->index++;
    fetch_ahead(table, index);
    struct bytes key = key_of(table, index);
    enter_period(cursor, ranking_take_time(table->schema, &key));
    read_keys(cursor, key);
    row->values = table->groups ? read_values(table, index) : &stored_at(table, index)->values;
    return row;
}

bool table_can_be_sliced(const struct table_cursor *cursor)
{
    return cursor->table->groups && !cursor->table->batch && cursor->fillers_left == 0;
}

void table_slice_init(struct table *slice, const struct table *table, size_t first, size_t count)
{
    *slice = (struct table){table->schema,
                            count,
                            count,
                            table->period,
                            .groups = table->groups,
                            .ranking.items = table->ranking.items + first,
                            .is_sorted = true};
}

void table_slice_fini(struct table *slice)
{
    values_fini(&slice->row_values);
}
