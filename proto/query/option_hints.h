/* Says which option was meant, when a word names none. Private to the options*.c files. */
#ifndef HAYRAKE_QUERY_OPTION_HINTS_H
#define HAYRAKE_QUERY_OPTION_HINTS_H

#include "proto/query/options.h"

/* `name` has no dashes. The text is empty if there is nothing to suggest. */
struct excerpt option_hint(const struct option_group *groups, size_t group_count, struct bytes name,
                           bool by_letter);

#endif
