/* Turns what the first pass of --explain has found into the conditions that the second is to count. */
#ifndef HAYRAKE_RESULT_EXPLAIN_SUSPECTS_H
#define HAYRAKE_RESULT_EXPLAIN_SUSPECTS_H

#include "proto/query/query.h"
#include "server/result/sinks/contrast.h"

/* Adds them to the query, which then no longer seeks any. `problem` says why the first pass was not complete,
 * or is NULL. Nothing may be using the query's expressions. It takes some milliseconds. */
bool suspects_add(struct query *query, struct contrast *contrast, const char *problem, struct error *error);

#endif
