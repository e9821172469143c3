/* The last stage, which adds the chosen events to their groups. */
#ifndef HAYRAKE_EXECUTE_GROUPING_H
#define HAYRAKE_EXECUTE_GROUPING_H

#include "proto/time/period.h"
#include "server/execute/hits.h"
#include "server/result/groups/groups.h"

/* Scratch space. An entry is one event in one group; with --by _pattern an event makes several. */
struct grouping {
    const struct group_shape *shape;
    struct period_cursor periods;
    uint8_t times[LAYOUT_BATCH_EVENTS][KEY_TIME_BYTES];
    struct bytes period_keys[LAYOUT_BATCH_EVENTS];
    uint8_t period_starts[LAYOUT_BATCH_EVENTS][KEY_TIME_BYTES];
    struct byte_counts bytes;

    size_t count;
    uint16_t events[GROUPS_BATCH];
    uint32_t patterns[GROUPS_BATCH]; /* ids, or PATTERN_NONE for all that the event matches */
    struct bytes keys[GROUPS_BATCH];
    struct group *groups[GROUPS_BATCH];
    uint8_t *key_bytes;
};

/* `grouping` is zeroed. False when out of memory; grouping_fini() follows either way. */
bool grouping_init(struct grouping *grouping, const struct event_plan *plan);
void grouping_fini(struct grouping *grouping);
/* What grouping_init() allocates. */
size_t grouping_size_bytes(const struct event_plan *plan);
/* For each new query. `shape` is that of the stage's aggregate. */
void grouping_begin(struct grouping *grouping, const struct query *query, const struct group_shape *shape);

void grouping_add(struct grouping *grouping, struct stage *stage, const struct hits *hits);

#endif
