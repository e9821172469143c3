/* The calendar. Years are counted from March here, which puts the leap day last, in eras of 400 years. */
#include "proto/time/civil.h"

#define ERA_DAYS 146097
#define DAYS_BEFORE_1970 719468 /* from 0000-03-01 */

const char *const civil_month_names[12] = {"January",   "February", "March",    "April",
                                           "May",       "June",     "July",     "August",
                                           "September", "October",  "November", "December"};

int civil_month_days(int year, int month)
{
    static const uint8_t days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool has_leap_day = month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + has_leap_day;
}

static bool is_between(int number, int least, int greatest)
{
    return number >= least && number <= greatest;
}

bool civil_is_valid(const struct civil *civil)
{
    return is_between(civil->year, CIVIL_FIRST_YEAR, CIVIL_LAST_YEAR) && is_between(civil->month, 1, 12) &&
           is_between(civil->day, 1, civil_month_days(civil->year, civil->month)) &&
           is_between(civil->hour, 0, 23) && is_between(civil->minute, 0, 59) &&
           is_between(civil->second, 0, 59);
}

int64_t civil_to_seconds(const struct civil *civil)
{
    int64_t year = civil->year - (civil->month <= 2);
    int64_t era = floor_divide(year, 400), year_of_era = year - era * 400;
    int64_t day_of_year = (153 * ((civil->month + 9) % 12) + 2) / 5 + civil->day - 1;
    int64_t day_of_era = year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year;
    int64_t days = era * ERA_DAYS + day_of_era - DAYS_BEFORE_1970;
    return days * DAY_S + civil->hour * HOUR_S + civil->minute * MINUTE_S + civil->second;
}

struct civil civil_of_seconds(int64_t clock_s)
{
    int64_t days = floor_divide(clock_s, DAY_S);
    int of_day = (int)(clock_s - days * DAY_S);
    int64_t era = floor_divide(days + DAYS_BEFORE_1970, ERA_DAYS);
    int day_of_era = (int)(days + DAYS_BEFORE_1970 - era * ERA_DAYS);
    int year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36524 - day_of_era / 146096) / 365;
    int day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    int from_march = (5 * day_of_year + 2) / 153;
    return (struct civil){.year = (int)(era * 400) + year_of_era + (from_march >= 10),
                          .month = (from_march + 2) % 12 + 1,
                          .day = day_of_year - (153 * from_march + 2) / 5 + 1,
                          .hour = of_day / 3600,
                          .minute = of_day / 60 % 60,
                          .second = of_day % 60};
}

int civil_weekday(int64_t clock_s)
{
    int64_t from_sunday = floor_divide(clock_s, DAY_S) + 4;
    return (int)(from_sunday - floor_divide(from_sunday, 7) * 7);
}
