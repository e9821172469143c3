/* Runs on the thread that holds the report. */
#include "server/views/insights.h"

#include <math.h>

#include "proto/base/ascii.h"
#include "server/views/terminal_cells.h"

#define FEW_VALUES 50

const char *insights_lack_of_facets(const struct summary *summary)
{
    return summary_is_complete(summary) ? "No chosen event has a field."
                                        : "No field was counted (incomplete).";
}

bool insights_is_repeated(const struct facet_list *list, const struct listed_facet *facet)
{
    if (!bytes_start_with(facet->field, bytes_of("_")))
        return false;
    for (const struct listed_facet *other = facet_list_get(list, 0); other < facet; other++) {
        bool is_same = other->events == facet->events && other->distinct == facet->distinct &&
                       other->value_count == facet->value_count;
        for (size_t i = 0; is_same && i < facet->value_count; i++) {
            const struct facet_value *a = facet_list_value(list, facet, i),
                                     *b = facet_list_value(list, other, i);
            is_same = a->events == b->events && equal_in_any_case(a->text, b->text);
        }
        if (is_same && facet->value_count > 0)
            return true;
    }
    return false;
}

static bool has_figures(const struct listed_facet *facet)
{
    return facet->numbers > 0 && facet->distinct > facet->value_count;
}

/* A percentile may be a hundredth off, so within a narrow range it would only mislead. */
bool insights_shows_figure(const struct listed_facet *facet, size_t figure)
{
    double min = value_to_double(facet->figures[FIGURE_MIN]),
           max = value_to_double(facet->figures[FIGURE_MAX]);
    return has_figures(facet) &&
           (figure == FIGURE_MIN || figure == FIGURE_MAX || max - min >= fabs(max) / 20);
}

size_t insights_values_worth_showing(const struct facet_list *list, const struct listed_facet *facet)
{
    if (facet->value_count != FACET_DEFAULT_VALUES || facet->distinct == facet->value_count)
        return facet->value_count;
    uint64_t least = facet->events / (has_figures(facet) && facet->distinct > FEW_VALUES ? 20 : 1000) + 1;
    size_t count = 0;
    while (count < facet->value_count && facet_list_value(list, facet, count)->events > least)
        count++;
    return count > 0 || has_figures(facet) ? count : 1;
}

static void add_part(struct buffer *out, const struct finding_part *part)
{
    text_add_escaped(out, part->field);
    if (part->least.data || part->most.data) {
        buffer_add_text(out, part->least.data && part->most.data ? "=" : "");
        finding_add_range(out, part);
        return;
    }
    bool needs_quotes =
        part->value.data && (part->value.size == 0 || bytes_contain_one_of(part->value, " =\""));
    buffer_add_text(out, !part->value.data ? " missing" : needs_quotes ? "=\"" : "=");
    text_add_escaped(out, part->value);
    buffer_add_text(out, needs_quotes ? "\"" : "");
}

void insights_add_finding(struct buffer *out, const struct finding *finding)
{
    struct finding_part parts[FINDING_MAX_PARTS];
    size_t count = finding_parts(finding, parts);
    if (count == 0)
        text_add_escaped(out, finding->filter.source);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, i > 0 ? " " : "");
        add_part(out, &parts[i]);
    }
    if (finding_mark(finding))
        buffer_printf(out, " (%s)", finding_mark(finding));
}

void insights_add_sides(struct buffer *out, const struct query *query, const struct summary *summary,
                        bool has_digit_groups)
{
    const uint64_t *events = summary->explanation.events;
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role == ROLE_EXPLAIN)
            text_add_escaped(out, expression->source);
    }
    buffer_add_text(out, " holds for ");
    cells_add_count(out, events[SIDE_SELECTED], has_digit_groups);
    buffer_add_text(out, events[SIDE_SELECTED] == 1 ? " event, and not for " : " events, and not for ");
    cells_add_count(out, events[SIDE_REST], has_digit_groups);
    buffer_add_text(out, summary_is_complete(summary) ? ".\n" : " (incomplete).\n");
    if (events[SIDE_SELECTED] == 0 || events[SIDE_REST] == 0)
        buffer_add_text(out, "So there is nothing to compare.\n");
    else if (summary->explanation.count == 0)
        buffer_add_text(out, "Nothing sets them apart.\n");
}
