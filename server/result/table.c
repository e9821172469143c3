/* Makes a table from the state of groups, by settling the periods and cutting, or from what a document shows.
 * Runs on the thread that holds the table. */
#include "server/result/table.h"

#include <stdlib.h>

#include "proto/base/array.h"

/* What a group keeps of its key when it is combined with others. */
enum kept_parts {
    KEEP_PERIOD = 1,
    KEEP_OTHER_KEYS = 2
};

/* Adds a group of a table with periods to `into`, under a key whose other parts are null. */
static bool regroup(const struct table *table, const struct group *group, unsigned kept, struct groups *into,
                    struct buffer *key)
{
    struct bytes rest = group_key(table->groups, group), period = {0};
    int64_t time_ns = ranking_take_time(table->schema, &rest);
    uint8_t storage[KEY_TIME_BYTES];
    if ((kept & KEEP_PERIOD) && time_ns != TIME_NONE)
        period = key_part_of_time(period_start(table->period, table->schema->zone, time_ns), storage);
    buffer_truncate(key, 0);
    key_add_part(key, period);
    if (kept & KEEP_OTHER_KEYS)
        buffer_add(key, rest);
    for (size_t i = 1; !(kept & KEEP_OTHER_KEYS) && i < table->schema->key_count; i++)
        key_add_part(key, (struct bytes){0});
    struct group *target = key->failed ? NULL : groups_find(into, buffer_bytes(key));
    return target && groups_combine(into, target, group);
}

/* The groups of `all`, or if that is NULL every one. NULL when out of memory. */
static struct groups *regroup_all(const struct table *table, const struct ranking *all, unsigned kept)
{
    struct groups *into = groups_new(table->schema->shape, NULL);
    struct buffer key = {0};
    struct groups_cursor cursor = {0};
    bool good = into != NULL;
    for (size_t i = 0; all && good && i < all->count; i++)
        good = regroup(table, all->items[i].group, kept, into, &key);
    for (const struct group *group; !all && good && (group = groups_next(table->groups, &cursor));)
        good = regroup(table, group, kept, into, &key);
    buffer_fini(&key);
    if (good)
        return into;
    groups_free(into);
    return NULL;
}

/* With `auto`, each part of the count chose a length for its own times, which divides the one for all. */
static bool settle_periods(struct table *table)
{
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    struct groups_cursor cursor = {0};
    for (const struct group *group; (group = groups_next(table->groups, &cursor));) {
        struct bytes key = group_key(table->groups, group);
        int64_t time_ns = ranking_take_time(table->schema, &key);
        first_ns = time_ns != TIME_NONE && time_ns < first_ns ? time_ns : first_ns;
        last_ns = time_ns > last_ns ? time_ns : last_ns;
    }
    if (first_ns > last_ns)
        first_ns = last_ns = 0;
    table->period = period_choose(table->schema->zone, first_ns, last_ns);
    table->groups = table->own_groups = regroup_all(table, NULL, KEEP_PERIOD | KEEP_OTHER_KEYS);
    return table->groups != NULL;
}

/* The `top` keys that are largest over all periods, which point into `totals`, in byte order. */
static bool choose_keys(const struct table *table, const struct groups *totals, size_t top,
                        struct buffer *keys)
{
    struct ranking ranking = {.schema = table->schema, .groups = totals, .ignores_having = true};
    bool good = ranking_collect(&ranking);
    if (top < ranking.count)
        ranking_select(&ranking, top);
    for (size_t i = 0; i < top && i < ranking.count; i++) {
        struct bytes key = ranking_key_after_time(&ranking, ranking.items[i].group);
        buffer_add(keys, (struct bytes){(const uint8_t *)&key, sizeof key});
    }
    ranking_fini(&ranking);
    if (keys->size > 0)
        qsort(keys->data, keys->size / sizeof(struct bytes), sizeof(struct bytes), string_list_compare);
    return good && !keys->failed;
}

