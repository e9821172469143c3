/* The options of time, made absolute once when a query is finished. */
#ifndef HAYRAKE_QUERY_QUERY_TIME_H
#define HAYRAKE_QUERY_QUERY_TIME_H

#include "proto/time/period.h"

#define QUERY_DEFAULT_SLACK_S (15 * MINUTE_S)

/* Zeroed unless the query reads events. */
struct query_times {
    bool are_needed;   /* for a window, periods, an order, `_time` or --fields */
    bool are_read;     /* so too for --tail, which can do without them */
    struct zone *zone; /* UTC if times are not read and --tz was not given */
    int64_t now_ns;    /* when the query was made; also the mtime of a pipe */

    bool has_window;
    int64_t since_ns, until_ns; /* since <= time < until; INT64_MIN and INT64_MAX for an open end */
    struct period period;       /* still `auto` only if the window's length is not known */
    bool is_sorted;             /* --sorted, where it lets something go unread */
    int64_t slack_ns;

    bool has_moving_times; /* an expression has a time such as "today", which depends on `now_ns` */

    /* --since, --until and --every as they were typed, or NULL. */
    char *given_since, *given_until, *given_every;
};

struct query;

/* Fills query->times, and rewrites the texts in query->events in their absolute and usual forms. It reads the
 * times in expressions too. Called again, it moves the window to the new `now_ns`; no job may be using the
 * query meanwhile. */
bool query_settle_times(struct query *query, int64_t now_ns, struct error *error);
void query_times_fini(struct query_times *times);

#endif
