#include "proto/time/period.h"

#include "proto/base/digits.h"
#include "proto/base/text.h"
#include "proto/time/time_text.h"

#include <inttypes.h>
#include <stdio.h>

#define WEEK_S (7 * DAY_S)
#define FIRST_MONDAY_S (4 * DAY_S) /* 1970-01-05 */
#define MAX_YEARS 10
/* `auto` is the longest period of which the times cover this many. No step below is more than 31 times the
 * one before, and most are 2 to 5 times, so a chart usually gets 20 to 100 bars. */
#define AUTO_PERIODS 20

static const struct period auto_choices[] = {
    {.seconds = 1},      {.seconds = 5},          {.seconds = 15},    {.seconds = 30},
    {.seconds = 60},     {.seconds = 300},        {.seconds = 900},   {.seconds = 1800},
    {.seconds = HOUR_S}, {.seconds = 3 * HOUR_S}, {.seconds = 21600}, {.seconds = 12 * HOUR_S},
    {.seconds = DAY_S},  {.months = 1},           {.months = 3},      {.months = 12}};

static bool parse_months(struct bytes text, struct period *period)
{
    uint64_t count;
    if (!digits_take(&text, 10, &count))
        return false;
    bool is_years = bytes_equal(text, bytes_of("y"));
    count = multiply_add(count, is_years ? 12 : 1, 0);
    if ((!is_years && !bytes_equal(text, bytes_of("mo"))) || count == 0 || count > 12 * MAX_YEARS)
        return false;
    period->months = (int)count;
    return true;
}

bool period_parse(struct bytes text, struct period *period, struct error *error)
{
    *period = (struct period){.is_auto = bytes_equal(text, bytes_of("auto"))};
    if (period->is_auto || parse_months(text, period))
        return true;
    if (!duration_parse(text, &period->seconds) || period->seconds == 0 ||
        period->seconds > 366 * DAY_S * MAX_YEARS)
        return error_set(error,
                         "'%s' is not a period from 1s to %dy, such as 30s, 5m, 1h, 1d, 1w, 1mo or auto",
                         excerpt_of(text).text, MAX_YEARS);
    if (period->seconds > DAY_S && period->seconds % DAY_S != 0)
        return error_set(error, "a period longer than a day must be whole days, and '%s' is not",
                         excerpt_of(text).text);
    return true;
}

struct period_text period_text_of(struct period period)
{
    static const struct {
        int64_t seconds;
        char letter;
    } units[] = {{WEEK_S, 'w'}, {DAY_S, 'd'}, {HOUR_S, 'h'}, {MINUTE_S, 'm'}, {1, 's'}};
    struct period_text out = {"auto"};
    if (period.months > 0) {
        bool is_years = period.months % 12 == 0;
        snprintf(out.text, sizeof out.text, is_years ? "%dy" : "%dmo", period.months / (is_years ? 12 : 1));
    } else if (period.seconds > 0) {
        size_t i = 0;
        while (period.seconds % units[i].seconds != 0)
            i++;
        snprintf(out.text, sizeof out.text, "%" PRId64 "%c", period.seconds / units[i].seconds,
                 units[i].letter);
    }
    return out;
}

static bool is_dates(struct period period)
{
    return period.months > 0 || period.seconds >= DAY_S;
}

static int64_t origin_of(struct period period)
{
    return period.seconds % WEEK_S == 0 ? FIRST_MONDAY_S : 0;
}

/* Periods are numbered along the clock. */
static int64_t number_at(struct period period, int64_t clock_s)
{
    if (period.months == 0)
        return floor_divide(clock_s - origin_of(period), period.seconds);
    struct civil civil = civil_of_seconds(clock_s);
    return (civil.year * 12 + civil.month - 1) / period.months;
}

static int64_t clock_of_number(struct period period, int64_t number)
{
    if (period.months == 0)
        return origin_of(period) + number * period.seconds;
    int month = (int)number * period.months;
    return civil_to_seconds(&(struct civil){.year = month / 12, .month = month % 12 + 1, .day = 1});
}

