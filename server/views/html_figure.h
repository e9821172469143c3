/* One chart of a page. Private to html_chart.c, which chooses it and puts it in words, and html_drawing.c. */
#ifndef HAYRAKE_VIEWS_HTML_FIGURE_H
#define HAYRAKE_VIEWS_HTML_FIGURE_H

#include "server/views/html_page.h"
#include "server/views/quantity.h"

struct figure {
    struct page *page;
    const struct trend *trend;
    struct quantity_unit unit;
    bool has_bars; /* which are stacked; or else it has lines */
    bool has_keys; /* or else it has only the whole */
    size_t layer_count;
    struct figure_layer {
        const struct curve *curve;
        struct bytes label;
        const char *colour;
    } layers[CURVE_COUNT]; /* from the bottom of a stack */
};

/* Whether a column's bar stands for less time than the others. */
bool figure_is_partial(const struct figure *figure, size_t column);
/* Adds its <svg>. */
void figure_draw(const struct figure *figure);

#endif
