/* Tells from a sample's events whether levels such as 40 are pino's (warn) or Python's (error). */
#ifndef HAYRAKE_EVENTS_LAYOUTS_LEVEL_SCALE_H
#define HAYRAKE_EVENTS_LAYOUTS_LEVEL_SCALE_H

#include "server/events/layouts/layout.h"

/* With neither, any numbers are pino's. */
struct level_scale {
    const char *python_key; /* the one of level_keys whose numbers are Python's, or NULL */
    bool is_doubtful;       /* the numbers may be on either scale, or on both */
};

/* `batch` is the latest of `reader`, whose profile reads numbers as pino's. */
struct level_scale level_scale_of(struct layout_reader *reader, const struct event_batch *batch);

#endif
