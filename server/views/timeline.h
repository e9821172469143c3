/* The time axis of a chart: which periods each column holds, and where its labels go. It runs evenly through
 * the query's window, or from the first period to the last, but breaks at a gap that would dwarf the rest. */
#ifndef HAYRAKE_VIEWS_TIMELINE_H
#define HAYRAKE_VIEWS_TIMELINE_H

#include "server/result/table.h"

#define TIMELINE_MAX_BREAKS 3
#define TIMELINE_MIN_COLUMNS (2 * TIMELINE_MAX_BREAKS + 1)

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

/* Of the table's rows and of what was cut from it. False when out of memory. */
bool timeline_init(struct timeline *timeline, const struct table *table, size_t max_columns);
void timeline_fini(struct timeline *timeline);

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
