/* What Vectorscan is given in place of a pattern. It never sees users' syntax, which it reads differently in
 * places, nor an anchor, with which it can miss a match. An outline matches within every line that the
 * pattern matches, and never across lines. */
#ifndef HAYRAKE_MEASURE_OUTLINE_H
#define HAYRAKE_MEASURE_OUTLINE_H

#include "server/measure/sieve.h"
#include "server/measure/syntax.h"

/* An expression made only of byte classes, groups and repeats. */
struct outline {
    struct buffer expression;
    size_t positions; /* of its automaton: the measure of what it costs to compile */
    bool exact;       /* it matches in no other lines, unless it ends with the CR before a newline */
};

/* For a valid pattern, after regex_load(). False if there is none that Vectorscan would compile and run
 * quickly. Either way the caller frees `expression`. */
bool outline_init(struct outline *outline, const struct syntax *syntax);

/* Adds a few literals, one of which is in every match. False, adding none, if there are no telling ones. */
bool outline_add_clues(const struct syntax *syntax, uint32_t id, struct sieve_list *list);

#endif
