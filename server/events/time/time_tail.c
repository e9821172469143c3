#include "server/events/time/time_tail.h"

#define SEVERAL INT16_MIN

/* Those of today's tzdata, and a few that Java still writes. */
static const struct abbreviation {
    char letters[5];
    int16_t offset_minutes;
} abbreviations[] = {
    {"UTC", 0},     {"GMT", 0},       {"CET", 60},   {"CEST", 120},    {"EST", -300},  {"EDT", -240},
    {"PST", -480},  {"PDT", -420},    {"MST", -420}, {"MDT", -360},    {"CDT", -300},  {"CST", SEVERAL},
    {"BST", 60},    {"IST", SEVERAL}, {"EET", 120},  {"EEST", 180},    {"WET", 0},     {"WEST", 60},
    {"MET", 60},    {"MEST", 120},    {"MSK", 180},  {"MSD", 240},     {"JST", 540},   {"KST", 540},
    {"HKT", 480},   {"SGT", 480},     {"PKT", 300},  {"IDT", 180},     {"ICT", 420},   {"WIB", 420},
    {"WITA", 480},  {"WIT", 540},     {"AEST", 600}, {"AEDT", 660},    {"ACST", 570},  {"ACDT", 630},
    {"AWST", 480},  {"NZST", 720},    {"NZDT", 780}, {"AKST", -540},   {"AKDT", -480}, {"HST", -600},
    {"HDT", -540},  {"ADT", -180},    {"NST", -210}, {"AST", SEVERAL}, {"NDT", -150},  {"BRT", -180},
    {"BRST", -120}, {"SAST", 120},    {"WAT", 60},   {"CAT", 120},     {"EAT", 180},   {"SST", SEVERAL}};

static const struct abbreviation *find_abbreviation(uint32_t packed)
{
    for (size_t i = 0; i < LENGTH_OF(abbreviations); i++) {
        if (memcmp(abbreviations[i].letters, &packed, sizeof packed) == 0)
            return &abbreviations[i];
    }
    return NULL;
}

bool time_abbreviation_offset(uint32_t abbreviation, const struct zone *zone, int64_t clock_s,
                              int32_t *offset_s)
{
    char letters[sizeof abbreviation + 1] = "";
    memcpy(letters, &abbreviation, sizeof abbreviation);
    if (zone_find_abbreviation(zone, bytes_of(letters), clock_s, offset_s))
        return true;
    const struct abbreviation *known = find_abbreviation(abbreviation);
    if (!known || known->offset_minutes == SEVERAL)
        return false;
    *offset_s = known->offset_minutes * 60;
    return true;
}

bool time_take_abbreviation(struct time_cursor *cursor, struct time_tail *tail)
{
    uint8_t letters[sizeof tail->abbreviation] = {0};
    size_t size = 0;
    for (; size < sizeof letters && is_capital(cursor_peek(cursor, size)); size++)
        letters[size] = cursor->at[size];
    if (size < 3 || is_in_word(cursor_peek(cursor, size)))
        return false;
    memcpy(&tail->abbreviation, letters, sizeof letters);
    cursor->at += size;
    return true;
}

bool time_take_meridiem(struct time_cursor *cursor, struct time_tail *tail)
{
    uint8_t letter = cursor_peek(cursor, 0) | 0x20;
    if (letter != 'a' && letter != 'p')
        return false;
    bool has_dots = cursor_peek(cursor, 1) == '.';
    size_t size = has_dots ? 4 : 2;
    uint8_t after = cursor_peek(cursor, size);
    if ((cursor_peek(cursor, 1 + has_dots) | 0x20) != 'm' || (has_dots && cursor_peek(cursor, 3) != '.') ||
        is_in_word(after) || after == '-' || after == '_')
        return false;
    tail->meridiem = letter;
    cursor->at += size;
    return true;
}

