/* The named groups that a condition on lines has found, so that its regex need not run again for them. */
#ifndef HAYRAKE_EXPRESSION_CAPTURES_H
#define HAYRAKE_EXPRESSION_CAPTURES_H

#include "server/expression/batch.h"

#define KEPT_GROUPS 4

struct kept_groups {
    const struct regex *regex; /* the first with names to have matched in the batch, or NULL */
    struct bytes texts[KEPT_GROUPS]
                      [LAYOUT_BATCH_EVENTS]; /* by the place of the name; NULL `data` if not kept */
};

/* Follows the match of a regex in the first line of the event that has one. */
void captures_keep(struct batch *batch, const struct regex *regex, size_t event, struct bytes line);

#endif
