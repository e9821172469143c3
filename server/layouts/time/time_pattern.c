/* Matches patterns in the notation of strptime(), which itself needs a NUL at the end of its text, knows no
 * fractions, and reads epochs and zones by the process's zone. */
#include "proto/time/time_text.h"
#include "server/layouts/time/time_tail.h"

static const char *const weekday_names[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                            "Thursday", "Friday", "Saturday"};

/* The position of a name that is written whole or with its first three letters, from 1; or 0. */
static int take_name(struct time_cursor *cursor, const char *const *names, int count)
{
    uint8_t first = cursor_peek(cursor, 0) & 0xdf;
    for (int i = 0; i < count; i++) {
        if (first != (uint8_t)names[i][0])
            continue;
        size_t size = 1;
        while (names[i][size] && (cursor_peek(cursor, size) | 0x20) == names[i][size])
            size++;
        if (size >= 3 && !ascii_is_letter(cursor_peek(cursor, size))) {
            cursor->at += size;
            return i + 1;
        }
    }
    return 0;
}

bool time_take_month(struct time_cursor *cursor, int *month)
{
    *month = take_name(cursor, civil_month_names, 12);
    return *month > 0;
}

bool time_take_weekday(struct time_cursor *cursor)
{
    return take_name(cursor, weekday_names, 7) > 0;
}

static bool take_bounded(struct time_cursor *cursor, size_t least_digits, int greatest, int *number)
{
    return cursor_take_number(cursor, least_digits, greatest > 99 ? 3 : 2, number) && *number <= greatest;
}

static bool take_short_year(struct time_cursor *cursor, int *year)
{
    if (!cursor_take_number(cursor, 2, 2, year))
        return false;
    *year += *year < 69 ? 2000 : 1900;
    return true;
}

/* A fraction that the pattern does not mention belongs to the seconds. */
static bool take_given_seconds(struct time_cursor *cursor, char next, struct time_parts *parts)
{
    if (!take_bounded(cursor, 1, 60, &parts->civil.second))
        return false;
    if (time_is_at_fraction(cursor) && *cursor->at != (uint8_t)next)
        parts->fraction_ns = time_take_fraction_ns(cursor);
    return true;
}

static bool take_given_epoch(struct time_cursor *cursor, char next, struct time_parts *parts)
{
    struct time_cursor number = *cursor;
    size_t digits = cursor_count_digits(cursor, 20);
    int second;
    if (next == '.')
        number.end = number.at + digits;
    if (digits > 8) {
        bool is_read = time_take_epoch(&number, parts);
        cursor->at = number.at;
        return is_read;
    }
    if (!cursor_take_number(cursor, 1, 8, &second))
        return false;
    parts->is_epoch = true;
    parts->epoch_ns = second * SECOND_NS;
    if (next != '.' && ascii_is_digit(cursor_peek(cursor, 1)) && cursor_take(cursor, '.'))
        parts->fraction_ns = cursor_take_fraction_ns(cursor);
    return true;
}

/* `least_digits` is for the numbers that may have one digit or two. */
static bool take_directive(struct time_cursor *cursor, const char *letter, size_t least_digits,
                           struct time_parts *parts)
{
    struct civil *civil = &parts->civil;
    switch (*letter) {
    case 'Y':
        return cursor_take_number(cursor, 4, 4, &civil->year) && civil->year > 0;
    case 'y':
        return take_short_year(cursor, &civil->year);
    case 'm':
        return take_bounded(cursor, least_digits, 12, &civil->month) && civil->month > 0;
    case 'o': /* in the table alone: a month that may be the day */
        return take_bounded(cursor, least_digits, 31, &civil->month) && civil->month > 0;
    case 'b':
    case 'B':
    case 'h':
        return time_take_month(cursor, &civil->month);
    case 'd':
    case 'e':
        return take_bounded(cursor, least_digits, 31, &civil->day) && civil->day > 0;
    case 'j':
        return take_bounded(cursor, 1, 366, &parts->day_of_year) && parts->day_of_year > 0;
    case 'a':
    case 'A':
        return time_take_weekday(cursor);
    case 'H':
    case 'k':
    case 'I':
    case 'l':
        return take_bounded(cursor, least_digits, 23, &civil->hour);
    case 'M':
        return take_bounded(cursor, least_digits, 59, &civil->minute);
    case 'S':
        return take_given_seconds(cursor, letter[1], parts);
    case 'f':
    case 'N':
    case 'L':
        if (!ascii_is_digit(cursor_peek(cursor, 0)))
            return false;
        parts->fraction_ns = cursor_take_fraction_ns(cursor);
        return true;
    case 'p':
    case 'P':
        return time_take_meridiem(cursor, &parts->tail);
    case 'z':
    case 'Z':
        return time_take_expected_zone(cursor, &parts->tail.zone);
    case 's':
        return take_given_epoch(cursor, letter[1], parts);
    case 'n':
    case 't':
        return true;
    default:
        return *letter == '%' && cursor_take(cursor, '%');
    }
}

