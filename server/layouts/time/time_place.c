#include "server/layouts/time/time_place.h"

#include "proto/base/text.h"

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
