/* Runs on the thread that holds the report. */
#include "server/views/text_insights.h"

#include <sys/param.h>

#include "server/views/insights.h"
#include "server/views/terminal_cells.h"

#define GAP 2
#define MAX_NAME_WIDTH 32 /* a longer name has a line of its own on a screen */
#define MAX_LABEL_WIDTH 50
#define MIN_VALUES_WIDTH 30
#define SHARES_WIDTH (sizeof ": >99.9% of these, >99.9% of the rest" - 1)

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
        cells_add_count(cell, column == 1 ? facet->events : facet->distinct, view->screen_width > 0);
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

static void add_figures(struct facets_view *view, const struct listed_facet *facet)
{
    for (size_t i = 0; i < FACET_FIGURES; i++) {
        if (!insights_shows_figure(facet, i))
            continue;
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
            cells_add_share(&view->cell, (double)value->events, (double)facet->events);
        else
            cells_add_count(&view->cell, value->events, false);
        buffer_add_byte(&view->cell, ')');
        add_phrase(view, i > 0 ? "," : ";");
    }
    view->out->failed |= text.failed;
    buffer_fini(&text);
}

static void add_facet(struct facets_view *view, const struct listed_facet *facet)
{
    add_columns(view, facet);
    add_figures(view, facet);
    add_values(view, facet,
               view->screen_width > 0 ? insights_values_worth_showing(view->list, facet)
                                      : facet->value_count);
    if (facet->distinct == FACET_TOO_MANY) {
        buffer_add_text(&view->cell, "too many to list; --by ");
        text_add_escaped(&view->cell, facet->field);
        buffer_add_text(&view->cell, " has them");
        add_phrase(view, ";");
    }
    buffer_add_byte(view->out, '\n');
}

void text_add_facets(struct buffer *out, const struct summary *summary, size_t width)
{
    struct facets_view view = {out, .list = &summary->facets, width};
    size_t count = facet_list_count(view.list);
    if (count == 0) {
        buffer_printf(out, "%s\n", insights_lack_of_facets(summary));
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
        if (!insights_is_repeated(view.list, facet_list_get(view.list, i)))
            add_facet(&view, facet_list_get(view.list, i));
    }
    buffer_fini(&view.cell);
}

/* ---- Findings ---- */

/* Replaces what `label` holds. Returns its width. */
static size_t spell_finding(struct buffer *label, const struct finding *finding)
{
    buffer_truncate(label, 0);
    insights_add_finding(label, finding);
    return cells_width(buffer_bytes(label));
}

void text_add_explanation(struct buffer *out, const struct query *query, const struct summary *summary,
                          size_t width)
{
    const struct explanation *explanation = &summary->explanation;
    insights_add_sides(out, query, summary, width > 0);
    buffer_add_text(out, explanation->count > 0 ? "\n" : "");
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
        cells_add_share(out, (double)finding->events[SIDE_SELECTED],
                        (double)explanation->events[SIDE_SELECTED]);
        buffer_add_text(out, " of these, ");
        cells_add_share(out, (double)finding->events[SIDE_REST], (double)explanation->events[SIDE_REST]);
        buffer_add_text(out, " of the rest\n");
    }
    out->failed |= label.failed;
    buffer_fini(&label);
}
