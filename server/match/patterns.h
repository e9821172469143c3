/* A query's patterns, each compiled for the fastest way that gives its exact count. Built by one thread, then
 * only read. */
#ifndef HAYRAKE_MATCH_PATTERNS_H
#define HAYRAKE_MATCH_PATTERNS_H

#include "kernels/class_sequence.h"
#include "proto/query/query.h"
#include "server/match/folded_literals.h"
#include "server/match/multi_literal.h"
#include "server/match/regex.h"

/* What it means when the multi-literal search reports a pattern, or one of its class sequences fits. */
enum hit_meaning {
    HIT_NEVER,            /* it has neither */
    HIT_OCCURRENCE,       /* the literal ends here */
    HIT_FOLDED,           /* it is among the folded literals */
    HIT_LITERAL_FRAGMENT, /* the literal may be in this text */
    HIT_MATCHING_LINE,    /* the regex matches this line, unless it needed the CR before the newline */
    HIT_CANDIDATE_LINE,   /* the regex may match this line */
};

/* What bounds one compile of a query's patterns, and which bound it met. Zeroed, only --max-memory bounds it.
 */
struct compile_limits {
    /* Or NULL. It is looked at between patterns, and during the compile alone. */
    struct stop *stop;

    /* The compile succeeded in form only: every count with it is `cancelled`, so it should not be kept. */
    bool was_stopped;
    /* The compile failed for want of memory that others hold, so it may succeed later. */
    bool lacked_memory;
};

struct pattern {
    enum hit_meaning hit;
    bool is_literal;
    bool has_utf8_edges; /* a literal under -w that is not ASCII */
    size_t literal_size;
    struct literal *literal; /* for the kernel, or NULL */
    struct regex *regex;     /* for a regex, and for a literal that neither the kernel nor the multi-literal
                                search can find */

    struct class_sequence *sequences;
    size_t sequence_count;
    bool starts_at_sequence; /* PCRE2 may skip what comes before a line's first one */
};

struct pattern_list {
    uint32_t *ids;
    size_t count;
};

struct patterns {
    struct match_options options;
    bool raw;
    bool counts_any; /* the query has --any */
    struct kernels kernels;

    struct pattern *all; /* in the order of the query; a pattern's id is its place here */
    size_t count, regex_count;
    size_t longest_literal_match_bytes;
    bool uses_pcre2;
    struct regex *word_character; /* matches one letter, mark or digit; NULL if no pattern has UTF-8 edges */
    size_t size_bytes;
    struct reservation memory;
    const char *stop_reason; /* or NULL; if the compile was stopped, nothing may be matched */

    struct multi_literal *multi_literal; /* or NULL */
    struct folded_literals folded;
    struct pattern_list searched; /* outside the multi-literal search, each with a pass of its own */
    struct pattern_list tried;    /* regexes with no fragment, which are tried on every line */
};

/* For a query that has patterns. NULL on failure: a bad pattern is named, with the position. */
struct patterns *patterns_new(const struct query *query, const struct kernels *kernels,
                              struct compile_limits *limits, struct error *error);

void patterns_free(struct patterns *patterns);

/* Whether all that is asked is if each pattern, as it stands, matches a line. */
static inline bool patterns_are_bare(const struct patterns *patterns)
{
    return !patterns->options.word_regexp && !patterns->options.line_regexp && !patterns->options.occurrences;
}

/* How many times matching reads a text. */
size_t patterns_passes(const struct patterns *patterns);

#endif
