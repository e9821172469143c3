#include "server/layouts/time/time_zone.h"

#define MINUS_SIGN "\xe2\x88\x92"
#define GREATEST_OFFSET_S (14 * HOUR_S) /* that any zone has today */
#define LONGEST_NAME_WORDS 5            /* "Australian Central Western Standard Time" */
#define LONGEST_REMARK_BYTES 64

/* A signed number, which may be an offset. */
struct offset {
    enum {
        OFFSET_FULL,  /* "+0100", "+01:00" or "+1:00" */
        OFFSET_HOURS, /* "+01" */
        OFFSET_DIGIT, /* "+1" */
        OFFSET_ODD    /* "+060" or "+5.5" */
    } shape;
    int32_t seconds;
    bool is_west;
};

static bool take_offset(struct time_cursor *cursor, struct offset *offset)
{
    struct time_cursor rest = *cursor;
    int hours, minutes = 0;
    offset->is_west = !cursor_take(&rest, '+');
    if (offset->is_west && !cursor_take(&rest, '-') && !cursor_take_text(&rest, MINUS_SIGN))
        return false;
    size_t digits = cursor_count_digits(&rest, 4);
    if (!cursor_take_number(&rest, 1, digits == 3 ? 3 : 2, &hours))
        return false;
    bool has_colon = digits < 3 && ascii_is_digit(cursor_peek(&rest, 1)) &&
                     ascii_is_digit(cursor_peek(&rest, 2)) && cursor_take(&rest, ':');
    bool has_minutes = cursor_take_number(&rest, 2, 2, &minutes);
    offset->shape = has_minutes   ? OFFSET_FULL
                    : digits == 1 ? OFFSET_DIGIT
                    : digits == 2 ? OFFSET_HOURS
                                  : OFFSET_ODD;
    if (!has_minutes && ascii_is_digit(cursor_peek(&rest, 1)) && cursor_take(&rest, '.')) {
        offset->shape = OFFSET_ODD;
        cursor_take_fraction_ns(&rest);
    }
    if (ascii_is_alnum(cursor_peek(&rest, 0)) ||
        (offset->shape != OFFSET_ODD && (hours > 23 || minutes > 59)))
        return false;
    /* In "10:00:00,123-12-INFO" and "10:00:00-1234" a dash parts fields. */
    if (offset->is_west && !has_colon && (has_minutes ? minutes % 15 != 0 : cursor_peek(&rest, 0) == '-'))
        return false;
    offset->seconds = (offset->is_west ? -60 : 60) * (hours * 60 + minutes);
    *cursor = rest;
    return true;
}

static bool is_usual_offset(const struct offset *offset)
{
    return offset->shape != OFFSET_ODD && offset->seconds % (15 * MINUTE_S) == 0 &&
           offset->seconds >= -GREATEST_OFFSET_S && offset->seconds <= GREATEST_OFFSET_S;
}

static struct time_zone zone_of_offset(int32_t offset_s, enum zone_doubt doubt)
{
    return (struct time_zone){.kind = ZONE_OFFSET, .doubt = doubt, .offset_s = offset_s};
}

static struct time_zone unknown_zone(struct bytes word)
{
    return (struct time_zone){.kind = ZONE_UNKNOWN, .doubt = ZONE_POSSIBLE, .word = word};
}

/* A number that stands apart could be the message's, unless it has minutes as real zones do. */
static bool take_number_zone(struct time_cursor *cursor, bool is_apart, struct time_zone *zone)
{
    struct time_cursor rest = *cursor;
    struct offset offset;
    if (!take_offset(&rest, &offset) || (is_apart && !is_usual_offset(&offset)))
        return false;
    if (offset.shape == OFFSET_ODD || (offset.shape == OFFSET_DIGIT && (is_apart || offset.is_west)))
        *zone = unknown_zone(cursor_passed(cursor, &rest));
    else
        *zone = zone_of_offset(offset.seconds,
                               is_apart && offset.shape == OFFSET_HOURS ? ZONE_LIKELY : ZONE_SURE);
    *cursor = rest;
    return true;
}

