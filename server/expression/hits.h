/* Tells which patterns each selected event matches, and how often. */
#ifndef HAYRAKE_EXPRESSION_HITS_H
#define HAYRAKE_EXPRESSION_HITS_H

#include "server/layouts/layout.h"
#include "server/match/selector.h"

struct batch;

/* What the lines of one event add to one pattern's measure. */
struct hit {
    uint32_t id;
    uint64_t count;
};

struct event_hits {
    uint32_t first, count; /* in `all`: one for each pattern at most */
    uint64_t any_count;    /* the lines that count for --any */
};

/* Zeroed for a plan with no patterns. */
struct hits {
    struct selector *selector;
    struct hit *all;
    size_t count, capacity;
    uint32_t *places; /* by id: of the pattern's latest hit in `all` */
    struct event_hits events[LAYOUT_BATCH_EVENTS];
};

/* False when out of memory; hits_fini() follows either way. */
bool hits_init(struct hits *hits, const struct patterns *patterns);
void hits_fini(struct hits *hits);

/* Replaces the batch's hits with those of the events in play. */
void hits_find(struct batch *batch);

#endif
