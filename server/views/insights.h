/* What people are told of facets and findings, in text and in a page alike. Users' text is escaped. */
#ifndef HAYRAKE_VIEWS_INSIGHTS_H
#define HAYRAKE_VIEWS_INSIGHTS_H

#include "server/result/result.h"

/* A sentence for a summary that has no facets. */
const char *insights_lack_of_facets(const struct summary *summary);
/* Whether a built-in field only repeats an earlier one, as `_level` may. */
bool insights_is_repeated(const struct facet_list *list, const struct listed_facet *facet);
bool insights_shows_figure(const struct listed_facet *facet, size_t figure);
/* Values that are hardly more common than all the others would only take room. */
size_t insights_values_worth_showing(const struct facet_list *list, const struct listed_facet *facet);

/* Adds whole lines that say what was compared, and why nothing was found if that is so. */
void insights_add_sides(struct buffer *out, const struct query *query, const struct summary *summary,
                        bool has_digit_groups);
/* Adds "path=/login took_ms>=10". */
void insights_add_finding(struct buffer *out, const struct finding *finding);

#endif