/* An offset after an abbreviation says what that means. Without its minutes it is clear only where it touches
 * UTC or GMT: POSIX and people read the sign of "CST-8" in opposite ways. */
static void take_offset_after_word(struct time_cursor *cursor, struct time_zone *zone)
{
    struct time_cursor rest = *cursor;
    struct offset offset;
    bool is_apart = cursor_take(&rest, ' '), is_from_utc = zone->kind == ZONE_OFFSET && !is_apart;
    if (!take_offset(&rest, &offset) || (is_apart && !is_usual_offset(&offset)))
        return;
    if (offset.shape == OFFSET_FULL || (is_from_utc && offset.shape != OFFSET_ODD))
        *zone = zone_of_offset(offset.seconds, ZONE_SURE);
    else if (zone->kind == ZONE_OFFSET || (!is_apart && zone->doubt != ZONE_POSSIBLE))
        *zone = unknown_zone(cursor_passed(cursor, &rest));
    else
        return;
    *cursor = rest;
}

static struct bytes take_letters(struct time_cursor *cursor)
{
    struct time_cursor start = *cursor;
    while (ascii_is_letter(cursor_peek(cursor, 0)))
        cursor->at++;
    return cursor_passed(&start, cursor);
}

/* Guam's ChST has a small letter. */
static bool has_abbreviation_shape(struct bytes word)
{
    bool has_shape = word.size >= 3 && word.size <= 5;
    for (size_t i = 0; has_shape && i < word.size; i++)
        has_shape = ascii_is_upper(word.data[i]) || (i == 1 && word.data[i] == 'h');
    return has_shape;
}

/* Whether a word is no part of a longer one, such as "WEB1", "EAST-2" or "NET.Core". */
static bool ends_word(const struct time_cursor *cursor)
{
    uint8_t next = cursor_peek(cursor, 0);
    return !ascii_is_alnum(next) &&
           !(byte_is_one_of(next, "-_./=") && ascii_is_alnum(cursor_peek(cursor, 1)));
}

/* Whether a bracket or a level comes next, and so not the rest of a sentence such as "SST file written". */
static bool precedes_field(struct time_cursor cursor)
{
    if (!cursor_take_blanks(&cursor))
        return cursor_peek(&cursor, 0) == ']';
    return cursor_peek(&cursor, 0) == '[' || has_abbreviation_shape(take_letters(&cursor));
}

bool time_take_late_year(struct time_cursor *cursor, int *year)
{
    struct time_cursor rest = *cursor;
    int number;
    if (!cursor_take_blanks(&rest) || !cursor_take_number(&rest, 4, 4, &number) || number < 1969 ||
        number > CIVIL_LAST_YEAR || ascii_is_alnum(cursor_peek(&rest, 0)))
        return false;
    if (byte_is_one_of(cursor_peek(&rest, 0), "-./:") && ascii_is_alnum(cursor_peek(&rest, 1)))
        return false; /* a host's name, or another date */
    *year = number;
    *cursor = rest;
    return true;
}

/* Of capitals that have been taken. Between a clock and its year, any are a zone. Elsewhere those that are
 * not known must end in T, for "time", and must not stand in the place of syslog's host. */
static bool judge_capitals(struct bytes word, struct time_cursor after, bool lacks_year,
                           struct time_zone *zone)
{
    bool is_known = time_is_known_abbreviation(word);
    *zone = unknown_zone(word);
    zone->kind = is_known ? ZONE_ABBREVIATION : ZONE_UNKNOWN;
    if (lacks_year && time_take_late_year(&(struct time_cursor){after.at, after.end}, &(int){0}))
        zone->doubt = ZONE_SURE;
    else if (!is_known)
        return word.data[word.size - 1] == 'T' && (!lacks_year || cursor_peek(&after, 0) == ':') &&
               !time_is_common_word(word);
    else if (!time_is_common_word(word))
        zone->doubt = precedes_field(after) ? ZONE_SURE : ZONE_LIKELY;
    return true;
}

