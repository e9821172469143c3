/* The colours of the keys of a chart, and of the rest. Levels and HTTP statuses have their usual ones, and
 * nothing else is red. */
#ifndef HAYRAKE_VIEWS_COLOURS_H
#define HAYRAKE_VIEWS_COLOURS_H

#include "server/views/trends.h"

struct colours {
    const char *of[CURVE_WHOLE]; /* in CSS; each shows on light and on dark */
    size_t order[CURVE_WHOLE];   /* the curves from the bottom of a stack, with the gravest keys last */
};

struct colours colours_choose(const struct trends *trends);

#endif
