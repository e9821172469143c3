/* A query's patterns, each compiled for the fastest way that gives its exact count. Built by one thread, then
 * only read. */
#ifndef HAYRAKE_MATCH_PATTERNS_H
#define HAYRAKE_MATCH_PATTERNS_H

#include "kernels/stencil.h"
#include "proto/query/query.h"
#include "server/match/regex.h"
#include "server/match/sieve.h"

#define PATTERN_MAX_STENCILS 8

/* What it means when the sieve reports a pattern, or one of its stencils fits. */
enum hit_meaning {
    HIT_NEVER,          /* it has neither */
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
    struct regex *regex; /* for a regex, and for a literal that neither the kernel nor the sieve can find */
    char *name;          /* of a regex, for messages */
    struct stencil *stencils;
    size_t stencil_count;
    bool starts_at_stencil; /* PCRE2 may skip what comes before a line's first one */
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
    stencil_find_fn *find_stencil;

    struct pattern *all; /* in the order of the measures; a pattern's id is its place here */
    size_t count, regex_count;
    size_t longest_literal_match_bytes;
    bool uses_pcre2;
    size_t size_bytes;

    struct sieve *sieve;          /* or NULL */
    struct pattern_list searched; /* outside the sieve, each with a pass of its own */
    struct pattern_list tried;    /* regexes with no clue, which are tried on every line */
};

/* For a query that has patterns. NULL on failure: a bad pattern is named, with the position. */
struct patterns *patterns_new(const struct query *query, const struct kernels *kernels, struct error *error);
void patterns_free(struct patterns *patterns);

/* How many times matching reads a text. */
size_t patterns_passes(const struct patterns *patterns);

#endif
