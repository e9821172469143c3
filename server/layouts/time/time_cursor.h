/* Small steps through the text of a time. A step that fails leaves the cursor where it was. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_CURSOR_H
#define HAYRAKE_LAYOUTS_TIME_TIME_CURSOR_H

#include "server/layouts/syntax/words.h"

struct time_cursor {
    const uint8_t *at, *end;
};

static inline struct time_cursor cursor_of(struct bytes text)
{
    return (struct time_cursor){text.data, end_of(text)};
}

static inline size_t cursor_left(const struct time_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* NUL past the end. */
static inline uint8_t cursor_peek(const struct time_cursor *cursor, size_t ahead)
{
    return ahead < cursor_left(cursor) ? cursor->at[ahead] : 0;
}

static inline bool cursor_take(struct time_cursor *cursor, uint8_t byte)
{
    bool is_found = cursor->at < cursor->end && *cursor->at == byte;
    if (is_found)
        cursor->at++;
    return is_found;
}

static inline bool cursor_take_text(struct time_cursor *cursor, const char *text)
{
    size_t size = strlen(text);
    bool is_found = cursor_left(cursor) >= size && memcmp(cursor->at, text, size) == 0;
    if (is_found)
        cursor->at += size;
    return is_found;
}

/* What lies between two states of one cursor. */
static inline struct bytes cursor_passed(const struct time_cursor *before, const struct time_cursor *after)
{
    return (struct bytes){before->at, (size_t)(after->at - before->at)};
}

/* How many digits come next, counting no further than `most`. */
static inline size_t cursor_count_digits(const struct time_cursor *cursor, size_t most)
{
    size_t count = 0;
    while (count < most && ascii_is_digit(cursor_peek(cursor, count)))
        count++;
    return count;
}

/* `least` is 1 or more, and `most` 9 or less. */
static inline bool cursor_take_number(struct time_cursor *cursor, size_t least, size_t most, int *number)
{
    size_t count = 0;
    int value = 0;
    for (uint8_t byte; count < most && ascii_is_digit(byte = cursor_peek(cursor, count)); count++)
        value = value * 10 + (byte - '0');
    if (count < least)
        return false;
    cursor->at += count;
    *number = value;
    return true;
}

/* Takes up to `most` digits. More than 19 may overflow. */
static inline uint64_t cursor_take_digits(struct time_cursor *cursor, size_t most)
{
    const uint8_t *at = cursor->at, *end = cursor_left(cursor) > most ? at + most : cursor->end;
    uint64_t number = 0;
    for (uint8_t digit; at < end && (digit = (uint8_t)(*at - '0')) < 10; at++)
        number = number * 10 + digit;
    cursor->at = at;
    return number;
}

/* Takes all the digits that come next, as the part of a second after its decimal mark. */
static inline int32_t cursor_take_fraction_ns(struct time_cursor *cursor)
{
    static const int32_t scales[] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    const uint8_t *start = cursor->at;
    int32_t number = (int32_t)cursor_take_digits(cursor, 9);
    size_t count = (size_t)(cursor->at - start);
    while (count == 9 && ascii_is_digit(cursor_peek(cursor, 0)))
        cursor->at++;
    return number * scales[count];
}

static inline void cursor_skip_colours(struct time_cursor *cursor)
{
    while (cursor_peek(cursor, 0) == ESCAPE_BYTE && cursor_peek(cursor, 1) == '[') {
        size_t size = 2;
        while (size < 32 && (ascii_is_digit(cursor_peek(cursor, size)) || cursor_peek(cursor, size) == ';'))
            size++;
        if (!ascii_is_letter(cursor_peek(cursor, size)))
            return;
        cursor->at += size + 1;
    }
}

/* Takes one or more blanks, with any colour codes around them. */
static inline bool cursor_take_blanks(struct time_cursor *cursor)
{
    struct time_cursor rest = *cursor;
    cursor_skip_colours(&rest);
    if (!ascii_is_blank(cursor_peek(&rest, 0)))
        return false;
    while (ascii_is_blank(cursor_peek(&rest, 0))) {
        rest.at++;
        cursor_skip_colours(&rest);
    }
    *cursor = rest;
    return true;
}

#endif
