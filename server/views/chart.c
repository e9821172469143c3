/* A few series are panels of bars above one time axis. More are a line each. */
#include "server/views/plot.h"
#include "server/views/terminal_cells.h"

#include <math.h>
#include <stdlib.h>

#define MAX_PANELS 3
#define MIN_WIDTH 30
#define MAX_WIDTH 1000
#define MAX_BAR_WIDTH 8
#define NUMBER_WIDTH 7 /* of plot_number_of() */

struct glyphs {
    const char *bars[9];  /* a cell of a bar, by the eighths that are filled */
    const char *steps[9]; /* a whole column in one cell: empty, seven heights, and the peak */
    const char *peak, *scale, *scale_mark, *corner, *axis, *tick, *gap;
};

static const struct glyphs block_glyphs = {{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
                                           {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
                                           "▼",
                                           "│",
                                           "┤",
                                           "└",
                                           "─",
                                           "┬",
                                           "≈"};
static const struct glyphs ascii_glyphs = {{" ", ".", ".", ".", ":", ":", ":", "#", "#"},
                                           {".", "1", "2", "3", "4", "5", "6", "7", "#"},
                                           "v",
                                           "|",
                                           "+",
                                           "+",
                                           "-",
                                           "+",
                                           "~"};

struct chart {
    struct buffer *out;
    const struct glyphs *glyphs;
    struct plot plot;
    size_t width;
    size_t margin;    /* cells to the left of the first column */
    size_t room;      /* cells for all columns */
    size_t bar_width; /* cells for each column */
    bool shows_peak_times;
    struct buffer line;
};

static bool has_panels(const struct plot *plot)
{
    return plot->series_count <= MAX_PANELS;
}

static size_t choose_margins(const struct plot *plot, void *context)
{
    struct chart *chart = context;
    size_t label_width = 0, right = 0;
    for (size_t i = 0; i < plot->series_count; i++) {
        size_t width = cells_width(buffer_bytes(&plot->series[i].label));
        label_width = width > label_width ? width : label_width;
    }
    chart->margin = NUMBER_WIDTH + 1;
    if (!has_panels(plot)) {
        chart->margin = (label_width < chart->width / 4 ? label_width : chart->width / 4) + 1;
        chart->shows_peak_times = chart->width >= 120;
        right = NUMBER_WIDTH + 1 + (chart->shows_peak_times ? strlen(" at 2026-03-01 14:00:00") : 0);
    }
    chart->room = chart->width - chart->margin - right;
    return chart->room;
}

static void repeat(struct buffer *out, const char *glyph, size_t count)
{
    while (count-- > 0)
        buffer_add_text(out, glyph);
}

static void end_line(struct chart *chart)
{
    struct bytes line = buffer_bytes(&chart->line);
    while (line.size > 0 && line.data[line.size - 1] == ' ')
        line.size--;
    buffer_add(chart->out, line);
    buffer_add_byte(chart->out, '\n');
    chart->out->failed |= chart->line.failed;
    buffer_truncate(&chart->line, 0);
}

/* The line in hand is ASCII prose, and is broken at spaces to fit. */
static void end_paragraph(struct chart *chart)
{
    struct bytes rest = buffer_bytes(&chart->line);
    for (const uint8_t *space;
         rest.size > chart->width && (space = memrchr(rest.data, ' ', chart->width + 1));) {
        buffer_add(chart->out, bytes_first(rest, (size_t)(space - rest.data)));
        buffer_add_byte(chart->out, '\n');
        rest = bytes_after(rest, (size_t)(space - rest.data) + 1);
    }
    buffer_consume(&chart->line, chart->line.size - rest.size);
    end_line(chart);
}

/* Wide bars stand apart, so that they can be counted. */
static size_t ink_width(const struct chart *chart)
{
    return chart->bar_width - (chart->bar_width >= 3);
}

static void add_cell(struct chart *chart, const char *glyph)
{
    repeat(&chart->line, glyph, ink_width(chart));
    repeat(&chart->line, " ", chart->bar_width - ink_width(chart));
}

/* Any value gets one step, so that it differs from an empty period. */
static size_t steps_of(const struct series *series, size_t column, size_t step_count)
{
    if (isnan(series->heights[column]))
        return 0;
    size_t steps = (size_t)(series_share(series, series->heights[column]) * (double)step_count + 0.5);
    return steps > 0 ? steps : 1;
}

static void add_panel_title(struct chart *chart, const struct series *series)
{
    struct buffer peak = {0};
    buffer_add_text(&peak, ": ");
    plot_add_peak(&chart->plot, series, &peak);
    bool is_one_line = peak.size + 10 <= chart->width;
    cells_add_cut(&chart->line, buffer_bytes(&series->label), chart->width - (is_one_line ? peak.size : 0));
    if (!is_one_line)
        end_line(chart);
    buffer_add(&chart->line, bytes_after(buffer_bytes(&peak), is_one_line || peak.failed ? 0 : 2));
    (is_one_line ? end_line : end_paragraph)(chart);
    buffer_fini(&peak);
}

static void add_axis(struct chart *chart, const char *lead, const struct tick *ticks, size_t tick_count)
{
    const struct timeline *timeline = &chart->plot.timeline;
    buffer_printf(&chart->line, "%*s%s", (int)chart->margin - 1, lead,
                  has_panels(&chart->plot) ? chart->glyphs->corner : " ");
    for (size_t column = 0, next = 0; column < timeline->column_count; column++) {
        const char *glyph = timeline->columns[column].is_break ? chart->glyphs->gap : chart->glyphs->axis;
        bool has_tick = next < tick_count && ticks[next].column == column;
        next += has_tick;
        buffer_add_text(&chart->line, has_tick ? chart->glyphs->tick : glyph);
        repeat(&chart->line, glyph, chart->bar_width - 1);
    }
    end_line(chart);
}

static void add_panel(struct chart *chart, const struct series *series, size_t height)
{
    add_panel_title(chart, series);
    if (series->peak.type == VALUE_NULL)
        return;
    repeat(&chart->line, " ",
           chart->margin + series->peak_column * chart->bar_width + (ink_width(chart) - 1) / 2);
    buffer_add_text(&chart->line, chart->glyphs->peak);
    end_line(chart);
    for (size_t row = height; row-- > 0;) {
        struct plot_number mark = {""};
        if (row == height - 1)
            mark = plot_number_of(series->most);
        else if (height >= 8 && row == height / 2 - 1)
            mark = plot_number_of(series->most / 2 + series->least / 2);
        buffer_printf(&chart->line, "%*s%s", NUMBER_WIDTH, mark.text,
                      mark.text[0] ? chart->glyphs->scale_mark : chart->glyphs->scale);
        for (size_t column = 0; column < chart->plot.timeline.column_count; column++) {
            size_t steps = steps_of(series, column, 8 * height);
            add_cell(chart, chart->glyphs->bars[steps <= 8 * row ? 0 : steps >= 8 * row + 8 ? 8 : steps % 8]);
        }
        end_line(chart);
    }
}

static void add_panels(struct chart *chart, const struct tick *ticks, size_t tick_count)
{
    static const size_t heights[MAX_PANELS + 1] = {0, 10, 6, 4};
    for (size_t i = 0; i < chart->plot.series_count; i++) {
        const struct series *series = &chart->plot.series[i];
        add_panel(chart, series, heights[chart->plot.series_count]);
        add_axis(chart, plot_number_of(series->least).text, ticks, tick_count);
    }
}

static void add_series_line(struct chart *chart, const struct series *series)
{
    const struct timeline *timeline = &chart->plot.timeline;
    cells_add_cut(&chart->line, buffer_bytes(&series->label), chart->margin - 1);
    repeat(&chart->line, " ", chart->margin - cells_width(buffer_bytes(&chart->line)));
    bool has_peak = series->peak.type != VALUE_NULL;
    for (size_t column = 0; column < timeline->column_count; column++) {
        size_t steps = has_peak && column == series->peak_column ? 8 : steps_of(series, column, 7);
        add_cell(chart, timeline->columns[column].is_break ? " " : chart->glyphs->steps[steps]);
    }
    buffer_printf(&chart->line, " %*s", NUMBER_WIDTH,
                  has_peak ? plot_number_of(value_to_double(series->peak)).text : "-");
    if (has_peak && chart->shows_peak_times)
        buffer_printf(&chart->line, " at %s", timeline_text_of(timeline, series->peak_ns).text);
    end_line(chart);
}

static void add_series_lines(struct chart *chart, const struct tick *ticks, size_t tick_count)
{
    size_t cells = chart->margin + chart->plot.timeline.column_count * chart->bar_width;
    buffer_printf(&chart->line, "%*s %*s", (int)cells, "", NUMBER_WIDTH, "peak");
    end_line(chart);
    for (size_t i = 0; i < chart->plot.series_count; i++)
        add_series_line(chart, &chart->plot.series[i]);
    add_axis(chart, "", ticks, tick_count);
}

/* A label starts at its tick, and is left out if the line ends first. */
static void add_tick_labels(struct chart *chart, const struct tick *ticks, size_t tick_count)
{
    for (size_t i = 0; i < tick_count; i++) {
        size_t at = chart->margin + ticks[i].column * chart->bar_width;
        if (at < chart->line.size || at + strlen(ticks[i].label.text) > chart->width)
            continue;
        repeat(&chart->line, " ", at - chart->line.size);
        buffer_add_text(&chart->line, ticks[i].label.text);
    }
    end_line(chart);
}

static void add_notes(struct chart *chart)
{
    const struct timeline *timeline = &chart->plot.timeline;
    for (size_t column = 0; column < timeline->column_count; column++) {
        if (timeline->columns[column].is_break) {
            timeline_add_break(timeline, column, &chart->line);
            end_paragraph(chart);
        }
    }
    plot_add_notes(&chart->plot, &chart->line);
    if (!has_panels(&chart->plot) && chart->glyphs == &ascii_glyphs)
        buffer_add_text(&chart->line, " Heights run from 1 to 7, # is the peak, and a dot is empty.");
    if (chart->line.size > 0)
        end_paragraph(chart);
}

static void draw(struct chart *chart)
{
    const struct timeline *timeline = &chart->plot.timeline;
    struct tick *ticks = calloc(timeline->column_count, sizeof *ticks);
    chart->out->failed |= !ticks;
    if (!ticks)
        return;
    chart->bar_width = chart->room / timeline->column_count;
    chart->bar_width = chart->bar_width < 1               ? 1
                       : chart->bar_width > MAX_BAR_WIDTH ? MAX_BAR_WIDTH
                                                          : chart->bar_width;
    size_t label_cells = (timeline->period.seconds % MINUTE_S ? TICK_MAX_LABEL : strlen("Mar 31")) + 2;
    size_t tick_count =
        timeline_find_ticks(timeline, (label_cells + chart->bar_width - 1) / chart->bar_width, ticks);
    plot_add_title(&chart->plot, &chart->line);
    end_paragraph(chart);
    (has_panels(&chart->plot) ? add_panels : add_series_lines)(chart, ticks, tick_count);
    add_tick_labels(chart, ticks, tick_count);
    add_notes(chart);
    free(ticks);
}

bool chart_add(struct buffer *out, struct table *table, size_t columns, bool has_utf8)
{
    struct chart chart = {.out = out, .glyphs = has_utf8 ? &block_glyphs : &ascii_glyphs};
    chart.width = columns < MIN_WIDTH ? MIN_WIDTH : columns > MAX_WIDTH ? MAX_WIDTH : columns;
    out->failed |= !plot_init(&chart.plot, table, choose_margins, &chart);
    bool is_drawn = !out->failed && chart.plot.series_count > 0;
    if (is_drawn)
        draw(&chart);
    plot_fini(&chart.plot);
    buffer_fini(&chart.line);
    return is_drawn;
}
