/* What a result holds: its measures with their kinds, and the keys of its groups. Read-only once made. */
#ifndef HAYRAKE_RESULT_SINKS_SCHEMA_H
#define HAYRAKE_RESULT_SINKS_SCHEMA_H

#include "proto/base/number.h"
#include "proto/query/query.h"
#include "proto/time/period.h"
#include "server/result/formulas/formulas.h"
#include "server/result/sinks/example.h"

#define SCHEMA_MAX_KEYS (QUERY_MAX_BY + 1)
#define SCHEMA_TIME_FIELD "_time"
#define SCHEMA_SERVER_FIELD "_server"

/* A zeroed schema may be finished. */
struct schema {
    size_t measure_count;
    const struct measure *measures;
    const struct bytes *labels; /* of the measures: "lines", "p99:took_ms" */

    /* The rest is for a query that reads events. */
    unsigned sinks; /* a bit for each row of their table that the query wants */
    size_t key_count;
    struct bytes keys[SCHEMA_MAX_KEYS]; /* the names of a group's keys */
    bool has_periods;                   /* --every: the first key is `_time`, the start of a period */
    bool lists_fields;                  /* --fields: the keys are those of field_list.h */
    uint64_t top;                       /* or 0 */
    struct example_rules examples;
    bool is_sorted;  /* --sort */
    bool has_having; /* and it is no shard, which keeps all its groups */
    const struct query *query;
    const struct formulas *formulas; /* or NULL */
    struct formulas *own_formulas;
    struct group_shape *shape; /* it has the measures, and then the calls of the formulas */
    const struct zone *zone;
    struct period period;
    int64_t since_ns, until_ns; /* TIME_NONE where the window is open */
};

/* It borrows from `query`, which is finished, and from the formulas of its plan. Without those it makes its
 * own, which finds their mistakes and compiles their regexes. */
bool schema_init(struct schema *schema, const struct query *query, const struct formulas *planned,
                 struct error *error);
void schema_fini(struct schema *schema);

/* The type of a measure's values that are not null, where VALUE_DECIMAL stands for any number. */
static inline enum value_type schema_type_of(const struct schema *schema, size_t measure)
{
    const struct measure *of = &schema->measures[measure];
    if (measure_is_tally(of->kind) || of->kind == MEASURE_DISTINCT)
        return VALUE_COUNT;
    if (schema->formulas && schema->formulas->measures[measure].type)
        return schema->formulas->measures[measure].type;
    bool is_extreme = of->kind == MEASURE_MIN || of->kind == MEASURE_MAX;
    return is_extreme && bytes_equal(of->field, bytes_of(SCHEMA_TIME_FIELD)) ? VALUE_TIME : VALUE_DECIMAL;
}

/* Whether a measure's value is a count, which is never null. */
static inline bool schema_is_count(const struct schema *schema, size_t measure)
{
    return schema_type_of(schema, measure) == VALUE_COUNT;
}

/* Whether it is a count or another number. */
static inline bool schema_is_number(const struct schema *schema, size_t measure)
{
    return schema_type_of(schema, measure) < VALUE_TIME;
}

/* Whether that of two sets of events is the sum of theirs. */
static inline bool schema_adds_up(const struct schema *schema, size_t measure)
{
    enum measure_kind kind = schema->measures[measure].kind;
    return kind == MEASURE_FORMULA ? schema->formulas->measures[measure].adds_up
                                   : measure_is_tally(kind) || kind == MEASURE_SUM;
}

bool schema_key_is_time(const struct schema *schema, size_t key);

/* For a schema that has formulas. NULL when out of memory. */
struct group_batch *schema_new_batch(const struct schema *schema);

#endif
