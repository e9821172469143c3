/* Makes a table from the state of groups: settles the periods, cuts, and sorts. Runs on the thread that holds
 * the table. */
#include "proto/result/table_parts.h"

#include <stdlib.h>

/* What a group keeps of its key when it is combined with others. */
enum kept_parts {
    KEEP_PERIOD = 1,
    KEEP_OTHER_KEYS = 2
};

static struct groups *new_groups(const struct table *table)
{
    return groups_new(table->schema->shape, table->allowance);
}

static struct bytes key_after_time(const struct table *table, const struct groups *groups,
                                   const struct group *group)
{
    struct bytes key = group_key(groups, group);
    (void)ranking_take_time(table->schema, &key);
    return key;
}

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

/* NULL when out of memory. */
static struct groups *regroup_all(const struct table *table, unsigned kept)
{
    struct groups *into = new_groups(table);
    struct buffer key = {0};
    struct groups_cursor cursor = {0};
    bool good = into != NULL;
    for (const struct group *group; good && (group = groups_next(table->groups, &cursor));)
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
    table->groups = table->own_groups = regroup_all(table, KEEP_PERIOD | KEEP_OTHER_KEYS);
    return table->groups != NULL;
}

/* The `top` keys that are largest over all periods, which point into `totals`, in byte order. */
static struct bytes *choose_keys(const struct table *table, const struct groups *totals, size_t *top)
{
    struct ranking ranking = {.schema = table->schema, .groups = totals};
    if (!ranking_collect(&ranking))
        return NULL;
    if (*top < ranking.count)
        ranking_select(&ranking, *top);
    else
        *top = ranking.count;
    struct bytes *keys = calloc(*top + 1, sizeof *keys);
    for (size_t i = 0; keys && i < *top; i++)
        keys[i] = key_after_time(table, totals, ranking.items[i].group);
    if (keys)
        qsort(keys, *top, sizeof *keys, string_list_compare);
    free(ranking.items);
    return keys;
}

/* Moves the groups of the largest keys to the front. */
static bool select_keys(struct table *table, size_t top)
{
    struct groups *totals = regroup_all(table, KEEP_OTHER_KEYS);
    struct bytes *keys = totals ? choose_keys(table, totals, &top) : NULL;
    table->row_count = 0;
    for (size_t i = 0; keys && i < table->group_count; i++) {
        struct ranked_group row = table->rows[i];
        struct bytes key = key_after_time(table, table->groups, row.group);
        if (bsearch(&key, keys, top, sizeof *keys, string_list_compare)) {
            table->rows[i] = table->rows[table->row_count];
            table->rows[table->row_count++] = row;
        }
    }
    bool good = keys != NULL;
    free(keys);
    groups_free(totals);
    return good;
}

static bool sum_up_other(struct table *table)
{
    struct groups *sum = new_groups(table);
    struct group *other = sum ? groups_find_total(sum) : NULL;
    bool good = other != NULL;
    for (size_t i = table->row_count; good && i < table->group_count; i++)
        good = groups_combine(sum, other, table->rows[i].group);
    good = good && values_set_to_group(&table->other, table->schema, sum, other);
    groups_free(sum);
    return good;
}

static struct table *allocate(const struct schema *schema, const struct groups *groups, struct period period,
                              struct allowance *allowance)
{
    struct table *table = malloc(sizeof *table);
    if (!table)
        return NULL;
    *table = (struct table){.schema = schema, .period = period, .groups = groups, .allowance = allowance};
    table->row_values = calloc(1, sizeof *table->row_values);
    if (table->row_values && values_reserve(table->row_values, schema->measure_count))
        return table;
    table_free(table);
    return NULL;
}

static bool collect(struct table *table, struct ranking *ranking)
{
    *ranking = (struct ranking){.schema = table->schema, .groups = table->groups};
    bool good = ranking_collect(ranking);
    table->rows = ranking->items;
    table->group_count = table->row_count = ranking->count;
    return good;
}

static bool sum_up_other_by_period(struct table *table)
{
    struct table *other = allocate(table->schema, NULL, table->period, table->allowance);
    table->other_by_period = other;
    if (!other || !(other->groups = other->own_groups = new_groups(table)))
        return false;
    struct buffer key = {0};
    bool good = true;
    for (size_t i = table->row_count; good && i < table->group_count; i++)
        good = regroup(table, table->rows[i].group, KEEP_PERIOD, other->own_groups, &key);
    buffer_fini(&key);
    struct ranking ranking;
    return good && collect(other, &ranking);
}

static bool cut(struct table *table, struct ranking ranking, size_t top)
{
    const struct schema *schema = table->schema;
    if (schema->has_periods && schema->key_count > 1)
        return select_keys(table, top) && sum_up_other(table) &&
               (table->row_count == table->group_count || sum_up_other_by_period(table));
    ranking.ignores_time = true;
    ranking_select(&ranking, top);
    table->row_count = top;
    return sum_up_other(table);
}

static struct table *arrange(struct table *table, uint64_t top)
{
    struct ranking ranking;
    if (table && (!table->period.is_auto || settle_periods(table)) && collect(table, &ranking) &&
        (top == 0 || top >= ranking.count || cut(table, ranking, top))) {
        table->has_other = top > 0;
        return table;
    }
    table_free(table);
    return NULL;
}

struct table *table_new(const struct schema *schema, const struct groups *groups, uint64_t top,
                        struct allowance *allowance)
{
    return arrange(allocate(schema, groups, schema->period, allowance), top);
}

void table_keep_room(struct groups *groups)
{
    groups_keep_room(groups, sizeof(struct ranked_group));
}

bool table_can_cut(const struct table *table)
{
    return table->groups != NULL;
}

struct table *table_new_cut(const struct table *table, uint64_t top)
{
    if (!table_can_cut(table))
        return NULL;
    return arrange(allocate(table->schema, table->groups, table->period, table->allowance), top);
}

void table_free(struct table *table)
{
    for (struct table *next; table; table = next) {
        next = table->other_by_period;
        for (size_t i = 0; table->stored && i < table->row_count; i++)
            free(table->stored[i].values.items);
        free(table->stored);
        if (table->row_values)
            values_fini(table->row_values);
        free(table->row_values);
        free(table->rows);
        values_fini(&table->other);
        groups_free(table->own_groups);
        free(table);
    }
}
