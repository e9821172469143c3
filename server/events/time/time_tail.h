/* What follows a clock: AM or PM, a zone, and in some forms the year. */
#ifndef HAYRAKE_TIME_TIME_TAIL_H
#define HAYRAKE_TIME_TIME_TAIL_H

#include "server/events/time/time_form.h"

/* Takes as much of a tail as there is, and sets all of `tail`. */
void time_take_tail(struct time_cursor *cursor, const struct time_form *form, bool zone_words,
                    struct time_tail *tail);

/* A quick look, which is true for most messages that follow a time. If it is false, there may be a tail. */
static inline bool time_tail_is_absent(const struct time_cursor *cursor, const struct time_form *form,
                                       bool zone_words)
{
    uint8_t next = cursor_peek(cursor, cursor_peek(cursor, 0) == ' '), letter = next | 0x20;
    if (!is_letter(next))
        return next == ']' || next == '[' || cursor->at == cursor->end;
    bool may_be_zone =
        is_capital(next) && (zone_words || form->traits & FORM_NO_YEAR || next == 'U' || next == 'G');
    return !may_be_zone && letter != 'a' && letter != 'p' && letter != 'z';
}

bool time_take_meridiem(struct time_cursor *cursor, struct time_tail *tail);
/* "Z", "+01", "+0100" or "-01:00". */
bool time_take_offset(struct time_cursor *cursor, struct time_tail *tail);
/* Three or four capitals, whether or not they are a known zone's. */
bool time_take_abbreviation(struct time_cursor *cursor, struct time_tail *tail);

/* What an abbreviation stands for in `zone`, or else all over the world. False if it is unknown or, as with
 * CST and IST, has several meanings. */
bool time_abbreviation_offset(uint32_t abbreviation, const struct zone *zone, int64_t clock_s,
                              int32_t *offset_s);

static inline bool time_tails_equal(const struct time_tail *a, const struct time_tail *b)
{
    return a->offset_s == b->offset_s && a->abbreviation == b->abbreviation && a->year == b->year &&
           a->meridiem == b->meridiem && a->has_offset == b->has_offset;
}

#endif