/* Moves the groups of the largest keys to the front. */
static bool select_keys(struct table *table, const struct ranking *all, size_t top)
{
    struct groups *totals = regroup_all(table, all, KEEP_OTHER_KEYS);
    struct buffer keys = {0};
    bool good = totals && choose_keys(table, totals, top, &keys);
    table->row_count = 0;
    for (size_t i = 0; good && i < all->count; i++) {
        struct ranked_group row = all->items[i];
        struct bytes key = ranking_key_after_time(all, row.group);
        if (bsearch(&key, buffer_text(&keys), keys.size / sizeof key, sizeof key, string_list_compare)) {
            all->items[i] = all->items[table->row_count];
            all->items[table->row_count++] = row;
        }
    }
    buffer_fini(&keys);
    groups_free(totals);
    return good;
}

static bool read_sum(struct group_sum *sum, const struct schema *schema, struct values *values)
{
    return group_sum_finish(sum) && values_set_to_total(values, schema, sum->total);
}

static bool sum_up_other(struct table *table, const struct ranking *all)
{
    struct group_sum sum;
    group_sum_init(&sum, table->schema->shape);
    for (size_t i = table->row_count; i < all->count; i++)
        group_sum_add(&sum, all->items[i].group);
    bool good = read_sum(&sum, table->schema, &table->other);
    group_sum_fini(&sum);
    return good;
}

static struct table *allocate(const struct schema *schema, const struct groups *groups, struct period period)
{
    struct table *table = malloc(sizeof *table);
    if (!table)
        return NULL;
    *table = (struct table){.schema = schema, .period = period, .groups = groups};
    if (ARRAY_RESERVE(table->row_values.items, table->row_values.capacity, schema->measure_count) &&
        (!schema->formulas || ((table->batch = schema_new_batch(schema)) &&
                               (!schema->has_periods || (table->filler = schema_new_batch(schema))))))
        return table;
    table_free(table);
    return NULL;
}

static bool collect(struct table *table, bool ignores_having)
{
    table->ranking = (struct ranking){table->schema, table->groups, .ignores_having = ignores_having};
    bool good = ranking_collect(&table->ranking);
    table->group_count = table->row_count = table->ranking.count;
    return good;
}

static bool sum_up_other_by_period(struct table *table, const struct ranking *all)
{
    struct table *other = allocate(table->schema, NULL, table->period);
    table->other_by_period = other;
    if (!other || !(other->groups = other->own_groups = groups_new(table->schema->shape, NULL)))
        return false;
    struct buffer key = {0};
    bool good = true;
    for (size_t i = table->row_count; good && i < all->count; i++)
        good = regroup(table, all->items[i].group, KEEP_PERIOD, other->own_groups, &key);
    buffer_fini(&key);
    return good && collect(other, true);
}

static bool cuts_keys(const struct schema *schema)
{
    return schema->has_periods && schema->key_count > 1 && !schema->is_sorted;
}

/* Gives a table that has no ranking the `top` of `all`, which has more, and whose order it changes. */
static bool cut(struct table *table, struct ranking all, size_t top)
{
    table->has_other = all.ignores_time = true;
    table->group_count = all.count;
    table->row_count = top;
    if (!cuts_keys(table->schema))
        ranking_select(&all, top);
    else if (!select_keys(table, &all, top) ||
             (table->row_count < all.count && !sum_up_other_by_period(table, &all)))
        return false;
    return sum_up_other(table, &all) && ranking_copy_first(&table->ranking, &all, table->row_count);
}

/* The rows and the rest together give the total too, which saves another pass over the groups. */
static bool collect_top(struct table *table, size_t top)
{
    struct group_sum sum;
    uint64_t rest_count = 0;
    group_sum_init(&sum, table->schema->shape);
    table->ranking = (struct ranking){table->schema, .groups = table->groups};
    bool good = ranking_collect_first(&table->ranking, top, &sum, &rest_count) &&
                (rest_count == 0 || read_sum(&sum, table->schema, &table->other));
    table->row_count = table->ranking.count;
    table->group_count = table->row_count + rest_count;
    if (good && table->group_count == groups_count(table->groups) && !table->schema->shape->overlaps &&
        !table->schema->formulas) {
        for (size_t i = 0; i < table->row_count; i++)
            group_sum_add(&sum, table->ranking.items[i].group);
        good = table->has_total = read_sum(&sum, table->schema, &table->total);
    }
    group_sum_fini(&sum);
    return good;
}

