/* Turns the conditions of --where into nodes. One thread builds a filter, and it is only read after that. */
#ifndef HAYRAKE_EXECUTE_FILTER_H
#define HAYRAKE_EXECUTE_FILTER_H

#include "proto/query/query.h"
#include "server/expression/tree.h"

/* The conditions are tried in these steps, and within a step in the order given. */
enum filter_step {
    STEP_LINES, /* they need no parsing */
    STEP_TEXTS,
    STEP_HINTED, /* negations that look like mistakes; the result says if one left nothing out */
    STEP_NUMBERS,
    STEP_END
};

struct filter {
    const struct node *steps[STEP_END];              /* the "and" of each, or NULL */
    const struct node *hinted[QUERY_MAX_CONDITIONS]; /* by the condition's place; NULL for the others */
    size_t count;
};

/* `filter` is zeroed. The named groups of the conditions are offered to the tree. */
bool filter_init(struct filter *filter, const struct query *query, struct tree *tree, struct error *error);

#endif
