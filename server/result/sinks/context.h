/* Gives examples their neighbours, for --context, from the events of one span as they pass. An example near
 * either end of the span gets fewer than it should. One thread uses a window at a time. */
#ifndef HAYRAKE_RESULT_SINKS_CONTEXT_H
#define HAYRAKE_RESULT_SINKS_CONTEXT_H

#include "server/layouts/layout.h"
#include "server/result/sinks/examples.h"

/* Entries of one size, each with some bytes. */
struct context_queue {
    struct buffer entries, bytes;
    uint64_t dropped_bytes;
};

/* Zeroed, it stands at a span's start. */
struct context_window {
    uint64_t passed;              /* the events before the batch in hand */
    struct context_queue recent;  /* the last of those */
    struct context_queue waiting; /* examples that lack later neighbours */
    struct buffer before, after, body;
};

/* `example` is the event at that `place` in the batch in hand. The places rise. */
void context_add(struct context_window *window, const struct example_rules *rules, size_t place,
                 const struct example *example);
/* After each batch, whether or not it had examples: offers those that now have their neighbours. */
void context_pass(struct context_window *window, const struct event_batch *events, struct examples *examples);
/* Offers the rest, and leaves the window zeroed. */
void context_finish(struct context_window *window, struct examples *examples);

#endif
