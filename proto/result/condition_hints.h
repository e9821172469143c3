/* Why a condition may have chosen nothing, where a habit of another query language gives a plausible zero. */
#ifndef HAYRAKE_RESULT_CONDITION_HINTS_H
#define HAYRAKE_RESULT_CONDITION_HINTS_H

#include "proto/query/query.h"
#include "proto/result/warnings.h"

/* For a query that counted nothing in the whole run: adds a general warning for the first condition whose
 * text suggests a cause. */
void condition_hints_add(const struct query *query, struct warnings *warnings);

#endif
