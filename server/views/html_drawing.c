/* Draws a chart in SVG. Places along the time axis are percentages, and the curves lie in an inner <svg> that
 * is stretched, so a chart follows the page's width while its letters keep their size. Runs on the thread
 * that holds the report. */
#include "server/views/html_figure.h"

#include <math.h>

#include "server/views/plot.h"

#define NARROW_TICKS 5
#define WIDE_TICKS 12
#define TOP_PX 8
#define HEIGHT_PX 190
#define AXIS_PX 24 /* for the times */
#define MAX_STEPS 5
/* Heights are kept within these, so that no calculation overflows. */
#define TALLEST 1e300
#define SHORTEST 1e-300

struct drawing {
    const struct figure *figure;
    const struct timeline *timeline;
    struct buffer *out;
    /* The scale runs from `first_step` to `last_step` times `step` of the multiple, and holds zero. */
    struct multiple multiple;
    double step;
    int first_step, last_step;
};

/* The ends of a column's bar so far. What is negative hangs from zero. */
struct stack {
    double below, above;
};

/* Returns where `height` starts. */
static double stack_add(struct stack *stack, double height)
{
    double *end = height < 0 ? &stack->below : &stack->above, start = *end;
    *end += height;
    return start;
}

static double bounded(double height)
{
    return fmax(-TALLEST, fmin(height, TALLEST));
}

static struct stack find_range(const struct drawing *drawing)
{
    const struct figure *figure = drawing->figure;
    struct stack range = {0};
    for (size_t column = 0; column < drawing->timeline->column_count; column++) {
        struct stack stack = {0};
        for (size_t i = 0; i < figure->layer_count; i++) {
            double height = figure->layers[i].curve->heights[column];
            if (isnan(height))
                continue;
            double end = bounded(height + (figure->has_bars ? stack_add(&stack, height) : 0));
            range = (struct stack){fmin(range.below, end), fmax(range.above, end)};
        }
    }
    return range;
}

/* A step is 1, 2 or 5 times a power of ten, and whole for a count. */
static void choose_scale(struct drawing *drawing)
{
    const struct figure *figure = drawing->figure;
    struct stack range = find_range(drawing);
    if (range.above - range.below < SHORTEST)
        range = (struct stack){0, 1};
    drawing->multiple = unit_multiple_for(figure->unit, fmax(range.above, -range.below));
    double least = (range.above - range.below) / drawing->multiple.size / MAX_STEPS;
    if (!drawing->multiple.name && schema_is_count(figure->page->report.schema, figure->trend->measure))
        least = fmax(least, 1);
    double power = pow(10, floor(log10(least)));
    drawing->step = power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    drawing->first_step = (int)floor(range.below / drawing->multiple.size / drawing->step);
    drawing->last_step = (int)ceil(range.above / drawing->multiple.size / drawing->step);
}

static double y_of_steps(const struct drawing *drawing, double steps)
{
    return TOP_PX + HEIGHT_PX * (drawing->last_step - steps) / (drawing->last_step - drawing->first_step);
}

static double y_of(const struct drawing *drawing, double height)
{
    return y_of_steps(drawing, bounded(height) / drawing->multiple.size / drawing->step);
}

static double percent_at(const struct drawing *drawing, double column)
{
    return 100 * column / (double)drawing->timeline->column_count;
}

static void add_scale(const struct drawing *drawing)
{
    for (int steps = drawing->first_step; steps <= drawing->last_step; steps++) {
        double y_px = y_of_steps(drawing, steps);
        const char *name = steps != 0 ? drawing->multiple.name : NULL;
        buffer_printf(drawing->out,
                      "<line%s x2=\"100%%\" y1=\"%.2f\" y2=\"%.2f\"/>"
                      "<text class=\"scale\" x=\"-6\" y=\"%.2f\" dy=\"4\">%s%s%s</text>\n",
                      steps == 0 ? " class=\"axis\"" : "", y_px, y_px, y_px,
                      plot_number_of(steps * drawing->step).text, name ? " " : "", name ? name : "");
    }
}

static void add_ticks(const struct drawing *drawing, size_t most, const char *class)
{
    struct tick ticks[TREND_MAX_COLUMNS];
    size_t count =
        timeline_find_ticks(drawing->timeline, (drawing->timeline->column_count + most - 1) / most, ticks);
    buffer_printf(drawing->out, "<g class=\"%s\">", class);
    for (const struct tick *tick = ticks; tick < ticks + count; tick++) {
        double x = percent_at(drawing, (double)tick->column + 0.5);
        buffer_printf(drawing->out,
                      "<line class=\"axis\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%d\" y2=\"%d\"/>"
                      "<text x=\"%.2f%%\" y=\"%d\">%s</text>",
                      x, x, TOP_PX + HEIGHT_PX, TOP_PX + HEIGHT_PX + 4, x, TOP_PX + HEIGHT_PX + 19,
                      tick->label.text);
    }
    buffer_add_text(drawing->out, "</g>\n");
}

/* Wide bars stand apart. A bar that stands alone shows however small it is, but in a stack that would add to
 * the sum. */
