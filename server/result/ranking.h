/* Puts groups in the order in which they are shown. Private to the table and the verdict. */
#ifndef HAYRAKE_RESULT_RANKING_H
#define HAYRAKE_RESULT_RANKING_H

#include "server/result/groups/group_sum.h"
#include "server/result/value.h"

/* Below this, two counts or decimals differ as doubles if they differ at all. */
#define RANKING_EXACT_COUNT 0x1p53
#define RANKING_EXACT_DECIMAL 0x1p20

/* A group, with enough of its place in the order that few comparisons need to look at it. */
struct ranked_group {
    const struct group *group;
    int64_t time_ns;
    double size;   /* what it is ordered by, or its place among those values; the larger comes first */
    uint64_t word; /* for ranking_sort() */
};

struct ranking {
    const struct schema *schema;
    const struct groups *groups;
    bool ignores_time;
    bool ignores_having; /* its groups are sums of those that were kept */
    struct ranked_group *items;
    size_t count;
    struct reservation memory;
};

/* Whether it has no match, under patterns alone. */
bool ranking_leaves_out(const struct schema *schema, const struct group *group);

/* Whether formulas order or choose the groups, which rules out ranking_collect_first(). */
bool ranking_needs_all(const struct schema *schema);

/* Given the first four fields, lists the groups that are shown, in no order. This and the next two are false
 * when out of memory, and ranking_fini() follows either way. */
bool ranking_collect(struct ranking *ranking);
/* Lists only the first `count`, whatever their times, and takes no memory for the others, which it counts and
 * adds to `rest`. */
bool ranking_collect_first(struct ranking *ranking, size_t count, struct group_sum *rest,
                           uint64_t *rest_count);
bool ranking_copy_first(struct ranking *copy, const struct ranking *ranking, size_t count);
void ranking_fini(struct ranking *ranking);

/* Moves the first `count` in order, which are fewer than all, to the front, in no order. */
void ranking_select(const struct ranking *ranking, size_t count);
/* One step of that, for each `index` from 0 in turn: if that item is among the first so far, it changes
 * places with the one that no longer is. */
void ranking_offer(const struct ranking *ranking, size_t count, size_t index);
/* Sorts the first `count`. */
void ranking_sort(const struct ranking *ranking, size_t count);

/* Loads as many of the groups from `first` up to `end` as fit one batch. */
void ranking_load(const struct ranking *ranking, struct group_batch *batch, size_t first, size_t end);

/* Takes the period off a key if the schema has periods. TIME_NONE if it has none. */
static inline int64_t ranking_take_time(const struct schema *schema, struct bytes *key)
{
    struct bytes part;
    int64_t time_ns;
    if (schema->has_periods && key_take_part(key, &part) && key_part_to_time(part, &time_ns))
        return key_clamp_time(time_ns);
    return TIME_NONE;
}

static inline struct bytes ranking_key_after_time(const struct ranking *ranking, const struct group *group)
{
    struct bytes key = group_key(ranking->groups, group);
    (void)ranking_take_time(ranking->schema, &key);
    return key;
}

/* The formula by which groups are ordered, or NULL if that is their first measure. */
static inline const struct node *ranking_order_of(const struct schema *schema)
{
    return schema->formulas ? schema->formulas->order : NULL;
}

#endif
