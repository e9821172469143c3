/* The forms in which times are written, and the parts that a text in one of them states. */
#ifndef HAYRAKE_TIME_TIME_FORM_H
#define HAYRAKE_TIME_TIME_FORM_H

#include "server/events/time/time_cursor.h"
#include "server/events/time/time_scan.h"

enum form_trait {
    FORM_NO_YEAR = 1,      /* a year may follow the clock */
    FORM_EITHER_ORDER = 2, /* the day may be what the pattern takes for the month */
    FORM_SHORT_YEAR = 4,   /* the year may be at either end */
    FORM_FRACTION = 8,     /* it is so plain that only a fraction shows it to be a time */
    FORM_NO_DATE = 16,
    FORM_EPOCH = 32,
    FORM_GIVEN = 64 /* --time-format */
};

struct time_form {
    const char *name;
    const char *date; /* a pattern; a clock and a tail follow it */
    unsigned traits;
};

extern const struct time_form time_form_clock, time_form_epoch, time_form_given;

struct time_parts {
    const struct time_form *form;
    struct civil civil; /* a year, month or day that is not stated is 0 */
    int day_of_year;    /* or 0 */
    int32_t fraction_ns;
    struct time_tail tail;
    bool is_epoch;
    int64_t epoch_ns;
    const uint8_t *seconds, *seconds_end; /* in the text, if time_take_seconds() read them; or NULL */
};

/* Each of these takes a time off the cursor, and fills `parts`. If there is none, the cursor stays. */

/* Any form of the table. `zone_words` says whether a zone may be a word of its own, such as "CET" or "-03".
 */
bool time_take_dated(struct time_cursor *cursor, bool zone_words, struct time_parts *parts);
/* A date with a year, and no clock. */
bool time_take_date(struct time_cursor *cursor, struct time_parts *parts);
bool time_take_clock(struct time_cursor *cursor, struct time_parts *parts);
/* Seconds, milliseconds, microseconds or nanoseconds, by its size. */
bool time_take_epoch(struct time_cursor *cursor, struct time_parts *parts);
bool time_take_format(struct time_cursor *cursor, const char *format, struct time_parts *parts);

/* A pattern of the table, in which a blank needs a blank and numbers that touch have all their digits; or a
 * user's, which is as lenient as strptime(). If this fails, the cursor and the parts are left anyhow. */
bool time_take_pattern(struct time_cursor *cursor, const char *pattern, bool is_strict,
                       struct time_parts *parts);
/* "Mar" or "March", in any case, as 1 to 12. */
bool time_take_month(struct time_cursor *cursor, int *month);
bool time_take_weekday(struct time_cursor *cursor);

/* Two digits of seconds, and any fraction. */
__attribute__((always_inline)) static inline bool
time_take_seconds(struct time_cursor *cursor, const struct time_form *form, int *second, int32_t *fraction_ns)
{
    if (cursor_left(cursor) < 2)
        return false;
    uint8_t tens = cursor->at[0], ones = cursor->at[1];
    *second = (tens - '0') * 10 + (ones - '0');
    if (!is_digit(tens) || !is_digit(ones) || *second > 60)
        return false;
    cursor->at += 2;
    uint8_t mark = cursor_peek(cursor, 0);
    bool has_fraction = is_digit(cursor_peek(cursor, 1)) && (mark == '.' || mark == ',' || mark == ':');
    *fraction_ns = 0;
    if (!has_fraction)
        return !is_digit(mark) && !(form->traits & FORM_FRACTION);
    cursor->at++;
    *fraction_ns = cursor_take_fraction_ns(cursor);
    return true;
}

#endif
