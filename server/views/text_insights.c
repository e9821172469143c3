/* Runs on the thread that holds the report. */
#include "server/views/text_insights.h"

#include <math.h>
#include <sys/param.h>

#include "proto/base/ascii.h"
#include "server/views/terminal_cells.h"

#define GAP 2
#define MAX_NAME_WIDTH 32 /* a longer name has a line of its own on a screen */
#define MAX_LABEL_WIDTH 50
#define MIN_VALUES_WIDTH 30
#define FEW_VALUES 50
#define SHARES_WIDTH (sizeof ": >99.9% of these, >99.9% of the rest" - 1)

static void add_count(struct buffer *out, uint64_t count, bool has_digit_groups)
{
    cells_add_value(out, value_of_count(count), NULL, has_digit_groups);
}

/* Only none is 0%, and only all is 100%. */
static void add_share(struct buffer *out, uint64_t part, uint64_t whole)
{
    double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;
    if (part == 0 || part == whole)
        buffer_add_text(out, part == 0 ? "0%" : "100%");
    else if (percent < 0.05 || percent >= 99.95)
        buffer_add_text(out, percent < 0.05 ? "<0.1%" : ">99.9%");
    else
        buffer_printf(out, "%.1f%%", percent);
}

/* ---- Facets ---- */

struct facets_view {
    struct buffer *out, cell;
    const struct facet_list *list;
    size_t screen_width; /* or 0 */
    size_t widths[3];    /* of the field, its events and its distinct values */
    size_t indent, used; /* of the last column, and of the line in hand */
};

/* With `facet` NULL, of the header. It lasts until the next cell. */
static struct bytes spell_column(struct facets_view *view, const struct listed_facet *facet, size_t column)
{
    static const char *const header[] = {"field", "events", "distinct"};
    struct buffer *cell = &view->cell;
    buffer_truncate(cell, 0);
    if (!facet)
        buffer_add_text(cell, header[column]);
    else if (column == 0)
        text_add_escaped(cell, facet->field);
    else if (column == 2 && facet->distinct == FACET_TOO_MANY)
        buffer_add_text(cell, "many");
    else
        add_count(cell, column == 1 ? facet->events : facet->distinct, view->screen_width > 0);
    return buffer_bytes(cell);
}

static void add_columns(struct facets_view *view, const struct listed_facet *facet)
{
    for (size_t column = 0; column < LENGTH_OF(view->widths); column++) {
        struct bytes cell = spell_column(view, facet, column);
        cells_add_padding(view->out, cells_width(cell), column > 0 ? view->widths[column] : 0);
        buffer_add(view->out, cell);
        if (column == 0) {
            bool breaks = view->screen_width > 0 && cells_width(cell) > view->widths[0];
            buffer_add_text(view->out, breaks ? "\n" : "");
            cells_add_padding(view->out, breaks ? 0 : cells_width(cell), view->widths[0]);
        }
        cells_add_padding(view->out, 0, GAP);
    }
    view->used = 0;
    buffer_truncate(&view->cell, 0);
}

static size_t values_width(const struct facets_view *view)
{
    return view->screen_width == 0
               ? SIZE_MAX
               : MAX(view->screen_width, view->indent + MIN_VALUES_WIDTH + 1) - view->indent - 1;
}

/* Moves the cell to the last column, on a new line if it does not fit on this one. */
static void add_phrase(struct facets_view *view, const char *separator)
{
    size_t width = cells_width(buffer_bytes(&view->cell));
    if (view->used > 0) {
        bool fits = view->used + strlen(separator) + 1 + width <= values_width(view);
        buffer_printf(view->out, "%s%c", separator, fits ? ' ' : '\n');
        cells_add_padding(view->out, 0, fits ? 0 : view->indent);
        view->used = fits ? view->used + strlen(separator) + 1 : 0;
    }
    buffer_add(view->out, buffer_bytes(&view->cell));
    view->used += width;
    view->out->failed |= view->cell.failed;
    buffer_truncate(&view->cell, 0);
}

/* A percentile may be a hundredth off, so within a narrow range it would only mislead. */
static void add_figures(struct facets_view *view, const struct listed_facet *facet)
{
    double min = value_to_double(facet->figures[FIGURE_MIN]),
           max = value_to_double(facet->figures[FIGURE_MAX]);
    bool is_narrow = max - min < fabs(max) / 20;
    for (size_t i = 0; i < FACET_FIGURES; i += is_narrow ? FIGURE_MAX : 1) {
        buffer_printf(&view->cell, "%s ", facet_figure_names[i]);
        cells_add_value(&view->cell, facet->figures[i], NULL, false);
        buffer_add_text(&view->cell, facet->is_in_seconds ? "s" : "");
        add_phrase(view, ",");
    }
}

static void add_values(struct facets_view *view, const struct listed_facet *facet, size_t count)
{
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        const struct facet_value *value = facet_list_value(view->list, facet, i);
        buffer_truncate(&text, 0);
        cells_add_key(&text, value->text);
        cells_add_cut(&view->cell, buffer_bytes(&text), values_width(view) - sizeof " (>99.9%)");
        buffer_add_text(&view->cell, " (");
        if (view->screen_width > 0)
            add_share(&view->cell, value->events, facet->events);
        else
            add_count(&view->cell, value->events, false);
        buffer_add_byte(&view->cell, ')');
        add_phrase(view, i > 0 ? "," : ";");
    }
    view->out->failed |= text.failed;
    buffer_fini(&text);
}

