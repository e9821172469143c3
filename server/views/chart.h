/* Draws a table with periods on a terminal, with no colour. */
#ifndef HAYRAKE_VIEWS_CHART_H
#define HAYRAKE_VIEWS_CHART_H

#include "server/result/table.h"

/* Adds lines of at most `columns` cells; of ASCII alone, but for the keys, unless `has_utf8`. False if there
 * is nothing to draw. A want of memory shows in `out->failed`. */
bool chart_add(struct buffer *out, const struct schema *schema, struct table *table, size_t columns,
               bool has_utf8);

#endif
