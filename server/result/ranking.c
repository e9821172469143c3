/* Lists the groups that are shown, each with what it is ordered by. Runs on the thread that makes the table.
 */
#include "server/result/ranking.h"

#include <math.h>
#include <stdlib.h>

/* A count of events or of matches is 0 if nothing was chosen. Any other measure can be 0 or null for a group
 * that has events. */
bool ranking_leaves_out(const struct schema *schema, const struct group *group)
{
    const struct group_shape *shape = schema->shape;
    for (size_t i = 0; i < shape->owner_count; i++) {
        size_t place = (size_t)(shape->owners[i] - shape->measures);
        if (place >= schema->measure_count)
            break;
        enum measure_kind kind = schema->measures[place].kind;
        if ((kind != MEASURE_EVENTS && kind != MEASURE_MATCH && kind != MEASURE_ANY) ||
            group_has_count(group, shape->owners[i]))
            return false;
    }
    return !query_has_role(schema->query, ROLE_MEASURE);
}

static bool allocate(struct ranking *ranking, size_t count)
{
    size_t size = (count + 1) * sizeof *ranking->items;
    ranking->items = reservation_resize(&ranking->memory, size) ? malloc(size) : NULL;
    return ranking->items != NULL;
}

void ranking_fini(struct ranking *ranking)
{
    free(ranking->items);
    reservation_release(&ranking->memory);
}

bool ranking_copy_first(struct ranking *copy, const struct ranking *ranking, size_t count)
{
    *copy = (struct ranking){ranking->schema, ranking->groups, .count = count};
    if (!allocate(copy, count))
        return false;
    memcpy(copy->items, ranking->items, count * sizeof *copy->items);
    return true;
}

static double size_of(struct value value)
{
    return value.type == VALUE_NULL ? -INFINITY : value_to_double(value);
}

void ranking_load(const struct ranking *ranking, struct group_batch *batch, size_t first, size_t end)
{
    batch->count = 0;
    for (size_t i = first; i < end; i++) {
        const struct group *group = ranking->items[i].group;
        if (!group_batch_add(batch, group, group_key(ranking->groups, group)))
            break;
    }
    group_batch_load(batch);
}

/* A text is ordered as a level or a number if it is one. */
static struct value sort_value(const struct node *order, struct group_batch *batch, size_t place)
{
    struct value value = value_of_node(order, batch, place);
    struct number number;
    int level =
        value.type == VALUE_TEXT && node_type(order) == TYPE_LEVEL ? layout_level_rank(value.text) : -1;
    if (level >= 0)
        return value_of_count((uint64_t)level);
    return value.type == VALUE_TEXT && number_parse(value.text, false, &number) ? value_of_number(&number)
                                                                                : value;
}

static bool fits_double(struct value value)
{
    if (value.type == VALUE_DECIMAL && fabs(value_to_double(value)) >= RANKING_EXACT_DECIMAL)
        return value.billionths % BILLION == 0 && fabs(value_to_double(value)) < RANKING_EXACT_COUNT;
    return value.type != VALUE_TIME && !value_has_text(value);
}

/* Drops the groups that --having does not keep, and gives the others their sizes. Tells whether those are
 * exact. */
static bool apply_formulas(struct ranking *ranking, struct group_batch *batch)
{
    const struct formulas *formulas = ranking->schema->formulas;
    size_t kept = 0;
    bool are_exact = true;
    for (size_t first = 0; first < ranking->count; first += batch->count) {
        ranking_load(ranking, batch, first, ranking->count);
        if (ranking->schema->has_having && !ranking->ignores_having)
            group_batch_keep(batch);
        FOR_EACH_EVENT (place, &batch->batch.selection) {
            struct ranked_group *item = &ranking->items[kept++];
            *item = ranking->items[first + place];
            if (!formulas->order)
                continue;
            struct value value = sort_value(formulas->order, batch, place);
            item->size =
                formulas->is_ascending && value.type != VALUE_NULL ? -size_of(value) : size_of(value);
            are_exact &= fits_double(value);
        }
    }
    ranking->count = kept;
    return are_exact;
}

struct sorted_value {
    struct value value;
    struct ranked_group *item;
};

