/* The stage that tells which lines of a block count for which patterns. It finds them as a count does, so a
 * line that cannot match costs next to nothing. One thread uses a selector at a time.
 *
 *     selector_begin(selector, stop);
 *     for each block:
 *         selector_set_block(selector, block);
 *         while (selector_next(selector, &line))
 *             ...
 *     selector_pause(selector);
 *     ...selector_outcome(selector)...
 */
#ifndef HAYRAKE_MATCH_SELECTOR_H
#define HAYRAKE_MATCH_SELECTOR_H

#include "server/match/patterns.h"

/* What a line adds to one pattern's measure. All the modifiers have been applied, -v included. */
struct pattern_hit {
    uint32_t id;    /* the pattern's place among the query's patterns */
    uint32_t count; /* 1, or with -o the number of matches that are not empty */
};

struct selected_line {
    size_t start, end;   /* in the block; the end is before the newline and a CR that goes with it */
    bool counts_for_any; /* for --any: always, or with -v only if no pattern matches */
    const struct pattern_hit *hits; /* one for each id at most, in no order; valid until the next call */
    size_t hit_count;               /* at least 1 */
};

struct selector;

/* `patterns` outlives it. NULL when out of memory. */
struct selector *selector_new(const struct patterns *patterns);
void selector_free(struct selector *selector);
/* Roughly. */
size_t selector_size_bytes(const struct selector *selector);

/* Clears the outcome. `stop` lives until the last selector_pause(). */
void selector_begin(struct selector *selector, struct stop *stop);

/* `block` is whole lines, of which the last may lack its newline. The caller has dropped a byte-order mark
 * and applied --max-line. It stays in place until the last selector_next(). */
void selector_set_block(struct selector *selector, struct bytes block);
/* The block's next line that counts for some pattern. False at its end, or once the selector has given up. */
bool selector_next(struct selector *selector, struct selected_line *line);

/* Must follow a run of blocks, on the same thread, before that thread does other work. */
void selector_pause(struct selector *selector);

/* Whether it was stopped or has failed, and so selects no more. */
bool selector_has_given_up(const struct selector *selector);
/* `limit` if a regex left a line out, `cancelled` after the stop, `unreadable` if memory ran out. */
const struct outcome *selector_outcome(const struct selector *selector);

#endif
