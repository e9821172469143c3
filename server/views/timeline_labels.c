/* The words along a time axis. */
#include "server/views/timeline.h"

#include <stdio.h>

const struct period timeline_round_periods[] = {
    {.seconds = 1},           {.seconds = 2},          {.seconds = 5},          {.seconds = 10},
    {.seconds = 15},          {.seconds = 30},         {.seconds = 60},         {.seconds = 120},
    {.seconds = 300},         {.seconds = 600},        {.seconds = 900},        {.seconds = 1800},
    {.seconds = HOUR_S},      {.seconds = 2 * HOUR_S}, {.seconds = 3 * HOUR_S}, {.seconds = 6 * HOUR_S},
    {.seconds = 12 * HOUR_S}, {.seconds = DAY_S},      {.seconds = 2 * DAY_S},  {.seconds = 7 * DAY_S},
    {.seconds = 14 * DAY_S},  {.months = 1},           {.months = 3},           {.months = 6},
    {.months = 12},           {.months = 24},          {.months = 60},          {.months = 120},
    {.months = 600}};

static struct civil civil_at(const struct zone *zone, int64_t time_ns)
{
    int64_t second = floor_divide(time_ns, SECOND_NS);
    return civil_of_seconds(second + zone_stretch_at(zone, second).offset_s);
}

/* Midnight is named by its date, and a new year by its number. */
static struct timeline_text label_of(const struct zone *zone, struct period step, int64_t time_ns)
{
    struct timeline_text label;
    struct civil at = civil_at(zone, time_ns);
    const char *month = civil_month_names[at.month - 1];
    if (step.months && at.month == 1)
        snprintf(label.text, sizeof label.text, "%d", at.year);
    else if (step.months)
        snprintf(label.text, sizeof label.text, "%.3s", month);
    else if (step.seconds >= DAY_S || at.hour + at.minute + at.second == 0)
        snprintf(label.text, sizeof label.text, "%.3s %d", month, at.day);
    else if (step.seconds >= MINUTE_S)
        snprintf(label.text, sizeof label.text, "%02d:%02d", at.hour, at.minute);
    else
        snprintf(label.text, sizeof label.text, "%02d:%02d:%02d", at.hour, at.minute, at.second);
    return label;
}

/* False if the step is too short. Of two ticks that a break or a change of the clock brings too close, one is
 * left out. */
static bool try_step(const struct timeline *timeline, struct period step, size_t spacing, struct tick *ticks,
                     size_t *count)
{
    size_t dropped_count = 0, last_break = 0;
    *count = 0;
    for (size_t i = 0; i < timeline->column_count; i++) {
        const struct timeline_column *column = &timeline->columns[i];
        int64_t round_ns = period_next(step, timeline->zone, column->from_ns - 1);
        last_break = column->is_break ? i : last_break;
        if (column->is_break || round_ns >= column->until_ns)
            continue;
        if (period_next(step, timeline->zone, round_ns) < column->until_ns)
            return false;
        bool is_too_close = *count > 0 && i - ticks[*count - 1].column < spacing;
        if (is_too_close && ticks[*count - 1].column >= last_break) {
            dropped_count++;
            continue;
        }
        *count -= is_too_close;
        ticks[(*count)++] = (struct tick){i, label_of(timeline->zone, step, round_ns)};
    }
    return dropped_count * 8 <= *count;
}

size_t timeline_find_ticks(const struct timeline *timeline, size_t spacing, struct tick *ticks)
{
    size_t count = 0, i = 0;
    while (i < TIMELINE_ROUND_PERIODS &&
           !try_step(timeline, timeline_round_periods[i], spacing, ticks, &count))
        i++;
    if (i < TIMELINE_ROUND_PERIODS && count > 0)
        return count;
    ticks[0] = (struct tick){0, label_of(timeline->zone, timeline->period, timeline->columns[0].from_ns)};
    return 1;
}

struct timeline_text timeline_text_of(const struct timeline *timeline, int64_t time_ns)
{
    struct timeline_text out;
    struct civil at = civil_at(timeline->zone, time_ns);
    int64_t seconds = timeline->period.seconds;
    snprintf(out.text, sizeof out.text, "%04d-%02d-%02d %02d:%02d:%02d", at.year, at.month, at.day, at.hour,
             at.minute, at.second);
    if (seconds % MINUTE_S == 0)
        *strrchr(out.text, seconds % DAY_S == 0 ? ' ' : ':') = 0;
    return out;
}

static void add_between(const struct timeline *timeline, int64_t from_ns, int64_t until_ns,
                        struct buffer *out)
{
    buffer_printf(out, "from %s until %s", timeline_text_of(timeline, from_ns).text,
                  timeline_text_of(timeline, until_ns).text);
}

void timeline_add_range(const struct timeline *timeline, struct buffer *out)
{
    buffer_printf(out, "per %s ", period_text_of(timeline->period).text);
    add_between(timeline, timeline->columns[0].from_ns,
                timeline->columns[timeline->column_count - 1].until_ns, out);
    buffer_printf(out, ", %s", zone_name(timeline->zone));
}

void timeline_add_break(const struct timeline *timeline, size_t column, struct buffer *out)
{
    buffer_add_text(out, "At the break there is nothing ");
    add_between(timeline, timeline->columns[column].from_ns, timeline->columns[column].until_ns, out);
    buffer_add_byte(out, '.');
}
