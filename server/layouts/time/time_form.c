#include "server/layouts/time/time_tail.h"

/* No text up to its seconds fits two of these, so their order matters only for speed. */
static const struct time_form forms[] = {
    {"RFC 3339", "%Y-%m-%d", 0},
    {"access log", "%d/%b/%Y", 0},
    {"syslog", "%b %d", FORM_NO_YEAR},
    {"year/month/day", "%Y/%m/%d", 0}, /* nginx's errors, and Go */
    {"klog", "%m%d", FORM_NO_YEAR | FORM_FRACTION},
    {"ctime", "%a %b %d", FORM_NO_YEAR}, /* date, and Apache's errors */
    {"day month year", "%d %b %Y", 0},   /* Redis */
    {"day-month-year", "%d-%b-%Y", 0},   /* Tomcat, BIND and PHP */
    {"month day, year", "%b %d, %Y", 0}, /* java.util.logging */
    {"month day year", "%b %d %Y", 0},   /* Cisco */
    {"RFC 2822", "%a, %d %b %Y", 0},     /* mail, and HTTP */
    {"date", "%a %d %b %Y", 0},          /* in the locale en_US */
    {"date", "%a %d %b", FORM_NO_YEAR},  /* in the locale en_GB */
    {"JavaScript", "%a %b %d %Y", 0},    /* Date.toString() */
    {"month day, year", "%a, %b %d, %Y", 0},
    {"systemd", "%a %Y-%m-%d", 0},
    {"basic ISO 8601", "%Y%m%d", 0}, /* also glog and FIX */
    {"year.month.day", "%Y.%m.%d", 0},
    {"year-month-day", "%Y-%b-%d", 0}, /* Boost */
    {"year month day", "%Y %b %d", 0},
    {"day.month.year", "%d.%m.%Y", 0},
    {"logcat", "%m-%d", FORM_NO_YEAR | FORM_FRACTION},
    {"numeric date", "%o/%d/%Y", FORM_EITHER_ORDER},
    {"numeric date", "%o-%d-%Y", FORM_EITHER_ORDER},
    {"numeric date", "%o/%d/%y", FORM_SHORT_YEAR},
    {"numeric date", "%o-%d-%y", FORM_SHORT_YEAR},
    {"numeric date", "%o.%d.%y", FORM_SHORT_YEAR},
    {"numeric date", "%o%d%y", FORM_SHORT_YEAR | FORM_PLAIN}, /* Hadoop */
    {"day-month-year", "%d-%b-%y", FORM_SHORT_YEAR},          /* Oracle */
    {"day month year", "%d %b %y", FORM_SHORT_YEAR}, /* RFC 822, whose end would pass for syslog's form */
};

const struct time_form time_form_clock = {"time of day", "", FORM_NO_DATE};
const struct time_form time_form_epoch = {"epoch", "", FORM_EPOCH};
const struct time_form time_form_digits = {"digits", "", FORM_EPOCH};
const struct time_form time_form_json_date = {".NET date", "", FORM_EPOCH};
const struct time_form time_form_given = {"--time-format", "", FORM_GIVEN};

/* The directives with which a pattern could start if it is to fit the text, so that most need no trial. */
static const char *first_directives(struct time_cursor cursor)
{
    int month;
    switch (cursor_count_digits(&cursor, 18)) {
    case 0:
        if (!ascii_is_letter(cursor_peek(&cursor, 2)) || !byte_is_one_of(*cursor.at & 0xdf, "JFMASONDTW"))
            return "";
        return time_take_month(&cursor, &month) ? "b" : time_take_weekday(&cursor) ? "a" : "";
    case 1:
    case 2:
        return byte_is_one_of(cursor_peek(&cursor, 1 + ascii_is_digit(cursor_peek(&cursor, 1))), "/-. ")
                   ? "dmo"
                   : "";
    case 4:
        return "Ym";
    case 6:
        return "o";
    case 8:
    case 14:
    case 17:
        return "Y";
    default:
        return "";
    }
}

/* What stands between a date and its clock: "T", ":", " ", ", ", " - ", " at " and the like. */
static void skip_joint(struct time_cursor *cursor)
{
    uint8_t byte = cursor_peek(cursor, 0);
    if ((byte | 0x20) == 't' || byte == ':' || byte == '_' || byte == '-') {
        cursor->at++;
        return;
    }
    cursor_take(cursor, ',');
    cursor_take_blanks(cursor);
    if (cursor_peek(cursor, 0) == 'a' && cursor_peek(cursor, 1) == 't')
        cursor->at += 2;
    else if (!cursor_take(cursor, '-'))
        cursor_take(cursor, '@');
    cursor_take_blanks(cursor);
}

/* Up to the seconds, which only a date with a year and a clock with a colon can do without. A date that is
 * all digits may have a clock that is so too. */