/* On a screen, values that are hardly more common than all the others would only take room. */
static size_t values_worth_showing(const struct facets_view *view, const struct listed_facet *facet,
                                   bool has_figures)
{
    if (view->screen_width == 0 || facet->value_count != FACET_DEFAULT_VALUES ||
        facet->distinct == facet->value_count)
        return facet->value_count;
    size_t count = 0;
    while (count < facet->value_count &&
           facet_list_value(view->list, facet, count)->events >
               facet->events / (has_figures && facet->distinct > FEW_VALUES ? 20 : 1000) + 1)
        count++;
    return count > 0 || has_figures ? count : 1;
}

static void add_facet(struct facets_view *view, const struct listed_facet *facet)
{
    add_columns(view, facet);
    bool has_figures = facet->numbers > 0 && facet->distinct > facet->value_count;
    if (has_figures)
        add_figures(view, facet);
    add_values(view, facet, values_worth_showing(view, facet, has_figures));
    if (facet->distinct == FACET_TOO_MANY) {
        buffer_add_text(&view->cell, "too many to list; --by ");
        text_add_escaped(&view->cell, facet->field);
        buffer_add_text(&view->cell, " has them");
        add_phrase(view, ";");
    }
    buffer_add_byte(view->out, '\n');
}

/* As `_level` does where the log has a field with the same words. */
static bool repeats_another(const struct facet_list *list, const struct listed_facet *facet)
{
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

void text_add_facets(struct buffer *out, const struct summary *summary, size_t width)
{
    struct facets_view view = {out, .list = &summary->facets, width};
    size_t count = facet_list_count(view.list);
    if (count == 0) {
        buffer_add_text(out, summary_is_complete(summary) ? "No chosen event has a field.\n"
                                                          : "No field was counted (incomplete).\n");
        return;
    }
    for (size_t column = 0; column < LENGTH_OF(view.widths); column++) {
        for (size_t i = 0; i <= count; i++) {
            size_t needed =
                cells_width(spell_column(&view, i < count ? facet_list_get(view.list, i) : NULL, column));
            view.widths[column] =
                needed <= MAX_NAME_WIDTH ? MAX(view.widths[column], needed) : view.widths[column];
        }
        view.indent += view.widths[column] + GAP;
    }
    add_columns(&view, NULL);
    buffer_add_text(out, "commonest values\n");
    for (size_t i = 0; i < count && !out->failed; i++) {
        if (!bytes_start_with(facet_list_get(view.list, i)->field, bytes_of("_")) ||
            !repeats_another(view.list, facet_list_get(view.list, i)))
            add_facet(&view, facet_list_get(view.list, i));
    }
    buffer_fini(&view.cell);
}

/* ---- Findings ---- */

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

/* Replaces what `label` holds. Returns its width. */
static size_t spell_finding(struct buffer *label, const struct finding *finding)
{
    struct finding_part parts[FINDING_MAX_PARTS];
    size_t count = finding_parts(finding, parts);
    buffer_truncate(label, 0);
    if (count == 0)
        text_add_escaped(label, finding->filter.source);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(label, i > 0 ? " " : "");
        add_part(label, &parts[i]);
    }
    if (finding_mark(finding))
        buffer_printf(label, " (%s)", finding_mark(finding));
    return cells_width(buffer_bytes(label));
}

static void add_sides(struct buffer *out, const struct query *query, const struct summary *summary,
                      bool is_for_screen)
{
    const uint64_t *events = summary->explanation.events;
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role == ROLE_EXPLAIN)
            text_add_escaped(out, expression->source);
    }
    buffer_add_text(out, " holds for ");
    add_count(out, events[SIDE_SELECTED], is_for_screen);
    buffer_add_text(out, events[SIDE_SELECTED] == 1 ? " event, and not for " : " events, and not for ");
    add_count(out, events[SIDE_REST], is_for_screen);
    buffer_add_text(out, summary_is_complete(summary) ? ".\n" : " (incomplete).\n");
    if (events[SIDE_SELECTED] == 0 || events[SIDE_REST] == 0)
        buffer_add_text(out, "So there is nothing to compare.\n");
    else
        buffer_add_text(out, summary->explanation.count > 0 ? "\n" : "Nothing sets them apart.\n");
}

void text_add_explanation(struct buffer *out, const struct query *query, const struct summary *summary,
                          size_t width)
{
    const struct explanation *explanation = &summary->explanation;
    add_sides(out, query, summary, width > 0);
    struct buffer label = {0};
    size_t most = width > SHARES_WIDTH ? width - SHARES_WIDTH : MAX_LABEL_WIDTH, label_width = 0;
    for (size_t i = 0; i < explanation->count; i++) {
        size_t needed = spell_finding(&label, &explanation->findings[i]);
        label_width = needed <= most ? MAX(label_width, needed) : label_width;
    }
    for (const struct finding *finding = explanation->findings;
         finding && finding < explanation->findings + explanation->count; finding++) {
        size_t used = spell_finding(&label, finding);
        buffer_add(out, buffer_bytes(&label));
        buffer_add_text(out, used > most && width > 0 ? ":\n " : ":");
        cells_add_padding(out, used > most && width > 0 ? 0 : used, label_width);
        buffer_add_byte(out, ' ');
        add_share(out, finding->events[SIDE_SELECTED], explanation->events[SIDE_SELECTED]);
        buffer_add_text(out, " of these, ");
        add_share(out, finding->events[SIDE_REST], explanation->events[SIDE_REST]);
        buffer_add_text(out, " of the rest\n");
    }
    out->failed |= label.failed;
    buffer_fini(&label);
}
