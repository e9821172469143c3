/* Why a condition may have chosen nothing or everything, where a habit of another query language gives a
 * plausible number. */
#ifndef HAYRAKE_RESULT_CONDITION_HINTS_H
#define HAYRAKE_RESULT_CONDITION_HINTS_H

#include "proto/query/condition.h"
#include "proto/result/condition_checks.h"
#include "proto/result/warnings.h"

struct condition_hint {
    char text[WARNING_MAX_TEXT_BYTES / 2]; /* the cause, and what to write; safe to show */
};

/* Whether the text of a condition suggests such a habit. It may be meant as it stands all the same. */
bool condition_hint_find(const struct condition *condition, struct condition_hint *hint);

/* For a query that counted nothing in the whole run: adds a general warning for the first condition that is
 * not negated, and whose text suggests a cause. */
void condition_hints_add(const struct query *query, struct warnings *warnings);
/* After a whole run: adds one for each negated condition that has a hint, and left no event out. */
void condition_hints_add_negated(const struct query *query, const struct condition_checks *checks,
                                 struct warnings *warnings);

#endif
