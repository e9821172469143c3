/* The time in a field's value. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_VALUE_H
#define HAYRAKE_LAYOUTS_TIME_TIME_VALUE_H

#include "server/layouts/time/time_form.h"

struct time_value {
    struct time_parts parts; /* with a problem if the rest may change the time, or an epoch may be none */
    struct bytes text;       /* of the time */
    struct bytes rest;       /* what follows it, unless that is only blanks or a closing bracket */
};

/* False unless the value starts with a time, perhaps in brackets. `format` is --time-format, or NULL. */
bool time_parse_value(const char *format, enum zone_doubt doubt, struct bytes text, struct time_value *value);

/* Whether what follows a time is a log's message, and so no more of the time. */
bool time_is_message(struct bytes rest);

#endif
