/* Facets and findings for people. Each adds whole lines, in which users' text is escaped. */
#ifndef HAYRAKE_VIEWS_TEXT_INSIGHTS_H
#define HAYRAKE_VIEWS_TEXT_INSIGHTS_H

#include "server/result/result.h"

/* With a `width`, it is for a screen: lines are fitted to that, and shares stand for counts. */
void text_add_facets(struct buffer *out, const struct summary *summary, size_t width);
void text_add_explanation(struct buffer *out, const struct query *query, const struct summary *summary,
                          size_t width);

#endif
