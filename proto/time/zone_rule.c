/* Turns a POSIX rule, which closes a TZif file or stands in $TZ, into transitions. */
#include "proto/base/digits.h"
#include "proto/time/zone_table.h"

#include <ctype.h>

/* When in a year the offset changes. */
struct change {
    enum {
        CHANGE_WEEKDAY,     /* Mm.w.d */
        CHANGE_COMMON_DAY,  /* Jn, which never counts the leap day */
        CHANGE_DAY_OF_YEAR, /* n */
    } kind;
    int month, week, day;
    int32_t clock_s; /* after the day's midnight, by the offset before the change */
};

struct rule {
    struct transition standard, summer;
    struct change start, end;
    bool has_summer;
};

static bool take_number(struct bytes *text, unsigned least, unsigned greatest, int *number)
{
    uint64_t value;
    if (!digits_take(text, 10, &value) || value < least || value > greatest)
        return false;
    *number = (int)value;
    return true;
}

static bool take_clock(struct bytes *text, unsigned max_hours, int32_t *seconds)
{
    int hours, minutes = 0, rest = 0;
    bool is_negative = !bytes_take_prefix(text, "+") && bytes_take_prefix(text, "-");
    if (!take_number(text, 0, max_hours, &hours) ||
        (bytes_take_prefix(text, ":") && !take_number(text, 0, 59, &minutes)) ||
        (bytes_take_prefix(text, ":") && !take_number(text, 0, 59, &rest)))
        return false;
    *seconds = (is_negative ? -1 : 1) * (hours * 3600 + minutes * 60 + rest);
    return true;
}

static bool take_abbreviation(struct bytes *text, struct transition *type)
{
    bool is_quoted = bytes_take_prefix(text, "<");
    size_t size = 0;
    for (; size < text->size; size++) {
        uint8_t byte = text->data[size];
        if (!isalpha(byte) && !(is_quoted && byte_is_one_of(byte, "+-0123456789")))
            break;
        if (size < sizeof type->abbreviation - 1)
            type->abbreviation[size] = (char)byte;
    }
    *text = bytes_after(*text, size);
    return size >= 3 && (!is_quoted || bytes_take_prefix(text, ">"));
}

/* POSIX counts westwards. */
static bool take_offset(struct bytes *text, struct transition *type)
{
    int32_t west_s;
    if (!take_clock(text, 24, &west_s))
        return false;
    type->offset_s = -west_s;
    return true;
}

static bool take_change(struct bytes *text, struct change *change)
{
    bool is_sound;
    if (!bytes_take_prefix(text, ","))
        return false;
    if (bytes_take_prefix(text, "M")) {
        change->kind = CHANGE_WEEKDAY;
        is_sound = take_number(text, 1, 12, &change->month) && bytes_take_prefix(text, ".") &&
                   take_number(text, 1, 5, &change->week) && bytes_take_prefix(text, ".") &&
                   take_number(text, 0, 6, &change->day);
    } else {
        change->kind = bytes_take_prefix(text, "J") ? CHANGE_COMMON_DAY : CHANGE_DAY_OF_YEAR;
        is_sound = take_number(text, change->kind == CHANGE_COMMON_DAY, 365, &change->day);
    }
    change->clock_s = 2 * HOUR_S;
    return is_sound && (!bytes_take_prefix(text, "/") || take_clock(text, 167, &change->clock_s));
}

static bool parse_rule(struct bytes text, struct rule *rule)
{
    if (!take_abbreviation(&text, &rule->standard) || !take_offset(&text, &rule->standard))
        return false;
    rule->has_summer = text.size > 0;
    if (!rule->has_summer)
        return true;
    rule->summer.offset_s = rule->standard.offset_s + (int32_t)HOUR_S;
    return take_abbreviation(&text, &rule->summer) &&
           (bytes_start_with(text, bytes_of(",")) || take_offset(&text, &rule->summer)) &&
           take_change(&text, &rule->start) && take_change(&text, &rule->end) && text.size == 0;
}

static int64_t clock_of_change(const struct change *change, int year)
{
    struct civil first = {
        .year = year, .month = change->kind == CHANGE_WEEKDAY ? change->month : 1, .day = 1};
    int64_t first_s = civil_to_seconds(&first);
    int days = change->day;
    if (change->kind == CHANGE_COMMON_DAY) {
        days += (days >= 60 && civil_month_days(year, 2) == 29) - 1;
    } else if (change->kind == CHANGE_WEEKDAY) {
        days = (change->day - civil_weekday(first_s) + 7) % 7 + 7 * (change->week - 1);
        if (days >= civil_month_days(year, change->month))
            days -= 7;
    }
    return first_s + days * DAY_S + change->clock_s;
}

/* Where summer time lasts all year, it ends at the moment at which it starts again, and the start stands. */
static bool add_change(struct zone *zone, struct transition change, size_t first_of_rule)
{
    if (zone->count > first_of_rule && zone->transitions[zone->count - 1].at_s == change.at_s)
        zone->count--;
    return zone_add(zone, change);
}

static int first_year_of_rule(const struct zone *zone)
{
    int64_t last_s = zone->transitions[zone->count - 1].at_s;
    if (last_s < 0)
        return 1969;
    return last_s < CIVIL_END_S ? civil_of_seconds(last_s).year - 1 : CIVIL_LAST_YEAR + 1;
}

bool zone_add_rule(struct zone *zone, struct bytes text)
{
    struct rule rule = {0};
    if (!parse_rule(text, &rule) || (zone->count == 0 && !zone_add(zone, rule.standard)))
        return false;
    size_t first_of_rule = zone->count;
    for (int year = first_year_of_rule(zone); rule.has_summer && year <= CIVIL_LAST_YEAR; year++) {
        rule.summer.at_s = clock_of_change(&rule.start, year) - rule.standard.offset_s;
        rule.standard.at_s = clock_of_change(&rule.end, year) - rule.summer.offset_s;
        bool is_northern = rule.summer.at_s < rule.standard.at_s;
        if (!add_change(zone, is_northern ? rule.summer : rule.standard, first_of_rule) ||
            !add_change(zone, is_northern ? rule.standard : rule.summer, first_of_rule))
            return false;
    }
    return true;
}
