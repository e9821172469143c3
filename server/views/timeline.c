/* Shares the periods out among the columns of a chart. Runs on the thread that holds the table. */
#include "server/views/timeline.h"

#include <stdlib.h>

#define MEAN_MONTH_S 2629746
/* The axis breaks at a gap of more periods than this, which is also so many times as long as all the rest. */
#define BREAK_PERIODS 1000
#define BREAK_FACTOR 10

/* A run of periods, by the starts of its first and last. */
struct period_run {
    int64_t first_ns, last_ns;
};

/* The runs between which the axis breaks. */
struct period_runs {
    struct period_run items[TIMELINE_MAX_BREAKS + 1];
    size_t count;
};

/* All periods with groups, and the longest gaps between them, from the longest. */
struct time_extent {
    struct period_run whole, gaps[TIMELINE_MAX_BREAKS];
    bool is_started;
};

static int64_t seconds_of(struct period_run run)
{
    return run.last_ns / SECOND_NS - run.first_ns / SECOND_NS;
}

static int64_t usual_seconds(struct period period)
{
    return period.months ? (int64_t)period.months * MEAN_MONTH_S : period.seconds;
}

static void extend(struct time_extent *extent, int64_t time_ns)
{
    if (!extent->is_started)
        *extent = (struct time_extent){{time_ns, time_ns}, .is_started = true};
    if (time_ns <= extent->whole.last_ns)
        return;
    struct period_run gap = {extent->whole.last_ns, time_ns};
    extent->whole.last_ns = time_ns;
    for (size_t i = 0; i < TIMELINE_MAX_BREAKS; i++) {
        if (seconds_of(gap) > seconds_of(extent->gaps[i])) {
            struct period_run shorter = extent->gaps[i];
            extent->gaps[i] = gap;
            gap = shorter;
        }
    }
}

static int64_t next_time(struct table_cursor *cursor)
{
    const struct table_row *row = table_next(cursor);
    return row ? row->time_ns : INT64_MAX;
}

static void extend_by_tables(struct time_extent *extent, const struct table *table, const struct table *other)
{
    struct table_cursor cursors[2];
    int64_t times_ns[2] = {INT64_MAX, INT64_MAX};
    for (size_t i = 0; i < (other ? 2 : 1); i++) {
        table_cursor_init(&cursors[i], i ? other : table, false);
        times_ns[i] = next_time(&cursors[i]);
    }
    for (size_t i; times_ns[i = times_ns[1] < times_ns[0]] != INT64_MAX; times_ns[i] = next_time(&cursors[i]))
        extend(extent, times_ns[i]);
}

static int compare_runs(const void *a, const void *b)
{
    const struct period_run *first = a, *second = b;
    return (first->first_ns > second->first_ns) - (first->first_ns < second->first_ns);
}

static struct period_runs split_at_breaks(struct time_extent *extent, struct period period)
{
    size_t break_count = 0;
    int64_t rest_s = seconds_of(extent->whole);
    for (size_t i = 0; i < TIMELINE_MAX_BREAKS; i++) {
        int64_t gap_s = seconds_of(extent->gaps[i]);
        rest_s -= gap_s;
        if (gap_s > BREAK_PERIODS * usual_seconds(period) && gap_s > BREAK_FACTOR * rest_s)
            break_count = i + 1;
    }
    qsort(extent->gaps, break_count, sizeof *extent->gaps, compare_runs);
    struct period_runs runs = {{extent->whole}, break_count + 1};
    for (size_t i = 0; i < break_count; i++) {
        runs.items[i].last_ns = extent->gaps[i].first_ns;
        runs.items[i + 1] = (struct period_run){extent->gaps[i].last_ns, extent->whole.last_ns};
    }
    return runs;
}

/* The start of the period that is `count` later. Changes of the clock make this a guess for many. */
static int64_t advance(const struct timeline *timeline, int64_t start_ns, uint64_t count)
{
    int64_t next_ns = period_next(timeline->period, timeline->zone, start_ns);
    if (count == 1)
        return next_ns;
    int64_t length_s = usual_seconds(timeline->period);
    int64_t middle_s = start_ns / SECOND_NS + (int64_t)count * length_s + length_s / 2;
    int64_t later_ns = period_start(timeline->period, timeline->zone,
                                    (middle_s < CIVIL_END_S ? middle_s : CIVIL_END_S) * SECOND_NS);
    return later_ns > next_ns ? later_ns : next_ns;
}

