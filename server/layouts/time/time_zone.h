/* The zone that is written after a clock. Much else can stand there, so a zone comes with the doubt that it
 * is one, and the caller decides whether to believe it. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_ZONE_H
#define HAYRAKE_LAYOUTS_TIME_TIME_ZONE_H

#include "server/layouts/time/time_cursor.h"
#include "server/layouts/time/time_scan.h"

struct time_zone {
    enum zone_kind {
        ZONE_UNSTATED,
        ZONE_OFFSET,
        ZONE_ABBREVIATION, /* one of the table's */
        ZONE_NAME,         /* as in tzdata, which may lack it */
        ZONE_UNKNOWN       /* it only has the look of a zone */
    } kind;
    enum zone_doubt doubt;
    int32_t offset_s;
    struct bytes word; /* in the text, for all but an offset */
};

/* Takes a zone with any blanks before it, and with what only says it again, as in "+0300 MSK". If there is
 * none, the cursor and `zone` stay. Where the date `lacks_year`, a host or the year may follow the clock. */
bool time_take_zone(struct time_cursor *cursor, bool lacks_year, struct time_zone *zone);
/* The same where a zone is known to stand, so that any capitals are one. */
bool time_take_expected_zone(struct time_cursor *cursor, struct time_zone *zone);
/* The year that follows a clock or its zone, with the blanks before it. */
bool time_take_late_year(struct time_cursor *cursor, int *year);

/* A quick look at a word that starts with a capital. It is true of nearly every abbreviation, and false of
 * the usual levels. */
ALWAYS_INLINE bool time_may_be_abbreviation(struct time_cursor word)
{
    uint8_t fourth = cursor_peek(&word, 3);
    if (ascii_is_letter(fourth))
        return fourth == 'T' && !ascii_is_letter(cursor_peek(&word, 4));
    return cursor_peek(&word, 2) == 'T' || cursor_peek(&word, 1) == 'T' || cursor_peek(&word, 1) == 'S';
}

/* A quick look at what follows a zone that stands apart, and a space. If it is false, the zone has ended. */
ALWAYS_INLINE bool time_zone_may_go_on(struct time_cursor next)
{
    if (next.at == next.end || *next.at > 'Z')
        return false;
    return *next.at >= 'A' ? time_may_be_abbreviation(next)
                           : *next.at == '+' || *next.at == '-' || *next.at == '(';
}

/* ---- The words that stand for zones ---- */

bool time_is_known_abbreviation(struct bytes word);
/* Whether logs often have these capitals for something else, as they have GET, CRIT and WEST. */
bool time_is_common_word(struct bytes word);

/* Whether tzdata has a folder of that name, such as "Europe". */
bool time_is_zone_area(struct bytes word);
/* Whether tzdata has a zone of that name outside its folders, such as "PRC". */
bool time_is_short_zone_name(struct bytes word);
/* Whether it comes before "Time" in the name of a zone, as "Standard" does. */
bool time_is_kind_of_time(struct bytes word);

/* What an abbreviation stands for in `zone`, or else all over the world. False if it is unknown or, as with
 * CST and IST, has several meanings. */
bool time_abbreviation_offset(struct bytes word, const struct zone *zone, int64_t clock_s, int32_t *offset_s);

#endif
