/* Each series is a panel of bars, so that none needs a colour or a legend. Places along the time axis are
 * percentages, which lets the bars follow the page's width while the letters keep their size. */
#include "server/views/html_text.h"
#include "server/views/plot.h"

#include <math.h>

#define MAX_COLUMNS 180 /* a pixel and a half for each on a phone */
#define NARROW_TICKS 5
#define WIDE_TICKS 12
#define TOP_PX 12  /* for the peak's mark */
#define AXIS_PX 23 /* for the times */

const char html_chart_style[] =
    "figure{margin:0}figcaption{color:var(--faint);margin:.3em 0}"
    ".series{margin-top:.5em;display:flex;flex-wrap:wrap;column-gap:.8em}"
    ".series b{max-width:100%;overflow:hidden;text-overflow:ellipsis;white-space:nowrap}"
    ".series span{color:var(--faint)}"
    ".panel{padding:0 2em 0 3.2em}svg{display:block;overflow:visible;font-size:12px}"
    "svg text{fill:var(--faint)}svg line{stroke:var(--rule)}svg .axis{stroke:var(--faint)}"
    "svg rect{fill:var(--bar)}svg rect:hover,svg .peak{fill:var(--peak)}"
    ".narrow{display:none}@media(max-width:720px){.narrow{display:inline}.wide{display:none}}";

struct figure {
    struct buffer *out;
    struct plot plot;
    struct buffer text;
    double height_px; /* of the tallest bar */
    struct tick_list {
        struct tick items[MAX_COLUMNS];
        size_t count;
    } narrow, wide;
};

static size_t column_limit(const struct plot *plot, void *context)
{
    (void)plot, (void)context;
    return MAX_COLUMNS;
}

static double percent_at(const struct figure *figure, double column)
{
    return 100 * column / (double)figure->plot.timeline.column_count;
}

static void add_ticks(struct figure *figure, const struct tick_list *ticks, const char *class,
                      bool has_labels)
{
    double base_px = TOP_PX + figure->height_px;
    buffer_printf(figure->out, "<g class=\"%s\">", class);
    for (const struct tick *tick = ticks->items; tick < ticks->items + ticks->count; tick++) {
        double x = percent_at(figure, (double)tick->column);
        buffer_printf(figure->out, "<line x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%d\" y2=\"%.0f\"/>", x, x, TOP_PX,
                      base_px + 4);
        if (has_labels)
            buffer_printf(figure->out, "<text x=\"%.2f%%\" y=\"%.0f\" text-anchor=\"middle\">%s</text>", x,
                          base_px + 19, tick->label.text);
    }
    buffer_add_text(figure->out, "</g>\n");
}

static void add_level(struct figure *figure, const struct series *series, double value, const char *class)
{
    double y_px = TOP_PX + figure->height_px * (1 - series_share(series, value));
    buffer_printf(figure->out,
                  "<line class=\"%s\" x2=\"100%%\" y1=\"%.1f\" y2=\"%.1f\"/>"
                  "<text x=\"-6\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
                  class, y_px, y_px, y_px + 4, plot_number_of(value).text);
}

static void add_mark(struct figure *figure, size_t column, double y_px, const char *class, const char *mark)
{
    buffer_printf(figure->out,
                  "<text class=\"%s\" x=\"%.2f%%\" y=\"%.0f\" text-anchor=\"middle\">%s</text>\n", class,
                  percent_at(figure, (double)column + 0.5), y_px, mark);
}

/* It rises or hangs from zero, and any value shows. */
static void add_bar(struct figure *figure, const struct series *series, size_t column)
{
    const struct timeline *timeline = &figure->plot.timeline;
    double value = series->heights[column], zero = series_share(series, 0),
           share = series_share(series, value);
    double length_px = figure->height_px * (value < 0 ? zero - share : share - zero);
    double zero_px = TOP_PX + figure->height_px * (1 - zero);
    double gap = timeline->column_count <= 60 ? 0.1 : -0.04; /* narrow bars overlap, to leave no seams */
    length_px = length_px > 1.5 ? length_px : 1.5;
    buffer_printf(
        figure->out,
        "<rect%s x=\"%.2f%%\" width=\"%.2f%%\" y=\"%.1f\" height=\"%.1f\"><title>%s: %s</title></rect>\n",
        column == series->peak_column ? " class=\"peak\"" : "", percent_at(figure, (double)column + gap / 2),
        percent_at(figure, 1 - gap), value < 0 ? zero_px : zero_px - length_px, length_px,
        timeline_text_of(timeline, timeline->columns[column].from_ns).text, plot_number_of(value).text);
}