static const char *expansion_of(char letter)
{
    switch (letter) {
    case 'F':
        return "%Y-%m-%d";
    case 'D':
    case 'x':
        return "%m/%d/%y";
    case 'T':
    case 'X':
        return "%H:%M:%S";
    case 'R':
        return "%H:%M";
    case 'r':
        return "%I:%M:%S %p";
    case 'c':
        return "%a %b %e %H:%M:%S %Y";
    default:
        return NULL;
    }
}

/* `letter` is the directive's. In "%T.%f" the fraction is the pattern's own, and not the seconds'. */
static bool take_given(struct time_cursor *cursor, const char *letter, struct time_parts *parts)
{
    const char *expansion = expansion_of(*letter);
    cursor_take_blanks(cursor);
    if (!expansion)
        return take_directive(cursor, letter, 1, parts);
    if ((*letter == 'T' || *letter == 'X') && letter[1])
        return time_take_pattern(cursor, "%H:%M:", false, parts) &&
               take_given_seconds(cursor, letter[1], parts);
    return time_take_pattern(cursor, expansion, false, parts);
}

bool time_take_pattern(struct time_cursor *cursor, const char *pattern, bool is_strict,
                       struct time_parts *parts)
{
    for (const char *at = pattern; *at; at++) {
        bool is_taken;
        if (*at == ' ') {
            is_taken = cursor_take_blanks(cursor) || !is_strict;
        } else if (*at != '%') {
            is_taken = cursor_take(cursor, (uint8_t)*at);
        } else if (is_strict) {
            bool touches = at[2] == '%' || (at - pattern >= 2 && at[-2] == '%');
            is_taken = take_directive(cursor, ++at, touches ? 2 : 1, parts);
        } else {
            at += 1 + strspn(at + 1, TIME_FORMAT_FLAGS);
            is_taken = *at && take_given(cursor, at, parts);
        }
        if (!is_taken)
            return false;
    }
    return true;
}

static bool ends_with_clock(const char *format)
{
    const char *last = strrchr(format, '%');
    const char *letter = last ? last + 1 + strspn(last + 1, TIME_FORMAT_FLAGS) : "";
    return letter[0] && !letter[1] &&
           (strchr("STXRrfNLpPc", *letter) || (*letter == 'M' && last > format && last[-1] == ':'));
}

bool time_take_format(struct time_cursor *cursor, const char *format, enum zone_doubt doubt,
                      struct time_parts *parts)
{
    struct time_cursor rest = *cursor;
    *parts = (struct time_parts){0};
    if (ascii_is_blank(cursor_peek(&rest, 0)) && format[0] != ' ' &&
        !bytes_start_with(bytes_of(format), bytes_of("%e")))
        return false;
    if (!time_take_pattern(&rest, format, false, parts) || rest.at == cursor->at ||
        (ascii_is_digit(rest.at[-1]) && ascii_is_digit(cursor_peek(&rest, 0))))
        return false;
    parts->form = &time_form_given;
    if (!parts->is_epoch && !parts->tail.zone.kind && ends_with_clock(format))
        time_take_tail(&rest, parts->form, doubt, &parts->tail);
    *cursor = rest;
    return true;
}
