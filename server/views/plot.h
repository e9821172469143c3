/* A table with periods, laid out for a terminal: columns along a time axis, and a series of heights for each
 * measure and key.
 *
 * Where there are more periods than columns, a column shows the highest of its periods, so that the scale
 * stays that of one period and no peak is lost. */
#ifndef HAYRAKE_VIEWS_PLOT_H
#define HAYRAKE_VIEWS_PLOT_H

#include "server/views/timeline.h"

#define PLOT_MAX_SERIES 39 /* three measures of each key, and of the rest */

struct series {
    struct buffer label; /* escaped */
    size_t measure;
    double *heights;    /* for each column; NAN where there is no value */
    double least, most; /* of the scale, which holds zero */
    struct value peak;  /* null if no column has a value */
    int64_t peak_ns;
    size_t peak_column;
};

/* A zeroed plot may be finished. */
struct plot {
    const struct schema *schema;
    struct timeline timeline;
    struct series series[PLOT_MAX_SERIES];
    size_t series_count;    /* 0 if there is nothing to draw */
    uint64_t omitted_count; /* of series that did not fit */
};

/* How many columns there is room for, once the series and their labels are known. */
typedef size_t plot_width(const struct plot *plot, void *context);

/* False when out of memory; plot_fini() must follow either way. */
bool plot_init(struct plot *plot, struct table *table, plot_width *width, void *context);
void plot_fini(struct plot *plot);

/* Adds what is drawn and for which times, as a phrase. */
void plot_add_title(const struct plot *plot, struct buffer *out);
/* Adds "peak 1,234 at 2026-03-01 14:00", or "none". */
void plot_add_peak(const struct plot *plot, const struct series *series, struct buffer *out);
/* Adds the sentences, if any, that a reader needs so as not to misread the drawing. */
void plot_add_notes(const struct plot *plot, struct buffer *out);

/* From 0 at the bottom of the series' scale to 1 at its top. */
double series_share(const struct series *series, double height);

/* For an axis, in at most 7 characters: "0.25", "136", "12.5k", "3G". */
struct plot_number {
    char text[16];
};
struct plot_number plot_number_of(double number);

/* The drawing, with no colour: lines of at most `columns` cells; of ASCII alone, but for the keys, unless
 * `has_utf8`. Returns whether there was something to draw. A want of memory shows in `out->failed`. */
bool chart_add(struct buffer *out, struct table *table, size_t columns, bool has_utf8);

#endif