static bool is_utc(struct bytes word)
{
    return word.size == 3 && (memcmp(word.data, "UTC", 3) == 0 || memcmp(word.data, "GMT", 3) == 0 ||
                              memcmp(word.data, "utc", 3) == 0);
}

static bool take_abbreviation(struct time_cursor *cursor, bool lacks_year, struct time_zone *zone)
{
    struct time_cursor rest = *cursor;
    struct bytes word = take_letters(&rest);
    if (ascii_is_alnum(cursor_peek(&rest, 0)))
        return false;
    if (is_utc(word))
        *zone = zone_of_offset(0, word.data[0] == 'u' ? ZONE_LIKELY : ZONE_SURE);
    else if (word.size == 1 && (word.data[0] | 0x20) == 'z')
        *zone = zone_of_offset(0, ZONE_LIKELY);
    else if (!has_abbreviation_shape(word) || !judge_capitals(word, rest, lacks_year, zone))
        return false;
    if (word.size > 1)
        take_offset_after_word(&rest, zone);
    if (zone->doubt != ZONE_SURE && zone->kind != ZONE_ABBREVIATION && !ends_word(&rest))
        return false;
    *cursor = rest;
    return true;
}

/* A name outside tzdata's folders, such as "Japan", counts only before a bracket, where PHP writes it. */
static bool take_name(struct time_cursor *cursor, struct time_zone *zone)
{
    struct time_cursor rest = *cursor;
    struct bytes area = take_letters(&rest);
    bool has_area = cursor_peek(&rest, 0) == '/' && time_is_zone_area(area);
    while (ascii_is_alnum(cursor_peek(&rest, 0)) || byte_is_one_of(cursor_peek(&rest, 0), "/_+-"))
        rest.at++;
    struct bytes name = cursor_passed(cursor, &rest);
    bool is_closed = cursor_peek(&rest, 0) == ']' || (name.size == 7 && ascii_is_digit(name.data[3]));
    if (!has_area && !(is_closed && time_is_short_zone_name(name)))
        return false;
    *zone = (struct time_zone){.kind = ZONE_NAME, .doubt = ZONE_LIKELY, .word = name};
    *cursor = rest;
    return true;
}

/* "Pacific Standard Time" or "W. Europe Daylight Time". Windows and Java mean different zones by some. */
static bool take_name_in_words(struct time_cursor *cursor, struct time_zone *zone)
{
    struct time_cursor rest = *cursor;
    struct bytes before = {0};
    for (int i = 0; i < LONGEST_NAME_WORDS && ascii_is_upper(cursor_peek(&rest, 0)); i++) {
        struct bytes word = take_letters(&rest);
        if (i > 0 && bytes_equal(word, bytes_of("Time")) && time_is_kind_of_time(before)) {
            *zone = unknown_zone(cursor_passed(cursor, &rest));
            *cursor = rest;
            return true;
        }
        before = word;
        cursor_take(&rest, '.');
        if (has_abbreviation_shape(word) || !cursor_take(&rest, ' '))
            return false;
    }
    return false;
}

static bool take_word_zone(struct time_cursor *cursor, bool lacks_year, struct time_zone *zone)
{
    uint8_t first = cursor_peek(cursor, 0);
    if (!ascii_is_upper(first))
        return (first == 'u' || first == 'z') && take_abbreviation(cursor, lacks_year, zone);
    return take_abbreviation(cursor, lacks_year, zone) || take_name(cursor, zone) ||
           take_name_in_words(cursor, zone);
}