/* The one that is shown later is less. Either way numbers come first, then texts, and then nulls. */
static int compare_values(const void *left, const void *right, void *is_ascending)
{
    struct value a = ((const struct sorted_value *)left)->value,
                 b = ((const struct sorted_value *)right)->value;
    bool are_alike = a.type != VALUE_NULL && b.type != VALUE_NULL && value_has_text(a) == value_has_text(b);
    return are_alike && *(const bool *)is_ascending ? value_compare(b, a) : value_compare(a, b);
}

/* For values that doubles cannot tell apart: makes each size the place of its value among them all. */
static bool rank_values(const struct ranking *ranking, struct group_batch *batch)
{
    const struct formulas *formulas = ranking->schema->formulas;
    struct text_arena texts = {0};
    struct reservation memory = {0};
    size_t size = ranking->count * sizeof(struct sorted_value);
    struct sorted_value *all = reservation_resize(&memory, 2 * size) ? malloc(size) : NULL;
    for (size_t i = 0; all && i < ranking->count; i++) {
        if (i % LAYOUT_BATCH_EVENTS == 0)
            ranking_load(ranking, batch, i, ranking->count);
        all[i] = (struct sorted_value){sort_value(formulas->order, batch, i % LAYOUT_BATCH_EVENTS),
                                       &ranking->items[i]};
        if (value_has_text(all[i].value))
            all[i].value.text = text_arena_copy(&texts, all[i].value.text);
    }
    bool good = all && !texts.failed, is_ascending = formulas->is_ascending;
    if (good)
        qsort_r(all, ranking->count, sizeof *all, compare_values, &is_ascending);
    for (size_t i = 0; good && i < ranking->count; i++)
        all[i].item->size = i > 0 && compare_values(&all[i - 1], &all[i], &is_ascending) == 0
                                ? all[i - 1].item->size
                                : (double)i;
    free(all);
    reservation_release(&memory);
    text_arena_fini(&texts);
    return good;
}

static bool use_formulas(struct ranking *ranking)
{
    struct group_batch *batch = schema_new_batch(ranking->schema);
    if (!batch)
        return false;
    bool good =
        (apply_formulas(ranking, batch) || rank_values(ranking, batch)) && !group_batch_lacked_memory(batch);
    group_batch_free(batch);
    return good;
}

/* A formula gives it later. */
static inline double first_size(const struct schema *schema, const struct group *group)
{
    if (ranking_order_of(schema))
        return 0;
    return value_is_plain_count(schema, 0) ? (double)group_count(group, schema->shape->measures)
                                           : size_of(value_of_group(schema, group, 0));
}

/* False if the group is not shown. */
static inline bool rank(const struct ranking *ranking, const struct group *group, struct ranked_group *item)
{
    const struct schema *schema = ranking->schema;
    struct bytes key = schema->has_periods ? group_key(ranking->groups, group) : (struct bytes){0};
    *item = (struct ranked_group){group, ranking_take_time(schema, &key), first_size(schema, group), 0};
    return item->size != 0 || !ranking_leaves_out(schema, group);
}

bool ranking_needs_all(const struct schema *schema)
{
    return ranking_order_of(schema) || schema->has_having;
}

bool ranking_collect(struct ranking *ranking)
{
    if (!allocate(ranking, groups_count(ranking->groups)))
        return false;
    ranking->count = 0;
    struct groups_cursor cursor = {0};
    for (const struct group *group; (group = groups_next(ranking->groups, &cursor));)
        ranking->count += rank(ranking, group, &ranking->items[ranking->count]);
    return !ranking_needs_all(ranking->schema) || use_formulas(ranking);
}

bool ranking_collect_first(struct ranking *ranking, size_t count, struct group_sum *rest,
                           uint64_t *rest_count)
{
    if (!allocate(ranking, count))
        return false;
    ranking->count = *rest_count = 0;
    ranking->ignores_time = true;
    struct groups_cursor cursor = {0};
    for (const struct group *group; (group = groups_next(ranking->groups, &cursor));) {
        if (!rank(ranking, group, &ranking->items[ranking->count]))
            continue;
        /* Nearly all are smaller than the last one that is kept, which is the first item. */
        if (ranking->count < count || ranking->items[count].size >= ranking->items->size)
            ranking_offer(ranking, count, ranking->count);
        if (ranking->count < count) {
            ranking->count++;
        } else {
            group_sum_add(rest, ranking->items[count].group);
            ++*rest_count;
        }
    }
    ranking->ignores_time = false;
    return true;
}
