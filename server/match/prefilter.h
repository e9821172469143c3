/* A pattern's prefilter: fragments of which every match holds one, so that PCRE2 need only be tried on the
 * lines that hold them. A fragment is a short row of bytes or byte sets, and never crosses a line. */
#ifndef HAYRAKE_MATCH_PREFILTER_H
#define HAYRAKE_MATCH_PREFILTER_H

#include "kernels/class_sequence.h"
#include "server/match/literal_list.h"
#include "server/match/syntax.h"

/* Each class sequence takes a pass over the data. */
#define PREFILTER_MAX_SEQUENCES 8
/* Sequences that are likelier than this at each byte are in nearly every line, and only cost time. */
#define PREFILTER_MAX_SEQUENCE_CHANCE 0.02

/* Every match holds at least one of them. Being only candidates is the default. */
struct prefilter {
    size_t count;  /* 0 if the pattern has none */
    double chance; /* that one starts at a given byte of a log, roughly */

    /* A line that holds one matches the bare pattern, unless the fragment took in the CR before the newline.
     */
    bool decide;
    /* No match starts before a line's first fragment. */
    bool open_every_match;
    /* If the bare pattern matches a line, then some match does not start before the line's first fragment. */
    bool open_some_match;
};

/* The rarest fragments, if there are at most `max_count`. Literals avoid those that `list` has already.
 * Class sequences need a valid pattern and regex_load(). */
struct prefilter prefilter_find_literals(struct syntax *syntax, size_t max_count,
                                         const struct literal_list *list);
struct prefilter prefilter_find_sequences(struct syntax *syntax, size_t max_count);

/* These two give what was found for the same arguments. */
void prefilter_add_literals(struct syntax *syntax, size_t max_count, uint32_t id, struct literal_list *list);
/* `count` is how many were found. For free(); NULL when out of memory. */
struct class_sequence *prefilter_new_sequences(struct syntax *syntax, size_t max_count, size_t count);

#endif
