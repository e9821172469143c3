/* The part of a plan that reads events: which fields are wanted, and what is done with each. It does not
 * depend on the window of time. Built by one thread, then only read. */
#ifndef HAYRAKE_EXECUTE_EVENT_PLAN_H
#define HAYRAKE_EXECUTE_EVENT_PLAN_H

#include "server/execute/byte_counts.h"
#include "server/execute/filter_plan.h"
#include "server/layouts/layout.h"
#include "server/match/patterns.h"
#include "server/result/schema.h"

/* A measure other than a pattern's. */
struct event_measure {
    enum measure_kind kind;
    uint8_t byte;
    size_t field; /* or FIELD_NONE */
    size_t place; /* among the query's measures */
};

struct event_plan {
    const struct byte_plan *bytes;
    const struct patterns *patterns; /* or NULL */
    struct layout_plan *layout;
    struct fields fields;
    struct filter_plan filter;

    bool has_periods; /* the first key is the start of the event's period */
    size_t key_count;
    size_t keys[SCHEMA_MAX_KEYS]; /* places of fields */

    struct event_measure *measures; /* those of one field stand together */
    size_t measure_count;
    size_t *pattern_places;           /* of each pattern's measure; NULL if the patterns are keys */
    struct string_list pattern_texts; /* if `_pattern` is used */

    bool reads_times;
    bool is_strict;     /* every event is parsed, chosen or not */
    bool extracts;      /* some field or the time has to be found in each event */
    bool counts_bytes;  /* some measure looks at the bytes of the events' lines */
    bool needs_match;   /* an event that matches no pattern adds to nothing */
    bool matches_early; /* patterns are matched before the fields are found, and not after the conditions */
    size_t size_bytes;
};

/* `bytes`, `patterns` and `catalog` outlive it. NULL on failure. */
struct event_plan *event_plan_new(const struct query *query, const struct byte_plan *bytes,
                                  const struct patterns *patterns, const struct layout_catalog *catalog,
                                  struct error *error);
void event_plan_free(struct event_plan *plan);

#endif
