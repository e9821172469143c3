/* What follows a clock: AM or PM, a zone, and in some forms the year. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_TAIL_H
#define HAYRAKE_LAYOUTS_TIME_TIME_TAIL_H

#include "server/layouts/time/time_form.h"

/* Takes as much of a tail as there is, and adds it to `tail`. A zone with more doubt than `doubt` is left. */
void time_take_tail(struct time_cursor *cursor, const struct time_form *form, enum zone_doubt doubt,
                    struct time_tail *tail);

/* A quick look for a year after a clock, which may come after a zone's capitals. */
static inline bool time_year_may_follow(struct time_cursor next)
{
    while (ascii_is_upper(cursor_peek(&next, 0)))
        next.at++;
    while (ascii_is_blank(cursor_peek(&next, 0)))
        next.at++;
    uint8_t first = cursor_peek(&next, 0), second = cursor_peek(&next, 1);
    return first == ESCAPE_BYTE ||
           (first == '1' ? second == '9' : first == '2' && (second == '0' || second == '1'));
}

/* A quick look, which is true for most messages that follow a time. If it is false, there may be a tail. */
ALWAYS_INLINE bool time_tail_is_absent(const struct time_cursor *cursor, const struct time_form *form,
                                       enum zone_doubt doubt)
{
    if (cursor->at == cursor->end || *cursor->at == ']')
        return true;
    struct time_cursor next = {cursor->at + (*cursor->at == ' '), cursor->end};
    uint8_t first = cursor_peek(&next, 0), letter = first | 0x20;
    if (doubt != ZONE_SURE || letter == 'z')
        return false;
    if ((letter == 'a' || letter == 'p') &&
        ((cursor_peek(&next, 1) | 0x20) == 'm' || cursor_peek(&next, 1) == '.'))
        return false;
    if (first > 'Z')
        return first < 0x80;
    if (form->traits & FORM_NO_YEAR && time_year_may_follow(next))
        return false;
    if (first >= 'A')
        return !time_may_be_abbreviation(next);
    return (first != '+' && first != '-') || !ascii_is_digit(cursor_peek(&next, 1));
}

bool time_take_meridiem(struct time_cursor *cursor, struct time_tail *tail);

#endif
