/* The part of a plan that reads events: its expressions, its filter and its sinks. It does not depend on the
 * window of time. One thread builds it, and it is only read after that. */
#ifndef HAYRAKE_EXECUTE_EVENT_PLAN_H
#define HAYRAKE_EXECUTE_EVENT_PLAN_H

#include "server/execute/filter.h"
#include "server/execute/habit_checks.h"
#include "server/result/sinks/sink.h"

struct event_plan {
    struct tree tree;
    struct layout_plan *layout;
    struct filter filter;
    struct habit_checks habits;
    const struct node *window; /* NULL unless times are read */
    size_t sink_count;
    struct sink_run sinks[SINK_COUNT]; /* with their plans; each pipeline fills in a copy */

    bool extracts;          /* some field or the time has to be found in each event */
    bool groups_by_content; /* an event may lack a key */
    bool needs_match;       /* an event that matches no pattern adds to nothing */
    bool matches_early; /* the patterns are matched before the events are parsed, and not after the filter */
};

/* `setup` needs no tree. `patterns`, which may be NULL, and `catalog` outlive the plan. NULL on failure. */
struct event_plan *event_plan_new(struct sink_setup setup, const struct patterns *patterns,
                                  const struct layout_catalog *catalog, struct error *error);
void event_plan_free(struct event_plan *plan);

#endif