static inline bool take_offset(struct time_cursor *cursor, struct time_tail *tail)
{
    struct time_cursor rest = *cursor;
    int hours = 0, minutes = 0;
    uint8_t sign = cursor_peek(&rest, 0);
    if (sign == '+' || sign == '-') {
        rest.at++;
        if (!cursor_take_number(&rest, 2, 2, &hours))
            return false;
        if (cursor_peek(&rest, 0) == ':' && is_digit(cursor_peek(&rest, 1)) &&
            is_digit(cursor_peek(&rest, 2)))
            rest.at++;
        cursor_take_number(&rest, 2, 2, &minutes);
    } else if (!cursor_take(&rest, 'Z') && !cursor_take(&rest, 'z')) {
        return false;
    }
    if (hours > 23 || minutes > 59 || is_in_word(cursor_peek(&rest, 0)))
        return false;
    /* In "10:00:00,123-12-INFO" the dashes part fields. */
    if (sign == '-' && cursor_peek(&rest, 0) == '-' && (rest.at - cursor->at < 5 || minutes % 15 != 0))
        return false;
    tail->has_offset = true;
    tail->offset_s = (sign == '-' ? -60 : 60) * (hours * 60 + minutes);
    *cursor = rest;
    return true;
}

bool time_take_offset(struct time_cursor *cursor, struct time_tail *tail)
{
    return take_offset(cursor, tail);
}

/* An offset that stands apart could be a number in the message, unless it has minutes as real zones do. */
static bool take_offset_word(struct time_cursor *cursor, bool zone_words, struct time_tail *tail)
{
    struct time_cursor rest = *cursor;
    struct time_tail read = *tail;
    if (!take_offset(&rest, &read) || (cursor_peek(&rest, 0) == '.' && is_digit(cursor_peek(&rest, 1))))
        return false;
    if (!zone_words && (rest.at - cursor->at < 5 || read.offset_s % (15 * 60) != 0))
        return false;
    *cursor = rest;
    *tail = read;
    return true;
}

static bool take_year(struct time_cursor *cursor, struct time_tail *tail)
{
    struct time_cursor rest = *cursor;
    int year;
    if (!cursor_take_blanks(&rest) || !cursor_take_number(&rest, 4, 4, &year) || year < 1969 ||
        year > CIVIL_LAST_YEAR || is_in_word(cursor_peek(&rest, 0)))
        return false;
    if (byte_is_one_of(cursor_peek(&rest, 0), "-./:") && is_in_word(cursor_peek(&rest, 1)))
        return false; /* a host's name, or another date */
    tail->year = year;
    *cursor = rest;
    return true;
}

/* Between a clock and its year, any capitals are a zone. "GMT+0100" is an offset. */
static bool take_zone_name(struct time_cursor *cursor, const struct time_form *form, bool zone_words,
                           struct time_tail *tail)
{
    struct time_cursor rest = *cursor;
    struct time_tail read = *tail;
    if (!time_take_abbreviation(&rest, &read))
        return false;
    if (memcmp(&read.abbreviation, "UTC", 4) == 0 || memcmp(&read.abbreviation, "GMT", 4) == 0) {
        read.abbreviation = 0;
        read.has_offset = true;
        take_offset(&rest, &read);
    } else if (!(form->traits & FORM_NO_YEAR && take_year(&rest, &read)) &&
               !(zone_words && find_abbreviation(read.abbreviation))) {
        return false;
    }
    *cursor = rest;
    *tail = read;
    return true;
}

/* Java writes a narrow no-break space before AM and PM. */
static bool take_space(struct time_cursor *cursor)
{
    if (cursor_peek(cursor, 0) != 0xe2 || cursor_peek(cursor, 1) != 0x80 || cursor_peek(cursor, 2) != 0xaf)
        return cursor_take(cursor, ' ');
    cursor->at += 3;
    return true;
}

static void take_zone(struct time_cursor *cursor, const struct time_form *form, bool zone_words,
                      struct time_tail *tail)
{
    struct time_cursor rest = *cursor;
    bool is_apart = cursor_take(&rest, ' ');
    if ((is_apart ? take_offset_word(&rest, zone_words, tail) : take_offset(&rest, tail)) ||
        take_zone_name(&rest, form, zone_words, tail))
        *cursor = rest;
}

void time_take_tail(struct time_cursor *cursor, const struct time_form *form, bool zone_words,
                    struct time_tail *tail)
{
    struct time_cursor rest = *cursor;
    *tail = (struct time_tail){0};
    take_space(&rest);
    /* After syslog's time, "pm" is a host. */
    if ((!(form->traits & FORM_NO_YEAR) || is_capital(cursor_peek(&rest, 0))) &&
        time_take_meridiem(&rest, tail))
        *cursor = rest;
    take_zone(cursor, form, zone_words, tail);
    if (form->traits & FORM_NO_YEAR && !tail->year && take_year(cursor, tail) && !tail->has_offset)
        take_zone(cursor, form, zone_words, tail);
}