/* False if the runs need more than `max_columns`. */
static bool lay_out(struct timeline *timeline, const struct period_runs *runs, size_t max_columns)
{
    struct timeline_column *columns = timeline->columns;
    size_t count = 0;
    for (const struct period_run *run = runs->items; run < runs->items + runs->count; run++) {
        int64_t end_ns = advance(timeline, run->last_ns, 1);
        if (count == max_columns)
            return false;
        if (count > 0) {
            columns[count] = (struct timeline_column){columns[count - 1].until_ns, run->first_ns, true};
            count++;
        }
        for (int64_t from_ns = run->first_ns; from_ns < end_ns; from_ns = columns[count++].until_ns) {
            int64_t until_ns = advance(timeline, from_ns, timeline->periods_per_column);
            if (count == max_columns)
                return false;
            columns[count] = (struct timeline_column){from_ns, until_ns < end_ns ? until_ns : end_ns, false};
        }
    }
    timeline->column_count = count;
    return true;
}

int64_t period_count_in(struct period whole, struct period part)
{
    int64_t length = part.months ? whole.months : whole.seconds,
            unit = part.months ? part.months : part.seconds;
    return length % unit == 0 ? length / unit : 0;
}

/* The fewest periods, and at least `count`, that make a round length; or else `count`. */
static uint64_t round_up(struct period period, uint64_t count)
{
    for (size_t i = 0; count > 1 && i < TIMELINE_ROUND_PERIODS; i++) {
        uint64_t round = (uint64_t)period_count_in(timeline_round_periods[i], period);
        if (round >= count)
            return round <= 3 * count ? round : count;
    }
    return count;
}

static void fit(struct timeline *timeline, const struct period_runs *runs, size_t max_columns, bool is_round)
{
    uint64_t period_count = 0;
    for (size_t i = 0; i < runs->count; i++)
        period_count += (uint64_t)(seconds_of(runs->items[i]) / usual_seconds(timeline->period)) + 1;
    for (uint64_t count = (period_count + max_columns - 1) / max_columns;; count += 1 + count / 32) {
        timeline->periods_per_column = is_round ? round_up(timeline->period, count) : count;
        if (lay_out(timeline, runs, max_columns))
            return;
    }
}

/* A chart would lose the order of --sort, and show a period that --having dropped as empty. */
bool timeline_can_show(const struct table *table)
{
    const struct schema *schema = table->schema;
    return schema->has_periods && table->row_count > 0 && !schema->is_sorted && !schema->has_having;
}

bool timeline_init(struct timeline *timeline, const struct table *table, size_t max_columns, bool is_round)
{
    const struct schema *schema = table->schema;
    struct time_extent extent = {0};
    *timeline = (struct timeline){.zone = schema->zone, .period = table->period};
    if (table->row_count == 0)
        return true;
    if (schema->since_ns != TIME_NONE)
        extend(&extent, period_start(timeline->period, timeline->zone, schema->since_ns));
    extend_by_tables(&extent, table, table->other_by_period);
    if (schema->until_ns != TIME_NONE)
        extend(&extent, period_start(timeline->period, timeline->zone, schema->until_ns - 1));
    max_columns = max_columns > TIMELINE_MIN_COLUMNS ? max_columns : TIMELINE_MIN_COLUMNS;
    timeline->columns = calloc(max_columns, sizeof *timeline->columns);
    if (!timeline->columns)
        return false;
    struct period_runs runs = split_at_breaks(&extent, timeline->period);
    fit(timeline, &runs, max_columns, is_round);
    return true;
}

void timeline_fini(struct timeline *timeline)
{
    free(timeline->columns);
    *timeline = (struct timeline){0};
}

struct period timeline_column_period(const struct timeline *timeline)
{
    return (struct period){.seconds = timeline->period.seconds * (int64_t)timeline->periods_per_column,
                           .months = timeline->period.months * (int)timeline->periods_per_column};
}

bool timeline_column_is_short(const struct timeline *timeline, size_t column)
{
    const struct timeline_column *of = &timeline->columns[column];
    return !of->is_break && of->until_ns < advance(timeline, of->from_ns, timeline->periods_per_column);
}

size_t timeline_column_of(const struct timeline *timeline, int64_t time_ns)
{
    size_t low = 0, high = timeline->column_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (timeline->columns[middle].from_ns <= time_ns)
            low = middle;
        else
            high = middle;
    }
    return low;
}
