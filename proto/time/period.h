/* The periods of --every, which follow a zone's clock. A period is known by the instant at which it starts.
 *
 * A period shorter than a day starts whenever the clock shows a multiple of its length, or jumps into
 * another period, so an hour that is repeated is two periods. A longer one is a run of dates, and starts at
 * the first instant of the first. Weeks start on Monday. */
#ifndef HAYRAKE_TIME_PERIOD_H
#define HAYRAKE_TIME_PERIOD_H

#include "proto/time/zone.h"

/* A zeroed period stands for none. */
struct period {
    int64_t seconds; /* by the clock; 0 if it is counted in months */
    int months;
    bool is_auto; /* the length is still to be chosen from the events' times */
};

/* "30s", "5m", "1h30m", "1d", "1w", "1mo", "1y" or "auto". */
bool period_parse(struct bytes text, struct period *period, struct error *error);
/* The shortest spelling: "60s" is "1m". */
struct period_text {
    char text[24];
};
struct period_text period_text_of(struct period period);

/* These two need a period with a length. */
int64_t period_start(struct period period, const struct zone *zone, int64_t time_ns);
/* The start of the period after the one that holds `time_ns`. */
int64_t period_next(struct period period, const struct zone *zone, int64_t time_ns);

/* What `auto` means for times from `first_ns` to `last_ns`. The lengths to choose from each divide the next,
 * and the choice stays the same when the times are replaced by the starts of their periods, of any length
 * that was chosen for a part of them. So the parts of a count can each choose, and be regrouped later. */
struct period period_choose(const struct zone *zone, int64_t first_ns, int64_t last_ns);

/* Finds the periods of many times, quickly while they lie close together. It belongs to one thread. With
 * `auto`, its periods grow as the times that it has seen spread. */
struct period_cursor {
    struct period period;
    const struct zone *zone;
    int64_t from_ns, until_ns, start_ns; /* all times in this range have this start */
    int64_t first_ns, last_ns;           /* for `auto`: the times seen */
};
void period_cursor_init(struct period_cursor *cursor, struct period period, const struct zone *zone);
void period_cursor_move(struct period_cursor *cursor, int64_t time_ns);

static inline int64_t period_cursor_start(struct period_cursor *cursor, int64_t time_ns)
{
    if (time_ns < cursor->from_ns || time_ns >= cursor->until_ns)
        period_cursor_move(cursor, time_ns);
    return cursor->start_ns;
}

#endif
