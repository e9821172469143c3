/* Chooses the charts of a page, and gives each its title, legend and notes. Runs on the thread that holds the
 * report. */
#include "server/views/html_figure.h"

#include "server/views/colours.h"
#include "server/views/plain_words.h"
#include "server/views/terminal_cells.h"

static void add_title(const struct figure *figure)
{
    struct page *page = figure->page;
    const struct timeline *timeline = &page->trends.timeline;
    plain_add_measure(&page->text, page->report.schema, figure->trend->measure, true);
    bool adds_up = figure->trend->adds_up;
    plain_add_interval(&page->text, adds_up ? timeline_column_period(timeline) : timeline->period, adds_up);
    if (figure->has_keys)
        plain_add_keys(&page->text, page->report.schema);
    html_move_between(page->report.out, "<h2>", &page->text, "</h2>\n");
}

/* Returns its column. */
static size_t add_peak(const struct figure *figure, const struct curve *curve, const char *lead)
{
    size_t column = curve_peak(curve);
    buffer_add_text(&figure->page->text, column == SIZE_MAX ? "no value" : lead);
    if (column != SIZE_MAX)
        quantity_add(&figure->page->text, curve->heights[column], figure->unit);
    return column;
}

/* The sum of all layers, or 0 if they have no shares of it. */
static double whole_of(const struct figure *figure)
{
    const struct curve *whole = &figure->trend->curves[CURVE_WHOLE];
    for (size_t i = 0; i < figure->layer_count; i++) {
        if (curve_sum(figure->layers[i].curve) < 0)
            return 0;
    }
    return whole->is_drawn ? curve_sum(whole) : 0;
}

static void add_legend(const struct figure *figure)
{
    struct buffer *out = figure->page->report.out, *text = &figure->page->text;
    double whole = figure->has_bars ? whole_of(figure) : 0;
    buffer_add_text(out, "<ul class=\"legend\">");
    for (const struct figure_layer *layer = figure->layers; layer < figure->layers + figure->layer_count;
         layer++) {
        buffer_printf(out, "<li><i style=\"background:%s\"></i><b>", layer->colour);
        html_add_text(out, layer->label);
        if (figure->trend->adds_up)
            quantity_add(text, curve_sum(layer->curve), figure->unit);
        else
            (void)add_peak(figure, layer->curve, "up to ");
        if (whole > 0) {
            buffer_add_text(text, " (");
            cells_add_share(text, curve_sum(layer->curve), whole);
            buffer_add_byte(text, ')');
        }
        html_move_between(out, "</b> <span>", text, "</span>\n");
    }
    buffer_add_text(out, "</ul>\n");
}

static void add_notes(const struct figure *figure)
{
    const struct trends *trends = &figure->page->trends;
    const struct timeline *timeline = &trends->timeline;
    const struct curve *curves = figure->trend->curves;
    struct buffer *text = &figure->page->text;
    bool has_partial = false;
    if (!figure->has_keys && curve_peak(&curves[CURVE_WHOLE]) != SIZE_MAX) {
        size_t column = add_peak(figure, &curves[CURVE_WHOLE], "The peak is ");
        bool is_known = figure->trend->adds_up || timeline->periods_per_column == 1;
        buffer_printf(text, ", %s %s. ", is_known ? "at" : "near",
                      timeline_text_of(timeline, timeline->columns[column].from_ns).text);
    }
    if (!figure->trend->adds_up && timeline->periods_per_column > 1) {
        buffer_add_text(text, "A point is the highest value within its ");
        plain_add_period(text, timeline_column_period(timeline));
        buffer_add_text(text, ". ");
    }
    if (figure->has_keys && trends->has_more_keys && !curves[CURVE_REST].is_drawn)
        buffer_printf(text, "Only the %zu largest keys are drawn. ", trends->key_count);
    for (size_t column = 0; column < timeline->column_count; column++) {
        has_partial |= figure_is_partial(figure, column);
        if (timeline->columns[column].is_break) {
            timeline_add_break(timeline, column, text);
            buffer_add_byte(text, ' ');
        }
    }
    buffer_add_text(text, has_partial ? "A shaded end covers less time than the others." : "");
    if (text->size > 0)
        html_move_between(figure->page->report.out, "<figcaption>", text, "</figcaption>\n");
}

static void add_figure(struct page *page, const struct trend *trend, bool has_keys)
{
    const struct colours colours = colours_choose(&page->trends);
    struct figure figure = {page, trend, unit_of_measure(page->report.schema, trend->measure),
                            .has_bars = has_keys ? trend->stacks : trend->adds_up, has_keys};
    for (size_t i = 0; has_keys && i < CURVE_WHOLE; i++) {
        size_t place = colours.order[i];
        if (trend->curves[place].is_drawn)
            figure.layers[figure.layer_count++] = (struct figure_layer){
                &trend->curves[place], buffer_bytes(&page->trends.labels[place]), colours.of[place]};
    }
    if (!has_keys)
        figure.layers[figure.layer_count++] =
            (struct figure_layer){&trend->curves[CURVE_WHOLE], .colour = "var(--bar)"};
    else if (!figure.has_bars && trend->curves[CURVE_WHOLE].is_drawn && figure.layer_count > 1)
        figure.layers[figure.layer_count++] =
            (struct figure_layer){&trend->curves[CURVE_WHOLE], bytes_of("(all)"), "var(--ink)"};
    buffer_add_text(page->report.out, "<figure>");
    add_title(&figure);
    if (has_keys)
        add_legend(&figure);
    figure_draw(&figure);
    add_notes(&figure);
    buffer_add_text(page->report.out, "</figure>\n");
}

void html_add_charts(struct page *page)
{
    const struct trends *trends = &page->trends;
    bool has_keys = trends->key_count > 0;
    if (trends->count == 0)
        return;
    /* With one key, the overall chart would only be drawn twice. */
    if ((trends->key_count > 1 || trends->has_more_keys) && trends->items->curves[CURVE_WHOLE].is_drawn)
        add_figure(page, trends->items, false);
    for (size_t i = 0; i < trends->count && report_drain(&page->report); i++)
        add_figure(page, &trends->items[i], has_keys);
    html_add_omission(page->report.out, trends->number_count, trends->count, "charts");
}
