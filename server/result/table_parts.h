/* The inside of a table. Private to the table*.c files. */
#ifndef HAYRAKE_RESULT_TABLE_PARTS_H
#define HAYRAKE_RESULT_TABLE_PARTS_H

#include "server/result/ranking.h"
#include "server/result/table.h"

struct stored_group {
    struct bytes key;
    struct values values;
};

struct table {
    const struct schema *schema;
    struct period period;
    size_t row_count;
    uint64_t group_count;
    bool has_other;
    struct values other;

    /* Of a table that is made from state. */
    const struct groups *groups;
    struct ranking ranking;    /* the groups that are shown */
    bool is_sorted;            /* put off, since a view may only cut the table further */
    struct values *row_values; /* with room for every measure */
    struct groups *own_groups; /* what `groups` points to, if they were made for this table */
    struct table *other_by_period;

    /* Of one that was read from a document. */
    struct stored_group *stored;
    size_t stored_capacity;
};

#endif
