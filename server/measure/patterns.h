/* A query's patterns, each compiled for the fastest way that gives its exact count. Built by one thread, then
 * only read. */
#ifndef HAYRAKE_MEASURE_PATTERNS_H
#define HAYRAKE_MEASURE_PATTERNS_H

#include "kernels/literal.h"
#include "proto/query.h"
#include "server/measure/regex.h"
#include "server/measure/sieve.h"

/* What it means when a sieve reports a pattern. */
enum hit_meaning {
    HIT_NEVER,          /* it is in no sieve */
    HIT_OCCURRENCE,     /* the literal ends here */
    HIT_LITERAL_CLUE,   /* the literal may be in this text */
    HIT_MATCHING_LINE,  /* the regex matches this line, unless it needed the CR before the newline */
    HIT_CANDIDATE_LINE, /* the regex may match this line */
};

struct pattern {
    enum hit_meaning hit;
    bool is_literal;
    size_t literal_size;
    struct literal *literal; /* for the kernel, or NULL */
    struct regex *regex;     /* for a regex, and for a literal that neither the kernel nor a sieve can find */
    char *name;              /* of a regex, for messages */
};

struct pattern_list {
    uint32_t *ids;
    size_t count;
};

struct patterns {
    struct match_options options;
    bool raw;
    struct kernels kernels;
    literal_find_fn *find_literal;

    struct pattern *all; /* in the order of the measures; a pattern's id is its place here */
    size_t count, regex_count;
    size_t longest_literal_match_bytes;
    bool uses_pcre2;
    size_t size_bytes;

    struct sieve *literal_sieve, *expression_sieve; /* either may be NULL */
    struct pattern_list unsieved_literals, unsieved_regexes;
};

/* For a query that has patterns. NULL on failure: a bad pattern is named, with the position. */
struct patterns *patterns_new(const struct query *query, const struct kernels *kernels, struct error *error);
void patterns_free(struct patterns *patterns);

/* How many times matching reads a text. */
size_t patterns_passes(const struct patterns *patterns);

#endif