/* Square brackets usually hold a thread or a program, so there a zone must be beyond mistaking. */
static bool take_bracketed_zone(struct time_cursor *cursor, struct time_zone *zone)
{
    struct time_cursor rest = *cursor;
    bool is_square = cursor_take(&rest, '[');
    if ((!is_square && !cursor_take(&rest, '(')) ||
        !(take_word_zone(&rest, false, zone) ||
          (take_number_zone(&rest, true, zone) && zone->doubt == ZONE_SURE)) ||
        !cursor_take(&rest, is_square ? ']' : ')') || (is_square && zone->doubt == ZONE_POSSIBLE))
        return false;
    zone->doubt = zone->doubt == ZONE_SURE ? ZONE_LIKELY : zone->doubt;
    *cursor = rest;
    return true;
}

/* JavaScript names the zone in the user's language. */
static bool take_remark(struct time_cursor *cursor)
{
    size_t reach = cursor_left(cursor) < LONGEST_REMARK_BYTES ? cursor_left(cursor) : LONGEST_REMARK_BYTES;
    const uint8_t *close = cursor_peek(cursor, 0) == '(' ? memchr(cursor->at, ')', reach) : NULL;
    if (close)
        cursor->at = close + 1;
    return close != NULL;
}

/* Java's "+01:00[Europe/Paris]", Go's "+0300 MSK" and "+0300 +03", and mail's "+0100 (CET)". */
static void skip_repetition(struct time_cursor *cursor, struct bytes text, bool is_apart, int32_t offset_s)
{
    struct time_cursor rest = *cursor;
    struct time_zone again;
    bool is_repeated;
    if (cursor_peek(&rest, 0) == '[')
        is_repeated = take_bracketed_zone(&rest, &again);
    else if (!is_apart || !cursor_take(&rest, ' ') || !time_zone_may_go_on(rest))
        is_repeated = false;
    else if (*rest.at == '(')
        is_repeated =
            text.size == strlen("GMT+0100") ? take_remark(&rest) : take_bracketed_zone(&rest, &again);
    else if (ascii_is_upper(*rest.at))
        is_repeated =
            take_abbreviation(&rest, false, &again) && again.kind != ZONE_UNKNOWN && ends_word(&rest);
    else
        is_repeated =
            take_number_zone(&rest, true, &again) && again.kind == ZONE_OFFSET && again.offset_s == offset_s;
    if (is_repeated)
        *cursor = rest;
}

bool time_take_zone(struct time_cursor *cursor, bool lacks_year, struct time_zone *zone)
{
    struct time_cursor rest = *cursor;
    struct time_zone read;
    bool is_apart = cursor_take_blanks(&rest), is_column = is_apart && rest.at[-1] == '\t';
    struct time_cursor start = rest;
    if (!is_apart && (cursor_peek(&rest, 0) | 0x20) == 'z' && !ascii_is_alnum(cursor_peek(&rest, 1))) {
        read = zone_of_offset(0, ZONE_SURE);
        rest.at++;
    } else if (ascii_is_letter(cursor_peek(&rest, 0))) {
        if (!take_word_zone(&rest, lacks_year, &read))
            return false;
    } else if (!take_bracketed_zone(&rest, &read) &&
               !(take_number_zone(&rest, is_apart, &read) && (!is_column || read.doubt == ZONE_SURE))) {
        return false;
    }
    if (read.kind == ZONE_OFFSET)
        skip_repetition(&rest, cursor_passed(&start, &rest), is_apart, read.offset_s);
    *zone = read;
    *cursor = rest;
    return true;
}

bool time_take_expected_zone(struct time_cursor *cursor, struct time_zone *zone)
{
    struct time_cursor rest = *cursor;
    struct offset offset;
    if (take_offset(&rest, &offset) && offset.shape != OFFSET_ODD) {
        *zone = zone_of_offset(offset.seconds, ZONE_SURE);
        *cursor = rest;
        return true;
    }
    if (take_word_zone(cursor, false, zone))
        return true;
    rest = *cursor;
    *zone = unknown_zone(take_letters(&rest));
    if (time_is_short_zone_name(zone->word))
        zone->kind = ZONE_NAME;
    else if (!has_abbreviation_shape(zone->word))
        return false;
    *cursor = rest;
    return true;
}