static int64_t number_of(struct period period, const struct zone *zone, int64_t second)
{
    return number_at(period, second + zone_stretch_at(zone, second).offset_s);
}

static int64_t start_of(struct period period, const struct zone *zone, int64_t second)
{
    int64_t number = number_of(period, zone, second), clock_s = clock_of_number(period, number);
    if (is_dates(period))
        return zone_instant_of(zone, clock_s).first_s;
    for (;;) {
        struct zone_stretch stretch = zone_stretch_at(zone, second);
        if (clock_s - stretch.offset_s >= stretch.from_s)
            return clock_s - stretch.offset_s;
        second = stretch.from_s - 1;
        if (number_of(period, zone, second) != number)
            return stretch.from_s;
    }
}

/* The seconds around `second` in which neither the period nor the offset changes. */
static struct zone_stretch stretch_around(struct period period, const struct zone *zone, int64_t second)
{
    struct zone_stretch stretch = zone_stretch_at(zone, second);
    int64_t number = number_at(period, second + stretch.offset_s);
    int64_t from_s = clock_of_number(period, number) - stretch.offset_s;
    int64_t until_s = clock_of_number(period, number + 1) - stretch.offset_s;
    stretch.from_s = from_s > stretch.from_s ? from_s : stretch.from_s;
    stretch.until_s = until_s < stretch.until_s ? until_s : stretch.until_s;
    return stretch;
}

int64_t period_start(struct period period, const struct zone *zone, int64_t time_ns)
{
    return start_of(period, zone, floor_divide(time_ns, SECOND_NS)) * SECOND_NS;
}

int64_t period_next(struct period period, const struct zone *zone, int64_t time_ns)
{
    int64_t second = floor_divide(time_ns, SECOND_NS), start_s = start_of(period, zone, second), next_s;
    do {
        second = stretch_around(period, zone, second).until_s;
        next_s = start_of(period, zone, second);
    } while (next_s <= start_s);
    return next_s * SECOND_NS;
}

/* It looks at the periods' starts alone, which shorter periods that divide them do not change. */
static bool covers_enough(struct period period, const struct zone *zone, int64_t first_ns, int64_t last_ns)
{
    int64_t length_s = period.months > 0 ? period.months * (30 * DAY_S) : period.seconds;
    int64_t first_s = start_of(period, zone, floor_divide(first_ns, SECOND_NS));
    int64_t last_s = start_of(period, zone, floor_divide(last_ns, SECOND_NS));
    return last_s - first_s >= (AUTO_PERIODS - 1) * length_s;
}

struct period period_choose(const struct zone *zone, int64_t first_ns, int64_t last_ns)
{
    size_t i = LENGTH_OF(auto_choices) - 1;
    while (i > 0 && !covers_enough(auto_choices[i], zone, first_ns, last_ns))
        i--;
    return auto_choices[i];
}

void period_cursor_init(struct period_cursor *cursor, struct period period, const struct zone *zone)
{
    *cursor = (struct period_cursor){period, zone, .first_ns = INT64_MAX, .last_ns = INT64_MIN};
}

static void widen(struct period_cursor *cursor, int64_t time_ns)
{
    cursor->first_ns = time_ns < cursor->first_ns ? time_ns : cursor->first_ns;
    cursor->last_ns = time_ns > cursor->last_ns ? time_ns : cursor->last_ns;
    cursor->period = period_choose(cursor->zone, cursor->first_ns, cursor->last_ns);
    cursor->period.is_auto = true;
}

void period_cursor_move(struct period_cursor *cursor, int64_t time_ns)
{
    if (cursor->period.is_auto && (time_ns < cursor->first_ns || time_ns > cursor->last_ns))
        widen(cursor, time_ns);
    int64_t second = floor_divide(time_ns, SECOND_NS);
    struct zone_stretch stretch = stretch_around(cursor->period, cursor->zone, second);
    cursor->from_ns = stretch.from_s * SECOND_NS;
    cursor->until_ns = stretch.until_s * SECOND_NS;
    cursor->start_ns = start_of(cursor->period, cursor->zone, second) * SECOND_NS;
}
