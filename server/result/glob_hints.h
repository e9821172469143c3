/* Globs that can match nothing, so that other files are counted than were meant. */
#ifndef HAYRAKE_RESULT_GLOB_HINTS_H
#define HAYRAKE_RESULT_GLOB_HINTS_H

#include "server/result/doubts.h"

/* Adds a doubt for each such glob among the `options` of a heading, or a warning if `doubts` is NULL. */
void glob_hints_add(const struct string_list *options, struct late_doubts *doubts, struct warnings *warnings);

#endif
