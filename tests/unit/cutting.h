/* Counts a content as the engine would, but cut into spans and pieces wherever a test likes. */
#ifndef HAYRAKE_TESTS_CUTTING_H
#define HAYRAKE_TESTS_CUTTING_H

#include "server/execute/tally.h"

struct cuts {
    size_t span_bytes, piece_bytes; /* the largest */
    uint64_t seed;                  /* for sizes at random up to those; 0 always takes the largest */
};

uint64_t cutting_random(uint64_t *state);

/* Adds to `aggregate`. Each piece is copied against a page that cannot be read, at one end or the other. */
void cutting_count(struct tally *tally, struct bytes content, struct cuts cuts, struct aggregate *aggregate,
                   struct outcome *outcome);

/* The same for a query of version 1, whose plan `tally` runs. It sets a count for each measure. */
void cutting_count_measures(const struct query *query, struct tally *tally, struct bytes content,
                            struct cuts cuts, uint64_t *counts, struct outcome *outcome);

#endif
