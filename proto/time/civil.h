/* Instants and the Gregorian calendar, with no zone.
 *
 * An instant is an int64_t of nanoseconds since 1970-01-01T00:00:00Z, and its name ends in `_ns`. Whole
 * seconds end in `_s`. A clock reading (`clock_s`) counts seconds as if the local clock showed UTC. */
#ifndef HAYRAKE_TIME_CIVIL_H
#define HAYRAKE_TIME_CIVIL_H

#include <stdbool.h>
#include <stdint.h>

#define SECOND_NS INT64_C(1000000000)
#define MINUTE_S INT64_C(60)
#define HOUR_S INT64_C(3600)
#define DAY_S INT64_C(86400)

/* Nanoseconds in 64 bits reach from 1677 to 2262. The margin leaves room for any offset and period. */
#define CIVIL_FIRST_YEAR 1800
#define CIVIL_LAST_YEAR 2199
#define CIVIL_FIRST_S INT64_C(-5364662400)
#define CIVIL_END_S INT64_C(7258118400)

/* In place of an instant, for an event that has none. */
#define TIME_NONE INT64_MIN

struct civil {
    int year, month, day; /* January is 1 */
    int hour, minute, second;
};

/* Rounds down, also below zero. `divisor` is positive. */
static inline int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

int civil_month_days(int year, int month);
/* Whether it is on the calendar, in the years above. The 60th second is not. */
bool civil_is_valid(const struct civil *civil);
int64_t civil_to_seconds(const struct civil *civil);
struct civil civil_of_seconds(int64_t clock_s);
/* Sunday is 0. */
int civil_weekday(int64_t clock_s);

/* "January" to "December". */
extern const char *const civil_month_names[12];

#endif