static bool arrange(struct table *table, uint64_t top)
{
    if (table->period.is_auto && !settle_periods(table))
        return false;
    table->has_other = top > 0;
    if (top > 0 && top < groups_count(table->groups) && !cuts_keys(table->schema) &&
        !ranking_needs_all(table->schema))
        return collect_top(table, top);
    if (!collect(table, false))
        return false;
    if (top == 0 || top >= table->group_count)
        return true;
    struct ranking all = table->ranking;
    table->ranking = (struct ranking){0};
    bool good = cut(table, all, top);
    ranking_fini(&all);
    return good;
}

struct table *table_new(const struct schema *schema, const struct groups *groups, uint64_t top)
{
    struct table *table = allocate(schema, groups, schema->period);
    if (table && arrange(table, top))
        return table;
    table_free(table);
    return NULL;
}

/* A table that has all the groups lends its ranking, which can take as much memory as they do. */
struct table *table_new_cut(struct table *table, uint64_t top)
{
    struct table *made = table->groups ? allocate(table->schema, table->groups, table->period) : NULL;
    bool lends = table->row_count == table->group_count && top < table->group_count;
    if (lends)
        table->is_sorted = false;
    if (made && (lends ? cut(made, table->ranking, top) : arrange(made, top)))
        return made;
    table_free(made);
    return NULL;
}

struct table *table_new_of_periods(const struct table *table)
{
    struct table *made = allocate(table->schema, NULL, table->period);
    if (made && (made->groups = made->own_groups = regroup_all(table, NULL, KEEP_PERIOD)) &&
        collect(made, false))
        return made;
    table_free(made);
    return NULL;
}

struct table *table_new_stored(const struct schema *schema)
{
    return allocate(schema, NULL, schema->period);
}

bool table_store_row(struct table *table, struct bytes key, const struct values *values)
{
    size_t values_size = values_copy_size(values);
    struct stored_group *row = (void *)buffer_reserve(&table->stored, sizeof *row);
    struct measure_value *items = row ? malloc(values_size + key.size) : NULL;
    if (!items)
        return false;
    key.data = memcpy((uint8_t *)items + values_size, key.data, key.size);
    *row = (struct stored_group){key, values_copy(values, items)};
    buffer_commit(&table->stored, sizeof *row);
    table->row_count++;
    return true;
}

void table_store_end(struct table *table)
{
    if (!table->period.is_auto)
        return;
    table->has_guessed_period = true;
    int64_t first_ns = table->row_count ? table_time_of(table, 0) : 0, last_ns = first_ns;
    for (size_t i = 1; i < table->row_count; i++) {
        int64_t time_ns = table_time_of(table, i);
        first_ns = time_ns < first_ns ? time_ns : first_ns;
        last_ns = time_ns > last_ns ? time_ns : last_ns;
    }
    table->period = period_choose(table->schema->zone, first_ns == TIME_NONE ? 0 : first_ns,
                                  last_ns == TIME_NONE ? 0 : last_ns);
}

void table_free(struct table *table)
{
    for (struct table *next; table; table = next) {
        next = table->other_by_period;
        for (size_t i = 0; i < table->stored.size / sizeof(struct stored_group); i++)
            free(((struct stored_group *)table->stored.data)[i].values.items);
        buffer_fini(&table->stored);
        values_fini(&table->row_values);
        group_batch_free(table->batch);
        group_batch_free(table->filler);
        ranking_fini(&table->ranking);
        values_fini(&table->other);
        values_fini(&table->total);
        groups_free(table->own_groups);
        free(table);
    }
}
