/* What every match of a pattern must contain, so that PCRE2 need only be tried on the lines that hold it. A
 * clue is a short row of bytes or byte sets, and never crosses a line. */
#ifndef HAYRAKE_MATCH_CLUES_H
#define HAYRAKE_MATCH_CLUES_H

#include "kernels/stencil.h"
#include "server/match/sieve.h"
#include "server/match/syntax.h"

/* Every match holds at least one of them. Being only candidates is the default. */
struct clues {
    size_t count;  /* 0 if the pattern has none */
    double chance; /* that one starts at a given byte of a log, roughly */

    /* A line that holds one matches the bare pattern, unless the clue took in the CR before the newline. */
    bool decide;
    /* No match starts before a line's first clue. */
    bool open_every_match;
    /* If the bare pattern matches a line, then some match does not start before the line's first clue. */
    bool open_some_match;
};

/* The most telling clues, if there are at most `max_count`. Literals avoid those that `list` has already.
 * Stencils need a valid pattern and regex_load(). */
struct clues clues_find_literals(struct syntax *syntax, size_t max_count, const struct sieve_list *list);
struct clues clues_find_stencils(struct syntax *syntax, size_t max_count);

/* These two give what was found for the same arguments. */
void clues_add_literals(struct syntax *syntax, size_t max_count, uint32_t id, struct sieve_list *list);
/* `stencils` has a zeroed one for each clue. */
void clues_make_stencils(struct syntax *syntax, size_t max_count, struct stencil *stencils);

#endif