static void add_heading(struct figure *figure, const struct series *series)
{
    buffer_add_text(figure->out, "<div class=\"series\"><b dir=\"ltr\">");
    html_add_text(figure->out, buffer_bytes(&series->label));
    buffer_add_text(figure->out, "</b> <span>");
    plot_add_peak(&figure->plot, series, figure->out);
    buffer_add_text(figure->out, "</span></div>\n");
}

static void add_panel(struct figure *figure, const struct series *series, bool has_labels)
{
    const struct timeline *timeline = &figure->plot.timeline;
    add_heading(figure, series);
    buffer_printf(figure->out,
                  "<div class=\"panel\"><svg role=\"img\" aria-label=\"bars over time\" width=\"100%%\" "
                  "height=\"%.0f\" shape-rendering=\"crispEdges\">\n",
                  TOP_PX + figure->height_px + (has_labels ? AXIS_PX : 5));
    add_ticks(figure, &figure->narrow, "narrow", has_labels);
    add_ticks(figure, &figure->wide, "wide", has_labels);
    if (series->most > 0)
        add_level(figure, series, series->most, "level");
    if (series->least < 0)
        add_level(figure, series, series->least, "level");
    else if (series->most > 0 && figure->height_px >= 100)
        add_level(figure, series, series->most / 2, "level");
    add_level(figure, series, 0, "axis");
    for (size_t column = 0; column < timeline->column_count; column++) {
        if (timeline->columns[column].is_break)
            add_mark(figure, column, TOP_PX + figure->height_px - 3, "break", "&#8776;");
        else if (!isnan(series->heights[column]))
            add_bar(figure, series, column);
    }
    if (series->peak.type != VALUE_NULL)
        add_mark(figure, series->peak_column, TOP_PX - 2, "peak", "&#9660;");
    buffer_add_text(figure->out, "</svg></div>\n");
}

static void add_caption(struct figure *figure)
{
    const struct timeline *timeline = &figure->plot.timeline;
    plot_add_title(&figure->plot, &figure->text);
    buffer_add_text(&figure->text, ". ");
    for (size_t column = 0; column < timeline->column_count; column++) {
        if (timeline->columns[column].is_break) {
            timeline_add_break(timeline, column, &figure->text);
            buffer_add_byte(&figure->text, ' ');
        }
    }
    plot_add_notes(&figure->plot, &figure->text);
    buffer_add_text(figure->out, "<figcaption>");
    html_move_text(figure->out, &figure->text);
    buffer_add_text(figure->out, "</figcaption>\n");
}

static void find_ticks(const struct timeline *timeline, size_t most, struct tick_list *ticks)
{
    ticks->count = timeline_find_ticks(timeline, (timeline->column_count + most - 1) / most, ticks->items);
}

static void draw(struct figure *figure)
{
    size_t count = figure->plot.series_count;
    figure->height_px = count == 1 ? 200 : count <= 3 ? 110 : 40;
    find_ticks(&figure->plot.timeline, NARROW_TICKS, &figure->narrow);
    find_ticks(&figure->plot.timeline, WIDE_TICKS, &figure->wide);
    buffer_add_text(figure->out, "<figure>\n");
    add_caption(figure);
    for (size_t i = 0; i < count; i++)
        add_panel(figure, &figure->plot.series[i], count <= 3 || (count - 1 - i) % 4 == 0);
    buffer_add_text(figure->out, "</figure>\n");
}

void html_chart_add(struct buffer *out, struct table *table)
{
    struct figure figure = {.out = out};
    out->failed |= !plot_init(&figure.plot, table, column_limit, NULL);
    if (!out->failed && figure.plot.series_count > 0)
        draw(&figure);
    plot_fini(&figure.plot);
    buffer_fini(&figure.text);
}
