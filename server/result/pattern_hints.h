/* Why a pattern may have matched nothing, where a habit gives a plausible zero. */
#ifndef HAYRAKE_RESULT_PATTERN_HINTS_H
#define HAYRAKE_RESULT_PATTERN_HINTS_H

#include "proto/query/query.h"
#include "server/result/warnings.h"

/* A list of thousands of patterns must not crowd out the other warnings. */
#define PATTERN_HINTS_MAX 3

/* For a pattern of `query` that matched nothing in the whole run: adds a general warning if its text suggests
 * a cause, and tells whether it did. */
bool pattern_hints_add(const struct query *query, struct bytes pattern, struct warnings *warnings);

#endif
