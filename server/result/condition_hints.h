/* Why a condition may have chosen nothing or everything, where a habit of another query language gives a
 * plausible number. */
#ifndef HAYRAKE_RESULT_CONDITION_HINTS_H
#define HAYRAKE_RESULT_CONDITION_HINTS_H

#include "proto/query/condition.h"
#include "server/result/doubts.h"

struct condition_hint {
    char text[WARNING_MAX_TEXT_BYTES / 2]; /* the cause, and what to write; safe to show */
    bool is_certain;                       /* nobody means the text as it stands */
};

/* Whether the text of a condition suggests such a habit. */
bool condition_hint_find(const struct condition *condition, struct condition_hint *hint);

/* After a whole run: looks at the negated conditions that left no event out, and at the others if nothing was
 * counted. A certain mistake is a doubt, unless `doubts` is NULL, and any other hint a warning of `total`. */
void condition_hints_add(const struct query *query, bool counted_nothing, struct aggregate *total,
                         struct late_doubts *doubts);

#endif
