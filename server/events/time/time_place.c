#include "server/events/time/time_place.h"

#include "proto/base/text.h"
#include "server/events/time/time_tail.h"

#define RECENT_FROM_NS (1000000000 * SECOND_NS)  /* 2001 */
#define RECENT_UNTIL_NS (2500000000 * SECOND_NS) /* 2049 */

/* "<13>", or with the version of RFC 5424 "<13>1 ". */
static void skip_priority(struct time_cursor *cursor)
{
    struct time_cursor rest = *cursor;
    int priority;
    if (!cursor_take(&rest, '<') || !cursor_take_number(&rest, 1, 3, &priority) || !cursor_take(&rest, '>'))
        return;
    if (cursor_peek(&rest, 0) == '1' && cursor_peek(&rest, 1) == ' ')
        rest.at++;
    cursor_take(&rest, ' ');
    *cursor = rest;
}

void time_skip_lead(struct time_cursor *cursor)
{
    if (bytes_start_with((struct bytes){cursor->at, cursor_left(cursor)}, bytes_of(UTF8_MARK)))
        cursor->at += strlen(UTF8_MARK);
    while (cursor_take(cursor, 0))
        continue;
    cursor_skip_colours(cursor);
    skip_priority(cursor);
    uint8_t byte = cursor_peek(cursor, 0);
    bool is_klog_level = byte == 'I' || byte == 'W' || byte == 'E' || byte == 'F';
    if (byte == '[' || byte == '(' || byte == '"' || byte == '<' ||
        (is_klog_level && is_digit(cursor_peek(cursor, 1))))
        cursor->at++;
    cursor_skip_colours(cursor);
}

struct bytes time_skip_padding(struct bytes line)
{
    bool is_padded = bytes_start_with(line, bytes_of(" INFO ")) || bytes_start_with(line, bytes_of(" WARN "));
    return bytes_after(line, is_padded);
}

bool time_take_line_epoch(struct time_cursor *cursor, struct time_parts *parts)
{
    struct time_cursor rest = *cursor;
    if (!time_take_epoch(&rest, parts) || parts->epoch_ns < RECENT_FROM_NS ||
        parts->epoch_ns >= RECENT_UNTIL_NS || cursor_left(&rest) < 2 ||
        !byte_is_one_of(cursor_peek(&rest, 0), " \t:]|,;"))
        return false;
    *cursor = rest;
    return true;
}

static bool is_used_up(struct time_cursor cursor)
{
    cursor_take_blanks(&cursor);
    if (!cursor_take(&cursor, ']'))
        cursor_take(&cursor, '"');
    return cursor.at == cursor.end;
}

/* In a value, a last word of capitals can only be a zone, even if it is not known. */
static void take_last_abbreviation(struct time_cursor *cursor, struct time_tail *tail)
{
    struct time_cursor rest = *cursor;
    struct time_tail read = *tail;
    if (!tail->has_offset && !tail->abbreviation && cursor_take_blanks(&rest) &&
        time_take_abbreviation(&rest, &read) && is_used_up(rest)) {
        *cursor = rest;
        *tail = read;
    }
}

static bool take_any_value(struct time_cursor *cursor, struct time_parts *parts)
{
    struct time_cursor start = *cursor;
    if (time_take_epoch(cursor, parts) && is_used_up(*cursor))
        return true;
    *cursor = start;
    if (time_take_dated(cursor, true, parts)) {
        take_last_abbreviation(cursor, &parts->tail);
        return true;
    }
    return (time_take_date(cursor, parts) || time_take_clock(cursor, parts)) && is_used_up(*cursor);
}

bool time_parse_value(const struct time_rules *rules, struct bytes value, struct time_parts *parts,
                      struct bytes *found)
{
    struct time_cursor cursor = cursor_of(value);
    cursor_take_blanks(&cursor);
    const uint8_t *start = cursor.at;
    if (!rules->format || !time_take_format(&cursor, rules->format, parts)) {
        time_skip_lead(&cursor);
        start = cursor.at;
        if (rules->format ? !time_take_format(&cursor, rules->format, parts)
                          : !take_any_value(&cursor, parts))
            return false;
    }
    *found = (struct bytes){start, (size_t)(cursor.at - start)};
    return true;
}

struct bytes time_from_column(const struct time_profile *profile, struct bytes column, struct bytes line)
{
    struct time_parts parts;
    struct bytes found;
    if (!column.data ||
        !time_parse_value(&profile->rules, bytes_after(line, (size_t)(column.data - line.data)), &parts,
                          &found))
        return column;
    return found;
}
