/* The time axis of a chart: which periods each column holds, and where its labels go. It runs evenly through
 * the query's window, or from the first period to the last, but breaks at a gap that would dwarf the rest. */
#ifndef HAYRAKE_VIEWS_TIMELINE_H
#define HAYRAKE_VIEWS_TIMELINE_H

#include "server/result/table.h"

#define TIMELINE_MAX_BREAKS 3
#define TIMELINE_MIN_COLUMNS (2 * TIMELINE_MAX_BREAKS + 1)

/* The lengths of time that people count in, from the shortest. */
#define TIMELINE_ROUND_PERIODS 29
extern const struct period timeline_round_periods[TIMELINE_ROUND_PERIODS];

/* How many times `part` goes into `whole`, or 0 unless it does so exactly. */
int64_t period_count_in(struct period whole, struct period part);

struct timeline_column {
    int64_t from_ns, until_ns;
    bool is_break; /* it stands for a long time with no groups */
};

/* A zeroed timeline may be finished. */
struct timeline {
    const struct zone *zone;
    struct period period;
    uint64_t periods_per_column;
    struct timeline_column *columns;
    size_t column_count; /* 0 if the table has no rows */
};

bool timeline_can_show(const struct table *table);
/* Of the table's rows and of what was cut from it. With `is_round`, a column of several periods has a round
 * length if one is near. False when out of memory. */
bool timeline_init(struct timeline *timeline, const struct table *table, size_t max_columns, bool is_round);
void timeline_fini(struct timeline *timeline);

/* The length of a column, and whether one falls short of it, as the last may. */
struct period timeline_column_period(const struct timeline *timeline);
bool timeline_column_is_short(const struct timeline *timeline, size_t column);

/* The column that holds a period of the table. */
size_t timeline_column_of(const struct timeline *timeline, int64_t time_ns);

struct timeline_text {
    char text[32];
};

struct tick {
    size_t column;
    struct timeline_text label; /* at most TICK_MAX_LABEL characters */
};
#define TICK_MAX_LABEL 8

/* Round times that are at least `spacing` columns apart. `ticks` has room for one to a column. */
size_t timeline_find_ticks(const struct timeline *timeline, size_t spacing, struct tick *ticks);

/* "2026-03-01 14:00", as exact as the periods need. */
struct timeline_text timeline_text_of(const struct timeline *timeline, int64_t time_ns);

/* Adds "per 1h from 2026-03-01 14:00 until 2026-03-02 09:00, UTC" */
void timeline_add_range(const struct timeline *timeline, struct buffer *out);
/* Adds "At the break there is nothing from 1970-01-01 00:01 until 2026-03-01 14:00." */
void timeline_add_break(const struct timeline *timeline, size_t column, struct buffer *out);

#endif
