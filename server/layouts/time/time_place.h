/* Finds a time at its place in a line, or at the start of a value. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_PLACE_H
#define HAYRAKE_LAYOUTS_TIME_TIME_PLACE_H

#include "server/layouts/time/time_form.h"

/* A time that starts later in its line than this belongs to the message. */
#define TIME_HEAD_BYTES 256

/* Passes over what may come before a time at the start of a line: a byte-order mark, the zeros that a
 * truncation leaves, colour codes, a syslog priority, a bracket or a quote, and klog's letter. */
void time_skip_lead(struct time_cursor *cursor);

/* The line without the space that right-aligns a level of four letters, as in log4j's " WARN". Any other
 * indented line comes back as it is, and has no time of its own. */
struct bytes time_skip_padding(struct bytes line);

/* An epoch counts in a line only if it is recent and has text after it, since other numbers are common. */
bool time_take_line_epoch(struct time_cursor *cursor, struct time_parts *parts);

/* Epochs, times of day and other plain numbers are believed in a line only if the sample was made of them. */
static inline bool time_take_in_line(const struct time_profile *profile, struct time_cursor *cursor,
                                     struct time_parts *parts)
{
    if (profile->rules.format)
        return time_take_format(cursor, profile->rules.format, profile->zone_doubt, parts);
    if (profile->form == &time_form_epoch && time_take_line_epoch(cursor, parts))
        return true;
    if (time_take_dated(cursor, profile->zone_doubt, parts))
        return !(parts->form->traits & FORM_PLAIN) || parts->form == profile->form;
    return profile->form == &time_form_clock && time_take_clock(cursor, true, parts);
}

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
