/* The best few examples of a query: the first in the order of the rows, the earliest or the latest. They
 * merge in any order. One thread uses a list at a time. */
#ifndef HAYRAKE_RESULT_SINKS_EXAMPLES_H
#define HAYRAKE_RESULT_SINKS_EXAMPLES_H

#include "server/result/sinks/example.h"

/* It owns its origin and its body. */
struct kept_example {
    struct origin origin;
    struct position position;
    int64_t time_ns;
    struct bytes body;
};

/* A zeroed list may be finished. */
struct examples {
    const struct example_rules *rules;
    struct kept_example *items; /* a heap with the worst on top, until examples_sort() */
    size_t count, capacity;
    int64_t bound_ns;     /* none beyond it is wanted, since enough are known elsewhere; or TIME_NONE */
    struct buffer stream; /* in place of the items, if they are streamed: the records of an example_run */
    uint64_t weight;
    struct reservation memory;
    bool failed; /* memory ran out, so it has let all go, and takes no more */
};

/* `rules` outlive it. */
void examples_init(struct examples *examples, const struct example_rules *rules);
/* Leaves the list empty, with its rules. */
void examples_fini(struct examples *examples);
void examples_fail(struct examples *examples);

/* Whether it would keep such an event of the row in hand. */
bool examples_want(const struct examples *examples, int64_t time_ns, uint64_t offset);
/* Copies an example, whose origin is zeroed if it is of the row in hand, unless enough are better. */
void examples_offer(struct examples *examples, const struct kept_example *example);
/* The same for one that is to be ranked at that time. */
void examples_add(struct examples *examples, const struct example *example, int64_t time_ns);
/* For a list that is read as it was shown: copies an example to its end. */
void examples_append(struct examples *examples, const struct example *example);
/* Gives one of them other neighbours. */
void examples_set_neighbours(struct examples *examples, size_t index, struct bytes before,
                             struct bytes after);

/* The time beyond which no event is wanted, or TIME_NONE. An event at that very time may be. */
int64_t examples_bound(const struct examples *examples);
/* Of two such bounds, the one that rules out more. */
int64_t examples_tighter_bound(const struct example_rules *rules, int64_t a_ns, int64_t b_ns);

/* Puts them in the order in which they are shown. No more may be offered. */
void examples_sort(struct examples *examples);
struct example examples_get(const struct examples *examples, size_t index);

struct state_type;
extern const struct state_type examples_state;

#endif
