/* The forms in which times are written, and the parts that a text in one of them states. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_FORM_H
#define HAYRAKE_LAYOUTS_TIME_TIME_FORM_H

#include "server/layouts/time/time_zone.h"

#define RECENT_FROM_NS (1000000000 * SECOND_NS)  /* 2001 */
#define RECENT_UNTIL_NS (2500000000 * SECOND_NS) /* 2049 */

enum form_trait {
    FORM_NO_YEAR = 1,      /* a year may follow the clock */
    FORM_EITHER_ORDER = 2, /* the day may be what the pattern takes for the month */
    FORM_SHORT_YEAR = 4,   /* the year may be at either end */
    FORM_FRACTION = 8,     /* it is so plain that only a fraction shows it to be a time */
    FORM_NO_DATE = 16,
    FORM_EPOCH = 32,
    FORM_GIVEN = 64, /* --time-format */
    FORM_PLAIN = 128 /* it is so like other numbers that a line has it only if most lines do */
};

struct time_form {
    const char *name;
    const char *date; /* a pattern; a clock and a tail follow it */
    unsigned traits;
};

extern const struct time_form time_form_clock, time_form_epoch, time_form_digits, time_form_json_date,
    time_form_given;

/* What can follow a time's seconds. */
struct time_tail {
    struct time_zone zone;
    int year;         /* or 0 */
    uint8_t meridiem; /* 'a', 'p' or 0 */
};

struct time_parts {
    const struct time_form *form;
    struct civil civil; /* a year, month or day that is not stated is 0 */
    int day_of_year;    /* or 0 */
    int32_t fraction_ns;
    struct time_tail tail;
    bool is_epoch, is_date_alone;
    enum time_problem problem; /* that the text shows by itself */
    int64_t epoch_ns;
    const uint8_t *seconds, *seconds_end; /* in the text, if time_take_seconds() read them; or NULL */
};

/* Each of these takes a time off the cursor, and fills `parts`. If there is none, the cursor stays. */

/* Any form of the table. A zone with more doubt than `doubt` is left to the message. */
bool time_take_dated(struct time_cursor *cursor, enum zone_doubt doubt, struct time_parts *parts);
/* A date with a year, and no clock. */
bool time_take_date(struct time_cursor *cursor, struct time_parts *parts);
/* Its numbers may lack their zeros only where a clock `is_expected`. */
bool time_take_clock(struct time_cursor *cursor, bool is_expected, struct time_parts *parts);
/* Seconds, milliseconds, microseconds or nanoseconds, by its size. */
bool time_take_epoch(struct time_cursor *cursor, struct time_parts *parts);
bool time_take_epoch_ns(struct time_cursor *cursor, int64_t *epoch_ns);
/* A format that ends with its clock is followed by a tail, as any form is. */
bool time_take_format(struct time_cursor *cursor, const char *format, enum zone_doubt doubt,
                      struct time_parts *parts);

/* Turns an epoch into time_form_digits, with a problem, if its text is as likely to be something else. */
void time_doubt_epoch(struct bytes text, struct time_parts *parts);

/* A pattern of the table, in which a blank needs a blank and numbers that touch have all their digits; or a
 * user's, which is as lenient as strptime(). If this fails, the cursor and the parts are left anyhow. */
bool time_take_pattern(struct time_cursor *cursor, const char *pattern, bool is_strict,
                       struct time_parts *parts);
/* "Mar" or "March", in any case, as 1 to 12. */
bool time_take_month(struct time_cursor *cursor, int *month);
bool time_take_weekday(struct time_cursor *cursor);

static inline bool time_is_at_fraction(const struct time_cursor *cursor)
{
    uint8_t mark = cursor_peek(cursor, 0);
    return ascii_is_digit(cursor_peek(cursor, 1)) && (mark == '.' || mark == ',' || mark == ':');
}

/* With its mark. After a colon it is a count of milliseconds, which may lack its zeros. */
ALWAYS_INLINE int32_t time_take_fraction_ns(struct time_cursor *cursor)
{
    const uint8_t *mark = cursor->at++;
    int32_t fraction_ns = cursor_take_fraction_ns(cursor);
    if (__builtin_expect(*mark == ':', false) && cursor->at - mark < 4)
        fraction_ns /= cursor->at - mark == 2 ? 100 : 10;
    return fraction_ns;
}

/* Two digits of seconds, and any fraction. */
ALWAYS_INLINE bool time_take_seconds(struct time_cursor *cursor, const struct time_form *form, int *second,
                                     int32_t *fraction_ns)
{
    if (cursor_left(cursor) < 2)
        return false;
    uint8_t tens = cursor->at[0], ones = cursor->at[1];
    *second = (tens - '0') * 10 + (ones - '0');
    if (!ascii_is_digit(tens) || !ascii_is_digit(ones) || *second > 60)
        return false;
    cursor->at += 2;
    *fraction_ns = 0;
    if (!time_is_at_fraction(cursor))
        return !ascii_is_digit(cursor_peek(cursor, 0)) && !(form->traits & FORM_FRACTION);
    *fraction_ns = time_take_fraction_ns(cursor);
    return true;
}

/* ---- From the parts to an instant ---- */

/* Adds what the profile knows of the year, the zone and the order of day and month. Sets `*time_ns` for
 * TIME_READ or above, and `*problem` for TIME_UNCLEAR. */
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
