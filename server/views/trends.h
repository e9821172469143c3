/* A table with periods, laid out for a page: for each measure a trend, which has a curve for each of the
 * largest keys, for the rest, and for all together. One thread uses them.
 *
 * Where there are more periods than columns, a column has the sum of its periods if the measure adds up, and
 * otherwise the highest of them. */
#ifndef HAYRAKE_VIEWS_TRENDS_H
#define HAYRAKE_VIEWS_TRENDS_H

#include "server/views/timeline.h"

#define TRENDS_MAX 12
#define TREND_MAX_KEYS 7
#define TREND_MAX_COLUMNS 200 /* a week of hours fits, with over a pixel for each on a phone */

/* The places of the curves that follow those of the keys. */
enum {
    CURVE_REST = TREND_MAX_KEYS,
    CURVE_WHOLE,
    CURVE_COUNT
};

struct curve {
    bool is_drawn;                     /* it is known exactly */
    double heights[TREND_MAX_COLUMNS]; /* NAN where there is no value */
};

struct trend {
    size_t measure;
    bool adds_up; /* over periods */
    bool stacks;  /* and over keys too */
    struct curve curves[CURVE_COUNT];
};

/* Zeroed, there are none. */
struct trends {
    const struct schema *schema;
    struct timeline timeline;
    struct trend *items;
    size_t count;
    size_t number_count; /* of the measures that could be drawn */
    size_t key_count;    /* 0 without --by */
    bool has_more_keys;
    struct buffer labels[CURVE_WHOLE]; /* of the keys and the rest; escaped, and cut if long */
};

/* It makes none for a table that cannot be drawn. False when out of memory; trends_fini() must follow either
 * way. */
bool trends_init(struct trends *trends, struct table *table);
void trends_fini(struct trends *trends);

/* The column of its first highest value, or SIZE_MAX if it has none. */
size_t curve_peak(const struct curve *curve);
double curve_sum(const struct curve *curve);

#endif
