/* What a result holds: its measures with their kinds, and the keys of its groups. Read-only once made. */
#ifndef HAYRAKE_RESULT_SINKS_SCHEMA_H
#define HAYRAKE_RESULT_SINKS_SCHEMA_H

#include "proto/base/number.h"
#include "proto/query/query.h"
#include "proto/time/period.h"
#include "server/result/groups/shape.h"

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
    size_t example_limit;               /* --show */
    struct group_shape *shape;
    const struct zone *zone;
    struct period period;
    int64_t since_ns, until_ns; /* TIME_NONE where the window is open */
};

/* It borrows from `query`, which is finished. False when out of memory. */
bool schema_init(struct schema *schema, const struct query *query);
void schema_fini(struct schema *schema);

/* Whether a measure's value is a count, which is never null. */
static inline bool schema_is_count(const struct schema *schema, size_t measure)
{
    enum measure_kind kind = schema->measures[measure].kind;
    return !measure_has_field(kind) || kind == MEASURE_DISTINCT;
}

/* Whether it is a time. */
bool schema_is_time(const struct schema *schema, size_t measure);
bool schema_key_is_time(const struct schema *schema, size_t key);
/* State from outside may hold any number where a time should be. */
int64_t schema_clamp_time(int128 time_ns);

/* The shape of the groups of a query that reads events. The caller free()s it. NULL when out of memory. */
struct group_shape *schema_new_shape(const struct query *query);

#endif
