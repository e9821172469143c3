/* The first few chosen events, for --show: in the order of the rows, and then of their offsets. They merge in
 * any order. One thread uses a list at a time. */
#ifndef HAYRAKE_RESULT_EXAMPLES_H
#define HAYRAKE_RESULT_EXAMPLES_H

#include "server/result/position.h"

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

/* Whether an event of the row in hand at `offset` would be kept. */
static inline bool examples_want(const struct examples *examples, uint64_t offset)
{
    return (examples->count < examples->limit && !examples->failed) ||
           (examples->count > 0 && offset < examples->items[examples->count - 1].position.offset);
}

/* Copies `example`, whose origin is zeroed if it is of the row in hand, unless enough come before it. */
void examples_add(struct examples *examples, const struct example *example);
/* Moves those of `other`, which is left empty. `origin` is that of a finished row that joins a total. It is
 * NULL for two parts of one row, and for two totals. */
void examples_absorb(struct examples *examples, struct examples *other, const struct origin *origin);

void examples_encode(const struct examples *examples, struct buffer *out);
/* Merges what it reads into `examples`. */
void examples_decode(struct examples *examples, struct wire *wire);

#endif
