/* Sorts groups, and selects the largest. Runs on the thread that makes the table. */
#include "server/result/ranking.h"

#include <math.h>
#include <stdlib.h>

/* Below this, two counts or decimals differ as doubles if they differ at all. */
#define EXACT_COUNT 0x1p53
#define EXACT_DECIMAL 0x1p20

int64_t ranking_take_time(const struct schema *schema, struct bytes *key)
{
    struct bytes part;
    int64_t time_ns;
    if (schema->has_periods && key_take_part(key, &part) && key_part_to_time(part, &time_ns))
        return schema_clamp_time(time_ns);
    return TIME_NONE;
}

static struct value value_of(const struct ranking *ranking, const struct group *group, size_t measure)
{
    return value_of_group(ranking->schema, ranking->groups, group, measure);
}

struct bytes ranking_key_after_time(const struct ranking *ranking, const struct group *group)
{
    struct bytes key = group_key(ranking->groups, group);
    (void)ranking_take_time(ranking->schema, &key);
    return key;
}

static struct bytes first_part(const struct ranking *ranking, const struct group *group)
{
    struct bytes key = ranking_key_after_time(ranking, group), part;
    (void)key_take_part(&key, &part);
    return part;
}

static struct bytes common_start(struct bytes a, struct bytes b)
{
    if (!a.data || !b.data)
        return a.data ? a : b;
    size_t size = 0;
    while (size < a.size && size < b.size && a.data[size] == b.data[size])
        size++;
    return bytes_first(a, size);
}

static uint64_t start_of(struct bytes part, size_t skipped)
{
    if (!part.data)
        return UINT64_MAX;
    uint64_t start = 0;
    for (size_t i = skipped; i < skipped + sizeof start; i++)
        start = start << 8 | (i < part.size ? part.data[i] : 0);
    return start;
}

/* A count of events or of matches is 0 if nothing was chosen. Any other measure can be 0 or null for a group
 * that has events. */
static bool is_empty(const struct ranking *ranking, const struct group *group)
{
    const struct group_shape *shape = ranking->schema->shape;
    for (size_t i = 0; i < shape->owner_count; i++) {
        enum measure_kind kind = ranking->schema->measures[shape->owners[i] - shape->measures].kind;
        if ((kind != MEASURE_EVENTS && kind != MEASURE_MATCH && kind != MEASURE_ANY) ||
            group_has_count(group, shape->owners[i]))
            return false;
    }
    return true;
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

bool ranking_collect(struct ranking *ranking)
{
    if (!allocate(ranking, groups_count(ranking->groups)))
        return false;
    ranking->count = 0;
    struct bytes common = {0};
    struct groups_cursor cursor = {0};
    for (const struct group *group; (group = groups_next(ranking->groups, &cursor));) {
        struct value first = value_of(ranking, group, 0);
        if (first.type == VALUE_COUNT && first.count == 0 && is_empty(ranking, group))
            continue;
        struct bytes key = group_key(ranking->groups, group);
        ranking->items[ranking->count++] =
            (struct ranked_group){group, ranking_take_time(ranking->schema, &key),
                                  first.type == VALUE_NULL ? -INFINITY : value_to_double(first), 0};
        common = common_start(common, first_part(ranking, group));
    }
    for (size_t i = 0; i < ranking->count; i++)
        ranking->items[i].key_start = start_of(first_part(ranking, ranking->items[i].group), common.size);
    return true;
}

static int compare_keys(struct bytes a, struct bytes b)
{
    int order = 0;
    for (struct bytes left, right; order == 0 && key_take_part(&a, &left) && key_take_part(&b, &right);)
        order = left.data && right.data ? bytes_compare(left, right) : !left.data - !right.data;
    return order;
}

static int compare_sizes(const struct ranking *ranking, const struct ranked_group *a,
                         const struct ranked_group *b)
{
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    if (fabs(a->size) < (schema_is_count(ranking->schema, 0) ? EXACT_COUNT : EXACT_DECIMAL))
        return 0;
    return value_compare(value_of(ranking, b->group, 0), value_of(ranking, a->group, 0));
}

static int compare(const void *left, const void *right, void *context)
{
    const struct ranked_group *a = left, *b = right;
    const struct ranking *ranking = context;
    int by_time = (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
    int order = by_time && !ranking->ignores_time ? by_time : compare_sizes(ranking, a, b);
    if (order == 0)
        order = by_time ? by_time : (a->key_start > b->key_start) - (a->key_start < b->key_start);
    return order ? order
                 : compare_keys(ranking_key_after_time(ranking, a->group),
                                ranking_key_after_time(ranking, b->group));
}

static void swap(struct ranked_group *a, struct ranked_group *b)
{
    struct ranked_group kept = *a;
    *a = *b;
    *b = kept;
}

/* In a heap of `count` whose root is the last in order. */
static void sift_down(const struct ranking *ranking, size_t count, size_t parent)
{
    struct ranked_group *heap = ranking->items;
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && compare(&heap[child], &heap[child + 1], (void *)ranking) < 0)
            child++;
        if (compare(&heap[parent], &heap[child], (void *)ranking) >= 0)
            break;
        swap(&heap[parent], &heap[child]);
    }
}

static void make_heap(const struct ranking *ranking, size_t count)
{
    for (size_t parent = count / 2; parent-- > 0;)
        sift_down(ranking, count, parent);
}

void ranking_select(const struct ranking *ranking, size_t count)
{
    make_heap(ranking, count);
    for (size_t i = count; i < ranking->count; i++) {
        if (compare(&ranking->items[i], ranking->items, (void *)ranking) < 0) {
            swap(&ranking->items[i], ranking->items);
            sift_down(ranking, count, 0);
        }
    }
}

/* The C library's sort takes as much memory again. Without that, a heap sorts in place, but more slowly. */
void ranking_sort(const struct ranking *ranking, size_t count)
{
    struct reservation copy = {0};
    if (reservation_resize(&copy, count * sizeof *ranking->items)) {
        qsort_r(ranking->items, count, sizeof *ranking->items, compare, (void *)ranking);
        reservation_release(&copy);
        return;
    }
    for (make_heap(ranking, count); count-- > 1; sift_down(ranking, count, 0))
        swap(ranking->items, &ranking->items[count]);
}
