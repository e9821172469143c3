/* The table of functions, and those of its functions that have files of their own. */
#ifndef HAYRAKE_EXPRESSION_FUNCTIONS_H
#define HAYRAKE_EXPRESSION_FUNCTIONS_H

#include "server/expression/batch.h"

/* The row with that name and that type of argument, or else the first with the name. If `result` is not
 * TYPE_NONE, only rows with that result count. NULL if there is none. */
const struct function *function_find(struct bytes name, enum column_type argument, enum column_type result);

/* What the raw lines of an event must hold if `condition` is to hold for it. With no `layout`, the most that
 * any layout could give. */
struct layout_prefilter required_literal(const struct node *condition, const struct layout_profile *layout);

/* captures.c */
fill_function fill_capture;
prepare_function prepare_capture;

/* comparisons.c */
fill_function test_text, test_address, test_regex, test_lines, test_level, test_number;
prepare_function prepare_text, prepare_address, prepare_regex, prepare_level, prepare_number;

/* numbers.c */
fill_function fill_number;
note_function note_numbers;

#endif