static void add_bars(const struct drawing *drawing, const struct figure_layer *layer, struct stack *stacks)
{
    double width = drawing->timeline->column_count <= TREND_MAX_COLUMNS / 3 ? 0.8 : 1;
    buffer_printf(drawing->out, "<path style=\"fill:%s\" d=\"", layer->colour);
    for (size_t column = 0; column < drawing->timeline->column_count; column++) {
        double height = layer->curve->heights[column];
        if (isnan(height) || height == 0)
            continue;
        double start = stack_add(&stacks[column], height);
        double from_px = y_of(drawing, start), to_px = y_of(drawing, start + height);
        if (drawing->figure->layer_count == 1 && fabs(to_px - from_px) < 1)
            to_px = from_px - copysign(1, height);
        buffer_printf(drawing->out, "M%g %.2fV%.2fh%gV%.2fz", (double)column + (1 - width) / 2, from_px,
                      to_px, width, from_px);
    }
    buffer_add_text(drawing->out, "\"/>\n");
}

/* A line breaks where there is no value. A point that has no neighbour is left to the dots, which are
 * thicker. */
static void add_path(const struct drawing *drawing, const struct figure_layer *layer, bool is_of_dots)
{
    const double *heights = layer->curve->heights;
    size_t count = drawing->timeline->column_count;
    bool is_whole = layer->curve == &drawing->figure->trend->curves[CURVE_WHOLE];
    buffer_printf(drawing->out, "<path class=\"line%s\" style=\"stroke:%s\" d=\"",
                  is_of_dots ? " dots"
                  : is_whole ? " whole"
                             : "",
                  layer->colour);
    for (size_t column = 0; column < count; column++) {
        bool is_first = column == 0 || isnan(heights[column - 1]);
        bool is_dot = is_first && (column + 1 == count || isnan(heights[column + 1]));
        if (!isnan(heights[column]) && is_dot == is_of_dots)
            buffer_printf(drawing->out, "%c%zu.5 %.2f%s", is_first ? 'M' : 'L', column,
                          y_of(drawing, heights[column]), is_dot ? "h0" : "");
    }
    buffer_add_text(drawing->out, "\"/>\n");
}

static void add_line(const struct drawing *drawing, const struct figure_layer *layer)
{
    add_path(drawing, layer, false);
    add_path(drawing, layer, true);
}

bool figure_is_partial(const struct figure *figure, size_t column)
{
    const struct schema *schema = figure->page->report.schema;
    const struct timeline *timeline = &figure->page->trends.timeline;
    const struct timeline_column *of = &timeline->columns[column];
    return figure->trend->adds_up && (timeline_column_is_short(timeline, column) ||
                                      (schema->since_ns != TIME_NONE && of->from_ns < schema->since_ns) ||
                                      (schema->until_ns != TIME_NONE && of->until_ns > schema->until_ns));
}

/* What a pointer over the column is told. */
static void add_hint(const struct drawing *drawing, size_t column)
{
    const struct figure *figure = drawing->figure;
    struct buffer *text = &figure->page->text;
    buffer_printf(drawing->out, "<rect%s x=\"%zu\" y=\"%d\" width=\"1\" height=\"%d\"><title>%s",
                  figure_is_partial(figure, column) ? " class=\"partial\"" : "", column, TOP_PX, HEIGHT_PX,
                  timeline_text_of(drawing->timeline, drawing->timeline->columns[column].from_ns).text);
    for (size_t i = figure->layer_count; i-- > 0;) {
        const struct figure_layer *layer = &figure->layers[i];
        if (isnan(layer->curve->heights[column]))
            continue;
        buffer_add(text, layer->label);
        buffer_add_text(text, ": ");
        quantity_add(text, layer->curve->heights[column], figure->unit);
        html_move_between(drawing->out, figure->has_keys ? "\n" : "", text, "");
    }
    buffer_add_text(drawing->out, "</title></rect>\n");
}

static void add_curves(const struct drawing *drawing)
{
    const struct figure *figure = drawing->figure;
    struct stack stacks[TREND_MAX_COLUMNS] = {0};
    buffer_printf(drawing->out, "<svg viewBox=\"0 0 %zu %d\" preserveAspectRatio=\"none\">\n",
                  drawing->timeline->column_count, TOP_PX + HEIGHT_PX + AXIS_PX);
    for (size_t i = 0; i < figure->layer_count; i++) {
        if (figure->has_bars)
            add_bars(drawing, &figure->layers[i], stacks);
        else
            add_line(drawing, &figure->layers[i]);
    }
    for (size_t column = 0; column < drawing->timeline->column_count; column++) {
        if (!drawing->timeline->columns[column].is_break)
            add_hint(drawing, column);
    }
    buffer_add_text(drawing->out, "</svg>");
}

void figure_draw(const struct figure *figure)
{
    struct drawing drawing = {figure, &figure->page->trends.timeline, .out = figure->page->report.out};
    choose_scale(&drawing);
    buffer_printf(
        drawing.out,
        "<div class=\"chart\"><svg role=\"img\" aria-label=\"%s over time\" width=\"100%%\" height=\"%d\">\n",
        figure->has_bars ? "bars" : "lines", TOP_PX + HEIGHT_PX + AXIS_PX);
    add_scale(&drawing);
    add_ticks(&drawing, NARROW_TICKS, "narrow");
    add_ticks(&drawing, WIDE_TICKS, "wide");
    add_curves(&drawing);
    for (size_t column = 0; column < drawing.timeline->column_count; column++) {
        if (drawing.timeline->columns[column].is_break)
            buffer_printf(drawing.out, "<text class=\"break\" x=\"%.2f%%\" y=\"%d\">&#8776;</text>\n",
                          percent_at(&drawing, (double)column + 0.5), TOP_PX + HEIGHT_PX - 3);
    }
    buffer_add_text(drawing.out, "</svg></div>\n");
}
