/* The parts of a content that have been counted, with their newlines, from which line numbers follow though
 * the parts come in any order. */
#ifndef HAYRAKE_RESULT_EXTENTS_H
#define HAYRAKE_RESULT_EXTENTS_H

#include "server/result/sinks/position.h"

struct extent {
    uint64_t start, end, newlines;
};

/* A zeroed list is empty. */
struct extents {
    struct extent *items; /* in order; no two touch */
    size_t count, capacity;
    bool failed; /* memory ran out */
};

void extents_fini(struct extents *extents);

/* Joins `extent` to those that it touches. Each time, on_join is told that the lines of `later` are now
 * numbered from a start that lies `newlines` earlier. */
void extents_add(struct extents *extents, struct extent extent,
                 void (*on_join)(void *context, struct extent later, uint64_t newlines), void *context);
/* Whether the line of `position` is numbered from the start of the content. */
bool extents_reach(const struct extents *extents, struct position position);

#endif
