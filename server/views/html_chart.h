/* Draws a table with periods as SVG, for the page. */
#ifndef HAYRAKE_VIEWS_HTML_CHART_H
#define HAYRAKE_VIEWS_HTML_CHART_H

#include "server/result/table.h"

/* The rules that the page's <style> needs for it. */
extern const char html_chart_style[];

/* Adds a <figure>, or nothing if there is nothing to draw. A want of memory shows in `out->failed`. */
void html_chart_add(struct buffer *out, const struct schema *schema, struct table *table);

#endif
