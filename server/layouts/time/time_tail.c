#include "server/layouts/time/time_tail.h"

/* Java and Windows write spaces that do not break before AM and PM, and inside "p. m.". */
static bool take_space(struct time_cursor *cursor)
{
    return cursor_take(cursor, ' ') || cursor_take_text(cursor, "\xe2\x80\xaf") ||
           cursor_take_text(cursor, "\xc2\xa0");
}

/* "PM", "pm", "p.m." or "p. m.". */
static uint8_t take_latin_meridiem(struct time_cursor *cursor)
{
    uint8_t letter = *cursor->at++ | 0x20;
    if (letter != 'a' && letter != 'p')
        return 0;
    bool has_dots = cursor_take(cursor, '.');
    if (has_dots)
        take_space(cursor);
    if (!cursor_take(cursor, 'm') && !cursor_take(cursor, 'M'))
        return 0;
    if (has_dots)
        cursor_take(cursor, '.');
    uint8_t after = cursor_peek(cursor, 0);
    bool has_offset = ascii_is_digit(cursor_peek(cursor, 1)) && ascii_is_digit(cursor_peek(cursor, 4));
    return ascii_is_alnum(after) || after == '_' || (after == '-' && !has_offset) ? 0 : letter;
}

/* Chinese, Japanese, Korean, Turkish, Greek and Arabic. */
static uint8_t take_other_meridiem(struct time_cursor *cursor)
{
    static const char *const halves[][2] = {
        {"上午", "下午"}, {"午前", "午後"}, {"오전", "오후"},        {"ÖÖ", "ÖS"},
        {"π.μ.", "μ.μ."}, {"πμ", "μμ"},     {"\xd8\xb5", "\xd9\x85"}};
    for (size_t i = 0; i < 2 * LENGTH_OF(halves); i++) {
        if (cursor_take_text(cursor, halves[i / 2][i % 2]))
            return ascii_is_letter(cursor_peek(cursor, 0)) || cursor_peek(cursor, 0) >= 0x80 ? 0
                   : i % 2                                                                   ? 'p'
                                                                                             : 'a';
    }
    return 0;
}

bool time_take_meridiem(struct time_cursor *cursor, struct time_tail *tail)
{
    struct time_cursor rest = *cursor;
    if (rest.at == rest.end)
        return false;
    uint8_t meridiem = *rest.at < 0x80 ? take_latin_meridiem(&rest) : take_other_meridiem(&rest);
    if (meridiem) {
        tail->meridiem = meridiem;
        *cursor = rest;
    }
    return meridiem != 0;
}

static void take_believed_zone(struct time_cursor *cursor, bool lacks_year, enum zone_doubt doubt,
                               struct time_tail *tail)
{
    struct time_cursor rest = *cursor;
    struct time_zone zone;
    if (time_take_zone(&rest, lacks_year, &zone) && zone.doubt <= doubt) {
        tail->zone = zone;
        *cursor = rest;
    }
}

void time_take_tail(struct time_cursor *cursor, const struct time_form *form, enum zone_doubt doubt,
                    struct time_tail *tail)
{
    if (time_tail_is_absent(cursor, form, doubt))
        return;
    struct time_cursor rest = *cursor;
    bool lacks_year = form->traits & FORM_NO_YEAR;
    take_space(&rest);
    /* After syslog's time, "pm" is a host. */
    if ((!lacks_year || ascii_is_upper(cursor_peek(&rest, 0))) && time_take_meridiem(&rest, tail))
        *cursor = rest;
    take_believed_zone(cursor, lacks_year, doubt, tail);
    if (lacks_year && time_take_late_year(cursor, &tail->year) && !tail->zone.kind)
        take_believed_zone(cursor, false, doubt, tail);
}
