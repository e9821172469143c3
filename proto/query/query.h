/* A query: what to count, in which paths, and the form of the answer. Built by one thread, then only
 * read. */
#ifndef HAYRAKE_QUERY_QUERY_H
#define HAYRAKE_QUERY_QUERY_H

#include "proto/base/hash.h"
#include "proto/query/condition.h"
#include "proto/query/expression.h"
#include "proto/query/measure.h"
#include "proto/query/options.h"
#include "proto/query/query_time.h"

#define QUERY_MAX_PATTERNS 100000
#define QUERY_MAX_PATTERN_BYTES (64 * KIB)
#define QUERY_MAX_TOTAL_PATTERN_BYTES (8 * MIB)
#define QUERY_MAX_GLOBS 1024
#define QUERY_MAX_SHARDS 1000000
#define QUERY_DEFAULT_SHARD_BYTES (256 * MIB)
#define QUERY_MAX_CONDITIONS 256
#define QUERY_MAX_EXPRESSIONS 256
#define QUERY_MAX_BY 16
#define QUERY_MAX_FIELD_MEASURES 64
#define QUERY_MAX_SHOWN 10000
#define QUERY_SHOW_ALL UINT64_MAX
#define QUERY_MAX_ORDERED 100000 /* of --first and --last */
#define QUERY_DEFAULT_TAIL 10
#define QUERY_MAX_CONTEXT 1000
#define QUERY_MAX_NEIGHBOURS 1000000 /* on each side of all the examples that are kept */
#define QUERY_MAX_COLUMNS 48
#define QUERY_MAX_SUSPECTS 64

/* How lines are matched. */
struct match_options {
    bool fixed_strings, ignore_case, word_regexp, line_regexp, invert_match, occurrences;
    enum matcher_choice {
        MATCHER_AUTO,
        MATCHER_PCRE2 /* PCRE2 alone, to check the fast paths against */
    } matcher;
};

/* Limits on one file. In a query 0 means "not given"; a daemon's own are its defaults and ceilings. */
struct scan_limits {
    uint64_t line_bytes;    /* --max-line */
    uint64_t depth;         /* --max-depth */
    uint64_t decoder_bytes; /* --max-decoder-memory */
    uint64_t group_bytes;   /* --max-group-memory, which is for all files together */
};
extern const struct option_spec scan_limit_options[];

/* The limit that `spec`, an entry of scan_limit_options, sets. */
uint64_t scan_limits_get(const struct scan_limits *limits, const struct option_spec *spec);
/* Gives each limit that is 0 its default. */
void scan_limits_set_defaults(struct scan_limits *limits);
/* Gives each limit that is 0 the ceiling's value, and refuses one that is above it. */
bool scan_limits_apply_ceiling(struct scan_limits *limits, const struct scan_limits *ceiling,
                               struct error *error);

enum result_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_PROMETHEUS,
    FORMAT_HTML,
    FORMAT_JSONL,
    FORMAT_UNSET /* text from hayrake, a RESP map from the daemon */
};

struct shard {
    uint64_t index, count; /* count is 0 when the run is whole */
    uint64_t range_bytes;  /* plain files larger than this are shared out in ranges of this size */
};

/* Which of the chosen events are listed, and with what. A number is 0 if its option was not given. */
struct example_options {
    uint64_t show, first, last, context;
    bool skips_old; /* --last 0 */
    bool tails, has_levels;
    struct string_list columns;
    bool counts_nothing; /* --no-count, which query_finish() implies where no count would be shown */
    /* Set by the program, for --show all: the events are passed on as they come, and not kept. */
    bool is_streamed;
};