static bool take_minute(struct time_cursor *cursor, struct time_parts *parts, bool *has_seconds)
{
    struct civil *civil = &parts->civil;
    unsigned traits = parts->form->traits;
    bool has_year = !(traits & (FORM_NO_YEAR | FORM_NO_DATE | FORM_SHORT_YEAR));
    bool is_basic = (has_year || traits & FORM_PLAIN) && parts->form->date[2] == '%' &&
                    cursor_count_digits(cursor, 6) == 6;
    if ((traits & FORM_PLAIN && !is_basic) || !cursor_take_number(cursor, 1, 2, &civil->hour) ||
        civil->hour > 23)
        return false;
    uint8_t mark = cursor_peek(cursor, 0);
    if (!is_basic &&
        !((mark == ':' || (has_year && (mark == '.' || mark == '-'))) && cursor_take(cursor, mark)))
        return false;
    bool may_be_short =
        mark == ':' && cursor_peek(cursor, 1) == ':' && ascii_is_digit(cursor_peek(cursor, 2));
    if (!cursor_take_number(cursor, may_be_short ? 1 : 2, 2, &civil->minute) || civil->minute > 59)
        return false;
    *has_seconds = is_basic || (ascii_is_digit(cursor_peek(cursor, 1)) && cursor_take(cursor, mark));
    return *has_seconds || (mark == ':' && civil->year > 0 && !ascii_is_digit(cursor_peek(cursor, 0)));
}

/* What time_take_seconds() leaves: one digit after a colon, and milliseconds with no mark before them. */
static bool take_rare_seconds(struct time_cursor *cursor, struct time_parts *parts)
{
    size_t digits = cursor_count_digits(cursor, 6);
    bool is_short = digits == 1 && cursor->at[-1] == ':',
         is_long = digits == 5 && ascii_is_digit(cursor->at[-1]);
    if ((!is_short && !is_long) || !cursor_take_number(cursor, 1, 2, &parts->civil.second) ||
        parts->civil.second > 60)
        return false;
    if (is_long)
        parts->fraction_ns = cursor_take_fraction_ns(cursor);
    else if (time_is_at_fraction(cursor))
        parts->fraction_ns = time_take_fraction_ns(cursor);
    else
        return !(parts->form->traits & FORM_FRACTION);
    return true;
}

static bool take_clock_and_tail(struct time_cursor *cursor, enum zone_doubt doubt, struct time_parts *parts)
{
    bool has_seconds;
    if (!take_minute(cursor, parts, &has_seconds))
        return false;
    if (has_seconds) {
        parts->seconds = cursor->at;
        if (!time_take_seconds(cursor, parts->form, &parts->civil.second, &parts->fraction_ns)) {
            cursor->at = parts->seconds;
            if (!take_rare_seconds(cursor, parts))
                return false;
        }
        parts->seconds_end = cursor->at;
    }
    time_take_tail(cursor, parts->form, doubt, &parts->tail);
    return true;
}

static bool take_form(struct time_cursor *cursor, const struct time_form *form, enum zone_doubt doubt,
                      struct time_parts *parts)
{
    *parts = (struct time_parts){.form = form};
    if (!time_take_pattern(cursor, form->date, true, parts))
        return false;
    const uint8_t *date_end = cursor->at;
    skip_joint(cursor);
    /* East Asian locales put the half of the day before the clock. */
    if (!ascii_is_digit(cursor_peek(cursor, 0)) && time_take_meridiem(cursor, &parts->tail))
        cursor_take_blanks(cursor);
    return (cursor->at > date_end || strcmp(form->date, "%Y%m%d") == 0) &&
           take_clock_and_tail(cursor, doubt, parts);
}

bool time_take_dated(struct time_cursor *cursor, enum zone_doubt doubt, struct time_parts *parts)
{
    const char *directives = first_directives(*cursor);
    for (size_t i = 0; directives[0] && i < LENGTH_OF(forms); i++) {
        struct time_cursor rest = *cursor;
        if (strchr(directives, forms[i].date[1]) && take_form(&rest, &forms[i], doubt, parts)) {
            *cursor = rest;
            return true;
        }
    }
    return false;
}

bool time_take_date(struct time_cursor *cursor, struct time_parts *parts)
{
    const char *directives = first_directives(*cursor);
    for (size_t i = 0; directives[0] && i < LENGTH_OF(forms); i++) {
        struct time_cursor rest = *cursor;
        *parts = (struct time_parts){.form = &forms[i], .is_date_alone = true};
        if (!(forms[i].traits & (FORM_NO_YEAR | FORM_PLAIN)) && strchr(directives, forms[i].date[1]) &&
            time_take_pattern(&rest, forms[i].date, true, parts) &&
            (!ascii_is_alnum(cursor_peek(&rest, 0)) || *rest.at == 'T')) {
            *cursor = rest;
            return true;
        }
    }
    return false;
}

