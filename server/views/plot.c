/* Chooses the series of a chart, and finds their heights. Runs on the thread that holds the table. */
#include "server/views/plot.h"

#include "proto/base/text.h"
#include "server/views/strands.h"
#include "server/views/terminal_cells.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* What is needed only while a plot is made. */
struct plot_draft {
    struct plot *plot;
    size_t measures[PLOT_MAX_SERIES], measure_count; /* those that are drawn */
    struct strands strands;
};

/* Only a number is a height. */
static size_t count_drawn(const struct schema *schema)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->measure_count; i++)
        count += schema_is_number(schema, i);
    return count;
}

static bool add_series(struct plot_draft *draft, size_t strand)
{
    struct plot *plot = draft->plot;
    bool has_keys = plot->schema->key_count > 1;
    for (size_t i = 0; i < draft->measure_count; i++) {
        struct series *series = &plot->series[plot->series_count++];
        series->measure = draft->measures[i];
        strands_add_label(&draft->strands, strand, &series->label);
        if (!has_keys || count_drawn(plot->schema) > 1) {
            buffer_add_text(&series->label, has_keys ? " " : "");
            text_add_escaped(&series->label, plot->schema->labels[series->measure]);
        }
        if (series->label.failed)
            return false;
    }
    return true;
}

static bool choose_series(struct plot_draft *draft, bool has_other)
{
    size_t key_count = draft->strands.count;
    size_t most_measures = PLOT_MAX_SERIES / (key_count + has_other);
    if (draft->measure_count > most_measures)
        draft->measure_count = most_measures;
    for (size_t i = 0; i < key_count + has_other; i++) {
        if (!add_series(draft, i))
            return false;
    }
    struct plot *plot = draft->plot;
    plot->omitted_count =
        (draft->strands.found_count + has_other) * count_drawn(plot->schema) - plot->series_count;
    return true;
}

static void add_point(struct plot *plot, struct series *series, const struct table_row *row)
{
    struct value value = values_get(row->values, plot->schema, series->measure);
    double height = value_to_double(value);
    size_t column = timeline_column_of(&plot->timeline, row->time_ns);
    if (value.type == VALUE_NULL || (value.type == VALUE_COUNT && value.count == 0))
        return;
    if (isnan(series->heights[column]) || height > series->heights[column])
        series->heights[column] = height;
    series->least = height < series->least ? height : series->least;
    series->most = height > series->most ? height : series->most;
    if (value_compare(value, series->peak) > 0) {
        series->peak = value;
        series->peak_ns = row->time_ns;
        series->peak_column = column;
    }
}

static void on_row(void *context, size_t strand, const struct table_row *row)
{
    struct plot_draft *draft = context;
    for (size_t i = 0; strand != STRAND_NONE && i < draft->measure_count; i++)
        add_point(draft->plot, &draft->plot->series[strand * draft->measure_count + i], row);
}

static bool make_heights(struct plot *plot)
{
    for (size_t i = 0; i < plot->series_count; i++) {
        double *heights = plot->series[i].heights = calloc(plot->timeline.column_count, sizeof *heights);
        if (!heights)
            return false;
        for (size_t column = 0; column < plot->timeline.column_count; column++)
            heights[column] = NAN;
    }
    return true;
}

static bool draw_up(struct plot_draft *draft, plot_width *width, void *context)
{
    struct plot *plot = draft->plot;
    const struct table *table = draft->strands.table;
    return choose_series(draft, table->other_by_period != NULL) &&
           timeline_init(&plot->timeline, table, width(plot, context), false) && make_heights(plot) &&
           strands_visit(&draft->strands, on_row, draft);
}

bool plot_init(struct plot *plot, struct table *table, plot_width *width, void *context)
{
    const struct schema *schema = table->schema;
    struct plot_draft draft = {.plot = plot};
    *plot = (struct plot){.schema = schema};
    for (size_t i = 0; i < schema->measure_count && draft.measure_count < PLOT_MAX_SERIES; i++) {
        if (schema_is_number(schema, i))
            draft.measures[draft.measure_count++] = i;
    }
    if (draft.measure_count == 0 || !timeline_can_show(table))
        return true;
    bool is_made = strands_init(&draft.strands, table, draft.measures[0], STRANDS_MAX) &&
                   draw_up(&draft, width, context);
    strands_fini(&draft.strands);
    return is_made;
}

void plot_fini(struct plot *plot)
{
    for (size_t i = 0; i < plot->series_count; i++) {
        buffer_fini(&plot->series[i].label);
        free(plot->series[i].heights);
    }
    timeline_fini(&plot->timeline);
    plot->series_count = 0;
}

double series_share(const struct series *series, double height)
{
    /* Halves, so that the difference of two huge numbers stays finite. */
    double range = series->most / 2 - series->least / 2;
    return range > 0 ? (height / 2 - series->least / 2) / range : 0;
}

struct plot_number plot_number_of(double number)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    struct plot_number out;
    double size = number < 0 ? -number : number;
    size_t step = 0;
    if (size >= 1e17 || (size > 0 && size < 0.001)) {
        snprintf(out.text, sizeof out.text, "%.0e", number);
        return out;
    }
    for (; size >= (step ? 999.5 : 9999.5); step++) {
        size /= 1000;
        number /= 1000;
    }
    snprintf(out.text, sizeof out.text, "%.*g%s",
             size >= 999.5 ? 4
             : size < 0.1  ? 2
                           : 3,
             number, prefixes[step]);
    return out;
}

void plot_add_title(const struct plot *plot, struct buffer *out)
{
    const struct schema *schema = plot->schema;
    if (count_drawn(schema) == 1) {
        buffer_add_text(out, excerpt_of(schema->labels[plot->series[0].measure]).text);
        buffer_add_byte(out, ' ');
    }
    for (size_t i = 1; i < schema->key_count; i++)
        buffer_printf(out, "%s%s%s", i == 1 ? "by " : "", excerpt_of(schema->keys[i]).text,
                      i + 1 < schema->key_count ? ", " : " ");
    timeline_add_range(&plot->timeline, out);
}

void plot_add_peak(const struct plot *plot, const struct series *series, struct buffer *out)
{
    double height = value_to_double(series->peak);
    if (series->peak.type == VALUE_NULL) {
        buffer_add_text(out, "none");
        return;
    }
    buffer_add_text(out, "peak ");
    if (series->peak.type == VALUE_COUNT || (series->peak.type == VALUE_DECIMAL && height >= 1000))
        cells_add_value(out, series->peak, plot->schema, true);
    else
        buffer_printf(out, "%.6g", height);
    buffer_printf(out, " at %s", timeline_text_of(&plot->timeline, series->peak_ns).text);
}

void plot_add_notes(const struct plot *plot, struct buffer *out)
{
    const char *space = "";
    if (plot->timeline.periods_per_column > 1) {
        buffer_printf(out, "A bar is the highest of %" PRIu64 " periods.", plot->timeline.periods_per_column);
        space = " ";
    }
    if (plot->series_count > 1)
        buffer_printf(out, "%sEach series has its own scale.", space);
    if (plot->omitted_count > 0)
        buffer_printf(out, " %" PRIu64 " more %s not drawn.", plot->omitted_count,
                      plot->omitted_count == 1 ? "is" : "are");
}