/* How events are read, chosen and grouped. A text is NULL, and a number 0, if its option was not given. */
struct event_options {
    char *layout; /* NULL for "auto" too */
    char *log_format, *level_scale;
    char *events_in; /* the path of the array that holds a document's events */
    char *separator; /* one byte */
    bool has_no_header, has_no_quotes;
    bool lists_fields; /* --fields */
    struct string_list where;
    struct condition *conditions;   /* one for each of `where`, once the query is finished */
    struct expression *expressions; /* of all the options that take one, in the order given */
    size_t expression_count;
    struct string_list lists; /* --list: each is NAME=TEXT */
    struct string_list by;    /* the names, each once; without the `_time` that --every puts first */
    uint64_t top;
    struct example_options examples;
    bool has_facets;
    enum explain_pass {
        PASS_ANY,   /* it has the user's suspects, or needs both passes */
        PASS_FIRST, /* it only looks for suspects */
        PASS_SECOND /* its suspects are those that were found */
    } pass;
    char *search_problem; /* why the first pass was not complete, or NULL */
    char *server_name;    /* the value of `_server`, which a client gives each daemon */
    char *sort;           /* as it was typed, with its :asc */
    /* query_finish() makes these absolute, and fills the query's `times`. */
    char *since, *until, *every, *tz, *time_field, *time_format;
    char *sorted; /* the slack; empty for the default */
    uint64_t year;
    /* The program lends its databases of --geoip. The digest is zero unless the query is known by them. */
    struct geoip *geoip;
    struct wide_hash geoip_digest;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here */
#define FOR_EACH_EXPRESSION(each, query)                                                                     \
    for (const struct expression *each = (query)->events.expressions;                                        \
         each && each < (query)->events.expressions + (query)->events.expression_count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct query {
    struct measure *measures;
    struct string_list keys; /* of the measures, in their order; keys.count is the number of measures */
    /* Each is a measure too, in the same order, unless `patterns_are_keys` (--by _pattern, or --no-count). */
    struct string_list patterns;
    size_t pattern_count;
    bool patterns_are_keys;
    struct match_options match;
    struct event_options events;
    struct query_times times;
    bool raw, follow, total_only, no_cache, is_append_only;
    bool lists_files; /* --list-files, for which query_finish() sets `raw` and adds --bytes */
    bool is_strict, is_lenient;
    bool is_mergeable;          /* --mergeable */
    bool histogram;             /* --histogram was given */
    char *encoding;             /* or NULL */
    struct string_list members; /* --member */
    struct string_list include, exclude, exclude_dir;
    enum result_format format;
    char *title;         /* or NULL */
    uint64_t timeout_ms; /* or 0 */
    struct shard shard;
    struct scan_limits limits;
    struct string_list paths; /* with no NUL inside */

    /* Private to query.c. */
    size_t measure_capacity, expression_capacity, pattern_bytes;
    size_t field_measure_count;
    void *key_tree;
    bool wants_pattern; /* -c was given */
};
/* With scan_limit_options, whose target is `limits`, these are all the words of a query. */
extern const struct option_spec query_options[];

void query_init(struct query *query);
void query_fini(struct query *query);

/* For any kind but MEASURE_MATCH. Drops a repeated measure. */
bool query_add_measure(struct query *query, struct measure measure, struct error *error);
/* The place of the measure with that key, or SIZE_MAX. */
size_t query_find_measure(const struct query *query, struct bytes key);
/* Drops a repeated pattern, and refuses a newline, invalid UTF-8 and sizes past the limits. */
bool query_add_pattern(struct query *query, struct bytes pattern, struct error *error);
/* Parses it, and refuses a name that is taken and sizes past the limits. */
bool query_add_expression(struct query *query, enum expression_role role, struct bytes source,
                          struct error *error);
/* The expression that gives a value that name, or NULL. */
const struct expression *query_find_definition(const struct query *query, enum expression_role role,
                                               struct bytes name);
size_t query_count_role(const struct query *query, enum expression_role role);
bool query_has_role(const struct query *query, enum expression_role role);
/* Drops the suspects that a first pass has found. They are the last of the expressions. */
void query_forget_suspects(struct query *query);
/* Whether a column or an expression has that name. */
bool query_names_field(const struct query *query, const char *field);
/* After the last option: checks the options against each other, and adds --lines or --events if no measure
 * was named. */
bool query_finish(struct query *query, struct error *error);

/* The part of query_finish() that --merge needs too. */
bool query_check_title(const struct query *query, struct error *error);

/* Whether it uses an option of events. */
bool query_reads_events(const struct query *query);
/* Whether it has an option that implies --layout csv. */
bool query_describes_table(const struct query *query);
/* Whether it lists events, and whether it does so in order of time. */
bool query_lists_events(const struct query *query);
bool query_orders_events(const struct query *query);
/* Whether it has --explain and no suspects yet, which a first pass must then look for. */
bool query_seeks_suspects(const struct query *query);
bool query_groups_by(const struct query *query, const char *field);

/* For query_finish(), in query_examples.c: checks the options of examples, facets and explanations. */
bool query_settle_examples(struct query *query, struct error *error);

/* Parses and finishes the words that follow COUNT, into an initialised query. */
bool query_parse(struct query *query, const struct bytes *words, size_t count, struct error *error);

/* A word of a description that starts so stands for a file's content. It is no option. */
#define QUERY_DIGEST_PREFIX "--digest="
/* The result's `query` list: the options that affect the counts, in long form and a fixed order. */
bool query_describe(const struct query *query, struct string_list *words);
/* Words that query_parse() turns into the same query, less its paths and its format. */
bool query_to_words(const struct query *query, struct string_list *words);
/* Adds bytes that are equal for two queries exactly if they count a file's content alike, limits aside. */
void query_add_fingerprint(const struct query *query, struct buffer *out);
/* The same without the window of time, so that a plan can serve one window after another. */
void query_add_plan_key(const struct query *query, struct buffer *out);

#endif