bool time_take_clock(struct time_cursor *cursor, bool is_expected, struct time_parts *parts)
{
    struct time_cursor rest = *cursor;
    bool is_padded = cursor_peek(cursor, 2) == ':' && cursor_peek(cursor, 5) == ':' &&
                     ascii_is_digit(cursor_peek(cursor, 7));
    /* A further colon and a pair of hexadecimal digits make it a hardware address. */
    if ((!is_padded && !is_expected) || (cursor_peek(cursor, 8) == ':' && cursor_peek(cursor, 11) == ':'))
        return false;
    *parts = (struct time_parts){.form = &time_form_clock};
    if (!take_clock_and_tail(&rest, ZONE_SURE, parts))
        return false;
    *cursor = rest;
    return true;
}

/* Go writes a float64 as 1.7723232005e+09. This moves the decimal mark of a number with one digit before it.
 */
static bool take_scientific(struct time_cursor *cursor, uint64_t *whole, int32_t *fraction_ns)
{
    struct time_cursor digits = {cursor->at + 2, cursor->end}, rest = digits;
    int exponent;
    rest.at += cursor_count_digits(&rest, 30);
    digits.end = rest.at;
    if (!cursor_take(&rest, 'e') && !cursor_take(&rest, 'E'))
        return false;
    cursor_take(&rest, '+');
    if (!cursor_take_number(&rest, 1, 2, &exponent) || exponent > 18)
        return false;
    *whole = *cursor->at & 0xfU;
    for (; exponent > 0; exponent--)
        *whole = *whole * 10 + (digits.at < digits.end ? *digits.at++ & 0xfU : 0);
    *fraction_ns = cursor_take_fraction_ns(&digits);
    *cursor = rest;
    return true;
}

static bool take_decimal(struct time_cursor *cursor, uint64_t *whole, int32_t *fraction_ns)
{
    const uint8_t *start = cursor->at;
    if (ascii_is_digit(cursor_peek(cursor, 0)) && cursor_peek(cursor, 1) == '.')
        return take_scientific(cursor, whole, fraction_ns);
    *whole = cursor_take_digits(cursor, 20);
    if (cursor->at - start > 19)
        return false;
    if (ascii_is_digit(cursor_peek(cursor, 1)) && cursor_take(cursor, '.'))
        *fraction_ns = cursor_take_fraction_ns(cursor);
    return true;
}

/* Each unit covers the same years, from 1973 on. A smaller number is more likely a duration than a time. */
bool time_take_epoch_ns(struct time_cursor *cursor, int64_t *epoch_ns)
{
    struct time_cursor rest = *cursor;
    uint64_t whole = 0, time_ns;
    int32_t fraction_ns = 0;
    if (!take_decimal(&rest, &whole, &fraction_ns) || whole < 100000000)
        return false;
    uint64_t unit_ns = whole < UINT64_C(100000000000)         ? 1000000000
                       : whole < UINT64_C(100000000000000)    ? 1000000
                       : whole < UINT64_C(100000000000000000) ? 1000
                                                              : 1;
    if (__builtin_mul_overflow(whole, unit_ns, &time_ns) || time_ns >= CIVIL_END_S * SECOND_NS)
        return false;
    *epoch_ns = (int64_t)(time_ns + (uint64_t)fraction_ns * unit_ns / SECOND_NS);
    *cursor = rest;
    return true;
}

bool time_take_epoch(struct time_cursor *cursor, struct time_parts *parts)
{
    int64_t epoch_ns;
    if (!time_take_epoch_ns(cursor, &epoch_ns))
        return false;
    *parts = (struct time_parts){.form = &time_form_epoch, .is_epoch = true, .epoch_ns = epoch_ns};
    return true;
}

/* Seconds were counted long before 2001, but smaller units from before then are more often a date such as
 * 202603171000, or the ticks of Windows. So are epochs after 2049. 2026031710 is an hour, or a second in
 * 2034. */
void time_doubt_epoch(struct bytes text, struct time_parts *parts)
{
    struct time_cursor cursor = cursor_of(text);
    struct time_parts date = {0};
    size_t digits = cursor_count_digits(&cursor, 20);
    bool is_hour = digits == 10 && text.size == 10 && parts->epoch_ns >= 1990000000 * SECOND_NS &&
                   time_take_pattern(&cursor, "%Y%m%d%H", true, &date);
    if (is_hour || text.data[0] == '0' || parts->epoch_ns >= RECENT_UNTIL_NS ||
        (digits > 10 && parts->epoch_ns < RECENT_FROM_NS)) {
        parts->form = &time_form_digits;
        parts->problem = TIME_PROBLEM_DATE_OR_EPOCH;
    }
}

size_t time_size_at(struct bytes text)
{
    struct time_cursor cursor = cursor_of(text);
    struct time_parts parts;
    return time_take_dated(&cursor, ZONE_POSSIBLE, &parts) ? (size_t)(cursor.at - text.data) : 0;
}

bool time_lacks_year(struct bytes text)
{
    struct time_cursor cursor = cursor_of(text);
    struct time_parts parts;
    return time_take_dated(&cursor, ZONE_POSSIBLE, &parts) && parts.form->traits & FORM_NO_YEAR &&
           parts.tail.year == 0;
}
