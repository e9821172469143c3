/* What a result holds: its measures with their kinds, and the keys of its groups. Read-only once made. */
#ifndef HAYRAKE_RESULT_SCHEMA_H
#define HAYRAKE_RESULT_SCHEMA_H

#include "proto/query/query.h"
#include "proto/result/groups/shape.h"

#define SCHEMA_MAX_KEYS (QUERY_MAX_BY + 1)
#define SCHEMA_TIME_FIELD "_time"

/* A zeroed schema may be finished. */
struct schema {
    unsigned version; /* of the document: 2 if the query reads events */
    size_t measure_count;
    const struct measure *measures;
    const struct bytes *labels; /* of the measures: "lines", "p99:took_ms" */

    /* The rest is for version 2. */
    size_t key_count;
    struct bytes keys[SCHEMA_MAX_KEYS]; /* the names of a group's keys */
    bool has_periods;                   /* --every: the first key is `_time`, the start of a period */
    uint64_t top;                       /* or 0 */
    size_t example_limit;               /* --show */
    struct group_shape *shape;
};

/* It borrows from `query`, which is finished. False when out of memory. */
bool schema_init(struct schema *schema, const struct query *query);
void schema_fini(struct schema *schema);

/* The shape of the groups of a query that reads events. The caller free()s it. NULL when out of memory. */
struct group_shape *schema_new_shape(const struct query *query);

#endif
