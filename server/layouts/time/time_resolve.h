/* From the parts of a time to an instant, with what the profile knows of the year, the zone and the order of
 * day and month. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_RESOLVE_H
#define HAYRAKE_LAYOUTS_TIME_TIME_RESOLVE_H

#include "server/layouts/time/time_form.h"

/* Sets `*time_ns` for TIME_READ or above, and `*problem` for TIME_UNCLEAR. */
enum time_reading time_resolve(const struct time_profile *profile, const struct time_parts *parts,
                               int64_t *time_ns, enum time_problem *problem);

/* The order that a date of a FORM_EITHER_ORDER proves by itself, if any. */
enum day_order time_proved_order(const struct time_parts *parts);

/* A leap second stays in its minute. */
static inline int64_t time_within_minute_ns(int second, int32_t fraction_ns)
{
    return second < 60 ? second * SECOND_NS + fraction_ns : 60 * SECOND_NS - 1;
}

#endif
