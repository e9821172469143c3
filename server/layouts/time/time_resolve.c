/* Turns the parts of a time into an instant. Any thread. */
#include <stdatomic.h>

#include "server/layouts/time/time_form.h"

/* A time with no year may lie this far after its file's mtime, for clocks and zones that are set wrongly. */
#define YEAR_MARGIN_S (2 * DAY_S)
#define YEARS_BETWEEN_LEAP_DAYS 8

enum day_order time_proved_order(const struct time_parts *parts)
{
    if (!(parts->form->traits & FORM_EITHER_ORDER))
        return DAY_ORDER_UNKNOWN;
    return parts->civil.month > 12 ? DAY_ORDER_DAY_FIRST
           : parts->civil.day > 12 ? DAY_ORDER_MONTH_FIRST
                                   : DAY_ORDER_UNKNOWN;
}

static enum time_problem settle_date(const struct time_profile *profile, const struct time_parts *parts,
                                     struct civil *civil)
{
    if (parts->form->traits & FORM_SHORT_YEAR)
        return TIME_PROBLEM_SHORT_YEAR;
    if (civil->month == 0 && parts->day_of_year == 0)
        return TIME_PROBLEM_NO_DATE;
    civil->day += civil->day == 0;
    if (!(parts->form->traits & FORM_EITHER_ORDER) || civil->day == civil->month)
        return TIME_PROBLEM_NONE;
    enum day_order order = profile->day_order ? profile->day_order : time_proved_order(parts);
    if (order == DAY_ORDER_DAY_FIRST) {
        civil->day = parts->civil.month;
        civil->month = parts->civil.day;
    }
    return order == DAY_ORDER_UNKNOWN ? TIME_PROBLEM_DAY_OR_MONTH : TIME_PROBLEM_NONE;
}

static bool settle_hour(uint8_t meridiem, struct civil *civil)
{
    if (meridiem && civil->hour > 12)
        return meridiem == 'p';
    if (meridiem)
        civil->hour = civil->hour % 12 + (meridiem == 'p' ? 12 : 0);
    return true;
}

static bool set_year(struct civil *civil, int year, int day_of_year)
{
    civil->year = year;
    if (day_of_year == 0)
        return civil_is_valid(civil);
    struct civil january = {.year = year, .month = 1, .day = day_of_year};
    struct civil date = civil_of_seconds(civil_to_seconds(&january));
    civil->month = date.month;
    civil->day = date.day;
    return date.year == year && civil_is_valid(civil);
}

static enum time_reading instant_of(const struct time_rules *rules, const struct time_zone *stated,
                                    const struct civil *civil, int64_t *second)
{
    int64_t clock_s = civil_to_seconds(civil);
    int32_t offset_s = stated->offset_s;
    if (stated->kind == ZONE_UNSTATED || stated->kind == ZONE_NAME) {
        const struct zone *zone = stated->kind == ZONE_NAME ? zone_shared(stated->word) : rules->zone;
        if (!zone)
            return TIME_UNCLEAR;
        struct zone_instant instant = zone_instant_of(zone, clock_s);
        *second = instant.second;
        return instant.is_repeated ? TIME_READ_REPEATED : TIME_READ;
    }
    if (stated->kind != ZONE_OFFSET &&
        !time_abbreviation_offset(stated->word, rules->zone, clock_s, &offset_s))
        return TIME_UNCLEAR;
    *second = clock_s - offset_s;
    return TIME_READ;
}

static enum time_problem problem_of(const struct time_zone *stated)
{
    return stated->kind == ZONE_NAME           ? TIME_PROBLEM_ZONE_NAME
           : stated->kind == ZONE_ABBREVIATION ? TIME_PROBLEM_ABBREVIATION
                                               : TIME_PROBLEM_UNKNOWN_ZONE;
}

/* The latest year that does not put the time's minute long after the file was last written. */
static enum time_reading instant_in_latest_year(const struct time_rules *rules,
                                                const struct time_parts *parts, struct civil *civil,
                                                int64_t *second)
{
    int64_t modified_s = rules->modified_s < CIVIL_FIRST_S ? CIVIL_FIRST_S
                         : rules->modified_s > CIVIL_END_S ? CIVIL_END_S
                                                           : rules->modified_s;
    int64_t latest_s = modified_s + YEAR_MARGIN_S;
    int latest_year = civil_of_seconds(latest_s + DAY_S).year;
    for (int year = latest_year; year >= latest_year - YEARS_BETWEEN_LEAP_DAYS; year--) {
        if (!set_year(civil, year, parts->day_of_year))
            continue;
        enum time_reading reading = instant_of(rules, &parts->tail.zone, civil, second);
        if (reading == TIME_UNCLEAR || *second - civil->second <= latest_s)
            return reading;
    }
    return TIME_INVALID;
}

static void note_guess(const struct time_rules *rules, int64_t second)
{
    int64_t least_s = rules->least_guessed_s ? *rules->least_guessed_s : INT64_MIN;
    while (second < least_s && !atomic_compare_exchange_weak(rules->least_guessed_s, &least_s, second))
        continue;
}

enum time_reading time_resolve(const struct time_profile *profile, const struct time_parts *parts,
                               int64_t *time_ns, enum time_problem *problem)
{
    if (parts->is_epoch && !parts->problem) {
        *time_ns = parts->epoch_ns + parts->fraction_ns;
        return TIME_READ;
    }
    struct civil civil = parts->civil;
    *problem = parts->problem ? parts->problem : settle_date(profile, parts, &civil);
    if (*problem)
        return TIME_UNCLEAR;
    civil.second -= civil.second == 60;
    int year = civil.year ? civil.year : parts->tail.year ? parts->tail.year : profile->rules.year;
    if (!settle_hour(parts->tail.meridiem, &civil) || (year && !set_year(&civil, year, parts->day_of_year)))
        return TIME_INVALID;
    int64_t second = 0;
    enum time_reading reading = year ? instant_of(&profile->rules, &parts->tail.zone, &civil, &second)
                                     : instant_in_latest_year(&profile->rules, parts, &civil, &second);
    if (reading == TIME_UNCLEAR)
        *problem = problem_of(&parts->tail.zone);
    if (reading >= TIME_READ && !year)
        note_guess(&profile->rules, second);
    if (reading >= TIME_READ)
        *time_ns = (second - civil.second) * SECOND_NS +
                   time_within_minute_ns(parts->civil.second, parts->fraction_ns);
    return reading;
}
