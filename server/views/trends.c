/* Finds the heights of the curves. Runs on the thread that holds the table. */
#include "server/views/trends.h"

#include <math.h>
#include <stdlib.h>

#include "server/views/strands.h"
#include "server/views/terminal_cells.h"

#define MAX_LABEL_WIDTH 70

static void add_point(const struct trends *trends, struct trend *trend, size_t curve,
                      const struct table_row *row)
{
    struct value value = values_get(row->values, trends->schema, trend->measure);
    if (value.type == VALUE_NULL)
        return;
    double *height = &trend->curves[curve].heights[timeline_column_of(&trends->timeline, row->time_ns)];
    double number = value_to_double(value);
    *height = trend->adds_up && !isnan(*height) ? *height + number : fmax(*height, number);
}

static void on_row(void *context, size_t place, const struct table_row *row)
{
    struct trends *trends = context;
    for (struct trend *trend = trends->items; trend < trends->items + trends->count; trend++) {
        if (trends->key_count > 0)
            add_point(trends, trend, place < trends->key_count ? place : CURVE_REST, row);
        if (trends->key_count == 0 || trend->stacks)
            add_point(trends, trend, CURVE_WHOLE, row);
    }
}

/* The whole of a measure that does not add up follows only from the state of the groups. */
static bool add_wholes(struct trends *trends, const struct table *table)
{
    struct table *periods = table_new_of_periods(table);
    struct table_cursor cursor;
    if (periods)
        table_cursor_init(&cursor, periods, false);
    for (const struct table_row *row; periods && (row = table_next(&cursor));) {
        for (struct trend *trend = trends->items; trend < trends->items + trends->count; trend++) {
            if (!trend->stacks)
                add_point(trends, trend, CURVE_WHOLE, row);
        }
    }
    bool good = periods && !periods->has_lost_values;
    table_free(periods);
    return good;
}

/* Says which curves are known exactly. Returns whether a whole needs add_wholes(). */
static bool choose_curves(struct trends *trends, const struct strands *strands)
{
    const struct table *table = strands->table;
    bool has_strays = strands->found_count > strands->count, is_cut = table->row_count < table->group_count;
    bool has_all = !is_cut || table->other_by_period;
    /* An event is in the group of every pattern that it matches. */
    bool overlaps = query_groups_by(trends->schema->query, "_pattern"), needs_state = false;
    trends->key_count = trends->schema->key_count > 1 ? strands->count : 0;
    trends->has_more_keys = has_strays || is_cut;
    for (struct trend *trend = trends->items; trend < trends->items + trends->count; trend++) {
        trend->adds_up = schema_adds_up(trends->schema, trend->measure);
        trend->stacks = trend->adds_up && !overlaps;
        bool has_state = table->groups && !overlaps;
        for (size_t i = 0; i < CURVE_COUNT; i++) {
            trend->curves[i].is_drawn = i < trends->key_count;
            for (size_t column = 0; column < TREND_MAX_COLUMNS; column++)
                trend->curves[i].heights[column] = NAN;
        }
        trend->curves[CURVE_REST].is_drawn =
            trends->has_more_keys && has_all && !overlaps && (trend->stacks || !has_strays);
        trend->curves[CURVE_WHOLE].is_drawn = trends->key_count == 0 || (trend->stacks ? has_all : has_state);
        needs_state |= trends->key_count > 0 && !trend->stacks && has_state;
    }
    return needs_state;
}

static bool make_labels(struct trends *trends, const struct strands *strands)
{
    struct buffer whole = {0};
    bool good = true;
    for (size_t i = 0; i < LENGTH_OF(trends->labels); i++) {
        buffer_truncate(&whole, 0);
        strands_add_label(strands, i, &whole);
        cells_add_cut(&trends->labels[i], buffer_bytes(&whole), MAX_LABEL_WIDTH);
        good &= !whole.failed && !trends->labels[i].failed;
    }
    buffer_fini(&whole);
    return good;
}

static bool draw_up(struct trends *trends, struct strands *strands)
{
    bool needs_state = choose_curves(trends, strands);
    return make_labels(trends, strands) &&
           timeline_init(&trends->timeline, strands->table, TREND_MAX_COLUMNS, true) &&
           strands_visit(strands, on_row, trends) && (!needs_state || add_wholes(trends, strands->table));
}

bool trends_init(struct trends *trends, struct table *table)
{
    const struct schema *schema = table->schema;
    *trends = (struct trends){.schema = schema};
    /* The periods that --top leaves out would look empty. */
    if (!timeline_can_show(table) || (schema->key_count == 1 && table->row_count < table->group_count))
        return true;
    if (!(trends->items = calloc(TRENDS_MAX, sizeof *trends->items)))
        return false;
    for (size_t i = 0; i < schema->measure_count; i++) {
        if (schema_is_number(schema, i) && trends->number_count++ < TRENDS_MAX)
            trends->items[trends->count++].measure = i;
    }
    if (trends->count == 0)
        return true;
    struct strands strands;
    bool good =
        strands_init(&strands, table, trends->items->measure, TREND_MAX_KEYS) && draw_up(trends, &strands);
    strands_fini(&strands);
    trends->count = good ? trends->count : 0;
    return good;
}

void trends_fini(struct trends *trends)
{
    for (size_t i = 0; i < LENGTH_OF(trends->labels); i++)
        buffer_fini(&trends->labels[i]);
    timeline_fini(&trends->timeline);
    free(trends->items);
}

size_t curve_peak(const struct curve *curve)
{
    size_t peak = SIZE_MAX;
    for (size_t column = 0; column < TREND_MAX_COLUMNS; column++) {
        if (!isnan(curve->heights[column]) &&
            (peak == SIZE_MAX || curve->heights[column] > curve->heights[peak]))
            peak = column;
    }
    return peak;
}

double curve_sum(const struct curve *curve)
{
    double sum = 0;
    for (size_t column = 0; column < TREND_MAX_COLUMNS; column++)
        sum += isnan(curve->heights[column]) ? 0 : curve->heights[column];
    return sum;
}
