/* The first few chosen events, for --show: in the order of the rows, and then of their offsets. They merge in
 * any order. One thread uses a list at a time. */
#ifndef HAYRAKE_RESULT_SINKS_EXAMPLES_H
#define HAYRAKE_RESULT_SINKS_EXAMPLES_H

#include "server/result/sinks/position.h"

/* A longer event is cut, and its example says so. */
#define EXAMPLE_MAX_TEXT_BYTES (16 * KIB)

struct example {
    struct origin origin;
    struct position position;
    struct bytes text; /* without its last line end */
    bool is_cut;
};

/* A list that is zeroed but for its limit is empty. */
struct examples {
    size_t limit;
    struct example *items; /* in order; it owns what they point to */
    size_t count, capacity;
    struct reservation memory;
    bool failed; /* memory ran out, so it has let all go, and takes no more */
};

/* Leaves the list empty, with its limit. */
void examples_fini(struct examples *examples);

/* Copies `example`, whose origin is zeroed if it is of the row in hand, unless enough come before it. */
void examples_add(struct examples *examples, const struct example *example);

#endif
