/* The findings and the facets of a page, with bars. Runs on the thread that holds the report. */
#include "server/views/html_page.h"

#include "server/views/insights.h"
#include "server/views/quantity.h"
#include "server/views/terminal_cells.h"

#define MAX_VALUES 100        /* of a facet, whatever --top says */
#define NARROW_VALUE_BYTES 48 /* a facet with a longer value takes the page's whole width */

/* A row of a table, under the name in the page's text. */
static void add_part(struct page *page, const char *class, uint64_t part, uint64_t whole)
{
    struct buffer *out = page->report.out;
    html_move_between(out, "<tr><td class=\"key\">", &page->text, "");
    html_add_bar(out, class, whole > 0 ? (double)part / (double)whole : 0);
    cells_add_count(&page->text, part, true);
    html_move_between(out, "<td class=\"number\">", &page->text, "");
    cells_add_share(&page->text, (double)part, (double)whole);
    html_move_between(out, "<td class=\"number share\">", &page->text, "\n");
}

void html_add_findings(struct page *page, const struct summary *summary)
{
    const struct explanation *explanation = &summary->explanation;
    struct buffer *out = page->report.out;
    if (!heading_has_explanation(page->report.heading))
        return;
    insights_add_sides(&page->text, page->report.heading->query, summary, true);
    buffer_add_text(out, "<h2>Findings</h2>\n<p>");
    html_add_lines(out, buffer_bytes(&page->text));
    buffer_truncate(&page->text, 0);
    buffer_add_text(out, explanation->count > 0 ? "What sets the former apart, the strongest first:" : "");
    buffer_add_text(out, "</p>\n<div class=\"cards\">");
    for (size_t i = 0; i < explanation->count; i++) {
        const struct finding *finding = &explanation->findings[i];
        insights_add_finding(&page->text, finding);
        html_move_between(out, "<section><h3>", &page->text, "</h3><table>\n");
        buffer_add_text(&page->text, "of these events");
        add_part(page, "bar", finding->events[SIDE_SELECTED], explanation->events[SIDE_SELECTED]);
        buffer_add_text(&page->text, "of the rest");
        add_part(page, "bar rest", finding->events[SIDE_REST], explanation->events[SIDE_REST]);
        buffer_add_text(out, "</table></section>\n");
    }
    buffer_add_text(out, "</div>\n");
}

static void add_figures(struct page *page, const struct listed_facet *facet)
{
    static const char *const names[FACET_FIGURES] = {"lowest", "median", "90th percentile", "99th percentile",
                                                     "highest"};
    struct quantity_unit unit =
        facet->is_in_seconds ? (struct quantity_unit){.duration_ns = SECOND_NS} : unit_of_name(facet->field);
    struct buffer *out = page->report.out;
    for (size_t i = 0; i < FACET_FIGURES; i++) {
        if (!insights_shows_figure(facet, i))
            continue;
        buffer_printf(out, "<tr><td class=\"note\">%s<td class=\"number\" colspan=\"2\" title=\"", names[i]);
        cells_add_value(&page->text, facet->figures[i], page->report.schema, true);
        html_move_text(out, &page->text);
        quantity_add_value(&page->text, facet->figures[i], unit, page->report.schema);
        html_move_between(out, "\">", &page->text, "\n");
    }
}

static bool has_long_value(const struct facet_list *list, const struct listed_facet *facet, size_t count)
{
    while (count > 0 && facet_list_value(list, facet, count - 1)->text.size <= NARROW_VALUE_BYTES)
        count--;
    return count > 0;
}

static void add_facet(struct page *page, const struct facet_list *list, const struct listed_facet *facet)
{
    struct buffer *out = page->report.out;
    size_t count = insights_values_worth_showing(list, facet);
    buffer_add_text(out, has_long_value(list, facet, count) ? "<section class=\"long\">" : "<section>");
    text_add_escaped(&page->text, facet->field);
    html_move_between(out, "<h3>", &page->text, "</h3><p class=\"note\">");
    if (facet->distinct == FACET_TOO_MANY)
        buffer_add_text(out, "too many");
    else
        cells_add_count(out, facet->distinct, true);
    buffer_printf(out, " value%s%s in ", facet->distinct == 1 ? "" : "s",
                  facet->distinct == FACET_TOO_MANY ? " to list" : "");
    cells_add_count(out, facet->events, true);
    buffer_printf(out, " event%s</p><table>\n", facet->events == 1 ? "" : "s");
    for (size_t i = 0; i < count && i < MAX_VALUES; i++) {
        const struct facet_value *value = facet_list_value(list, facet, i);
        cells_add_key(&page->text, value->text);
        add_part(page, "bar", value->events, facet->events);
    }
    add_figures(page, facet);
    buffer_add_text(out, "</table>");
    html_add_omission(out, count, MAX_VALUES, "values");
    buffer_add_text(out, "</section>\n");
}

void html_add_facets(struct page *page, const struct summary *summary)
{
    const struct facet_list *list = &summary->facets;
    struct buffer *out = page->report.out;
    if (!heading_has_facets(page->report.heading))
        return;
    buffer_add_text(out, "<h2>The commonest values of each field</h2>\n");
    if (facet_list_count(list) == 0)
        buffer_printf(out, "<p>%s</p>\n", insights_lack_of_facets(summary));
    buffer_add_text(out, "<div class=\"cards\">");
    for (size_t i = 0; i < facet_list_count(list) && report_drain(&page->report); i++) {
        if (!insights_is_repeated(list, facet_list_get(list, i)))
            add_facet(page, list, facet_list_get(list, i));
    }
    buffer_add_text(out, "</div>\n");
}
