/* Compiles a query's patterns, and chooses how each is matched. Runs on the thread that makes the plan. */
#include "server/match/patterns.h"

#include <stdlib.h>

#include "proto/base/text.h"
#include "server/match/prefilter.h"

/* One pass of a multi-literal search beats three of a kernel. So it gets the literals once there are a few,
 * and a regex's alternatives if they are long enough. */
#define MAX_KERNEL_LITERALS 2
#define MAX_PREFERRED_SEQUENCES 1
/* A class sequence lets fewer lines through than a literal does, which in a small set is worth a pass of its
 * own. */
#define MAX_SEQUENCE_PATTERNS 8
/* The multi-literal search compares a literal anew at each place where its key stands, so a long one gets
 * only a fragment. */
#define MAX_POOLED_LITERAL_BYTES FOLDED_LITERAL_MAX_BYTES

/* Fragments that are likelier than this at each byte are in nearly every line, and only cost time. */
#define MAX_LITERAL_FRAGMENT_CHANCE 0.0001

/* These bound the time that prefilters take to make. Patterns past them are tried on every line. */
#define MAX_LITERAL_FRAGMENTS (2 * (size_t)QUERY_MAX_PATTERNS)
#define MAX_LITERAL_FRAGMENTS_PER_PATTERN 8192
#define MAX_SEQUENCE_TRIALS 1000

/* A short regex such as (a?b){0,1000} takes 280 KiB as machine code, so the limits on the patterns' text do
 * not bound this. 100,000 everyday regexes take under half of it. */
#define MAX_COMPILED_BYTES (512 * MIB)
/* Making that much machine code takes up to a minute, so the total is foretold from a sample of this size. */
#define SAMPLE_BYTES (32 * MIB)
#define SAMPLE_PATTERNS 200
/* A prime above any number of patterns, so that steps of this size visit each once, and spread evenly. */
#define SAMPLE_STRIDE UINT64_C(2654435761)

struct patterns_builder {
    struct patterns *patterns;
    struct compile_limits *limits;
    struct error *error;
    bool may_use_multi_literal;
    bool pools_literals; /* those that are whole patterns */
    bool prefers_sequences;
    struct literal_list literals;
    size_t sequence_trials;
};

static bool reserve(struct patterns_builder *builder, uint64_t bytes)
{
    struct reservation *memory = &builder->patterns->memory;
    if (reservation_resize(memory, bytes))
        return true;
    builder->limits->lacked_memory = bytes <= quota_capacity(quota_top());
    return reservation_explain(memory, "compiling the patterns", bytes, builder->error);
}

/* The allocators, above all that of machine code, take up to half as much again as they are asked for. */
static uint64_t held_bytes(const struct patterns_builder *builder)
{
    return builder->patterns->size_bytes * 3 / 2 + literal_list_size_bytes(&builder->literals) +
           literal_list_size_bytes(&builder->patterns->folded.list);
}

/* Between patterns. */
static bool may_go_on(struct patterns_builder *builder)
{
    struct stop *stop = builder->limits->stop;
    if (stop && stop_check(stop, NULL)) {
        builder->patterns->stop_reason = atomic_load(&stop->reason);
        return false;
    }
    return reserve(builder, held_bytes(builder));
}

static bool check_total(const struct patterns_builder *builder, uint64_t total_bytes)
{
    return total_bytes <= MAX_COMPILED_BYTES ||
           error_set(builder->error, "the patterns take more than %s when compiled; use fewer at a time",
                     excerpt_of_size(MAX_COMPILED_BYTES).text);
}

static bool add_regex_code(struct patterns_builder *builder, struct pattern *pattern, struct bytes text,
                           struct regex_options options)
{
    pattern->regex = regex_new(text, options, builder->error);
    if (!pattern->regex)
        return false;
    builder->patterns->uses_pcre2 = true;
    builder->patterns->size_bytes += regex_size_bytes(pattern->regex);
    return check_total(builder, builder->patterns->size_bytes);
}

static bool add_kernel_literal(struct patterns_builder *builder, struct pattern *pattern, struct bytes text,
                               bool caseless)
{
    size_t size = sizeof *pattern->literal + literal_storage_bytes(text.size);
    pattern->literal = malloc(size);
    if (!pattern->literal)
        return error_no_memory(builder->error);
    literal_init(pattern->literal, text.data, text.size, caseless, builder->patterns->options.word_regexp,
                 pattern->literal + 1);
    builder->patterns->size_bytes += size;
    return true;
}

static struct prefilter add_literal_prefilter(struct patterns_builder *builder, uint32_t id,
                                              struct syntax *syntax)
{
    if (!builder->may_use_multi_literal || builder->literals.count >= MAX_LITERAL_FRAGMENTS)
        return (struct prefilter){0};
    struct prefilter prefilter =
        prefilter_find_literals(syntax, MAX_LITERAL_FRAGMENTS_PER_PATTERN, &builder->literals);
    if (prefilter.count == 0 || prefilter.chance > MAX_LITERAL_FRAGMENT_CHANCE * (double)prefilter.count)
        return (struct prefilter){0};
    prefilter_add_literals(syntax, MAX_LITERAL_FRAGMENTS_PER_PATTERN, id, &builder->literals);
    return prefilter;
}

static bool add_utf8_edges(struct patterns_builder *builder, struct pattern *pattern)
{
    struct patterns *patterns = builder->patterns;
    pattern->has_utf8_edges = patterns->uses_pcre2 = true;
    if (patterns->word_character)
        return true;
    patterns->word_character = regex_new(bytes_of("^" REWRITE_UTF8_WORD_CLASS "$"),
                                         (struct regex_options){.utf8 = true}, builder->error);
    if (patterns->word_character)
        regex_make_machine_code(patterns->word_character);
    return patterns->word_character != NULL;
}

static bool add_literal(struct patterns_builder *builder, uint32_t id, struct syntax *syntax,
                        struct bytes text, bool caseless)
{
    struct patterns *patterns = builder->patterns;
    struct pattern *pattern = &patterns->all[id];
    bool folds_widely = syntax->utf8 && caseless;
    pattern->is_literal = true;
    pattern->literal_size = text.size;
    /* A character's other case is at most three times as long: k and the Kelvin sign. */
    size_t longest = folds_widely ? 3 * text.size : text.size;
    if (longest > patterns->longest_literal_match_bytes)
        patterns->longest_literal_match_bytes = longest;
    if (syntax->utf8 && patterns->options.word_regexp && !add_utf8_edges(builder, pattern))
        return false;

    if (builder->pools_literals) {
        if (text.size > 0 && text.size <= MAX_POOLED_LITERAL_BYTES && text.data[0] != 0) {
            pattern->hit = folds_widely ? HIT_FOLDED : HIT_OCCURRENCE;
            if (folds_widely)
                return folded_literals_add(&patterns->folded, id, text, builder->error);
            literal_list_add(&builder->literals, id, text, caseless);
            return true;
        }
        if (add_literal_prefilter(builder, id, syntax).count > 0)
            pattern->hit = HIT_LITERAL_FRAGMENT;
    }
    if (folds_widely || patterns->options.matcher == MATCHER_PCRE2) {
        struct regex_options options = {.literal = true, .utf8 = folds_widely, .caseless = caseless};
        return add_regex_code(builder, pattern, text, options);
    }
    return add_kernel_literal(builder, pattern, text, caseless);
}

static enum hit_meaning meaning_of(const struct patterns_builder *builder, struct prefilter prefilter)
{
    if (prefilter.count == 0)
        return HIT_NEVER;
    return prefilter.decide && patterns_are_bare(builder->patterns) ? HIT_MATCHING_LINE : HIT_CANDIDATE_LINE;
}

static bool add_sequences(struct patterns_builder *builder, struct pattern *pattern, struct syntax *syntax,
                          size_t max_count)
{
    if (builder->sequence_trials++ >= MAX_SEQUENCE_TRIALS)
        return true;
    struct prefilter prefilter = prefilter_find_sequences(syntax, max_count);
    enum hit_meaning hit = meaning_of(builder, prefilter);
    if (hit == HIT_NEVER || (hit == HIT_CANDIDATE_LINE && prefilter.chance > PREFILTER_MAX_SEQUENCE_CHANCE))
        return true;
    if (!(pattern->sequences = prefilter_new_sequences(syntax, max_count, prefilter.count)))
        return error_no_memory(builder->error);
    pattern->hit = hit;
    pattern->sequence_count = prefilter.count;
    pattern->starts_at_sequence =
        patterns_are_bare(builder->patterns) ? prefilter.open_some_match : prefilter.open_every_match;
    builder->patterns->size_bytes += prefilter.count * sizeof *pattern->sequences;
    return true;
}

static bool add_regex_prefilter(struct patterns_builder *builder, uint32_t id, struct syntax *syntax)
{
    struct pattern *pattern = &builder->patterns->all[id];
    if (builder->prefers_sequences && !add_sequences(builder, pattern, syntax, MAX_PREFERRED_SEQUENCES))
        return false;
    if (pattern->hit == HIT_NEVER)
        pattern->hit = meaning_of(builder, add_literal_prefilter(builder, id, syntax));
    return pattern->hit != HIT_NEVER || add_sequences(builder, pattern, syntax, PREFILTER_MAX_SEQUENCES);
}

static bool add_regex(struct patterns_builder *builder, uint32_t id, struct syntax *syntax, struct bytes text)
{
    struct patterns *patterns = builder->patterns;
    struct pattern *pattern = &patterns->all[id];
    struct regex_options options = {.utf8 = syntax->utf8,
                                    .caseless = patterns->options.ignore_case,
                                    .whole_word = patterns->options.word_regexp,
                                    .whole_line = patterns->options.line_regexp,
                                    .for_lines = true};
    if (!add_regex_code(builder, pattern, text, options))
        return false;

    patterns->regex_count++;
    return patterns->options.matcher == MATCHER_PCRE2 || add_regex_prefilter(builder, id, syntax);
}

static bool add_pattern(struct patterns_builder *builder, struct bytes text)
{
    struct patterns *patterns = builder->patterns;
    uint32_t id = (uint32_t)patterns->count++;
    struct syntax syntax;
    struct buffer literal = {0};

    bool added = syntax_init(&syntax, text, patterns->options.fixed_strings, patterns->options.ignore_case);
    bool is_literal = added && syntax_is_literal(&syntax);
    bool caseless = is_literal && syntax_add_literal(&syntax, &literal);
    if (!added || literal.failed)
        added = error_no_memory(builder->error);
    else if (is_literal)
        added = add_literal(builder, id, &syntax, buffer_bytes(&literal), caseless);
    else
        added = add_regex(builder, id, &syntax, text);
    buffer_fini(&literal);
    syntax_fini(&syntax);
    return added;
}

static bool has_many_literals(const struct query *query)
{
    size_t count = 0;
    for (size_t i = 0; i < query->patterns.count && count <= MAX_KERNEL_LITERALS; i++) {
        struct syntax syntax;
        count += syntax_init(&syntax, query->patterns.items[i], query->match.fixed_strings, false) &&
                 syntax_is_literal(&syntax);
        syntax_fini(&syntax);
    }
    return count > MAX_KERNEL_LITERALS;
}

static bool add_all(struct patterns_builder *builder, const struct query *query)
{
    for (size_t i = 0; i < query->patterns.count; i++) {
        if (!may_go_on(builder) || !add_pattern(builder, query->patterns.items[i]))
            return false;
    }
    return true;
}

static bool make_machine_code(struct patterns_builder *builder)
{
    struct patterns *patterns = builder->patterns;
    uint64_t bytes_before = patterns->size_bytes;
    for (size_t done = 1; done <= patterns->count; done++) {
        struct regex *regex = patterns->all[done * SAMPLE_STRIDE % patterns->count].regex;
        if (!regex)
            continue;
        patterns->size_bytes -= regex_size_bytes(regex);
        regex_make_machine_code(regex);
        patterns->size_bytes += regex_size_bytes(regex);
        uint64_t machine_bytes = patterns->size_bytes - bytes_before;
        if (machine_bytes >= SAMPLE_BYTES && done >= SAMPLE_PATTERNS)
            machine_bytes = machine_bytes * patterns->count / done;
        if (!check_total(builder, bytes_before + machine_bytes) || !may_go_on(builder))
            return false;
    }
    return true;
}

static void list_separate_passes(struct patterns *patterns)
{
    for (uint32_t id = 0; id < patterns->count; id++) {
        const struct pattern *pattern = &patterns->all[id];
        struct pattern_list *list =
            pattern->is_literal || pattern->sequences ? &patterns->searched : &patterns->tried;
        if (pattern->hit == HIT_NEVER || pattern->sequences)
            list->ids[list->count++] = id;
    }
}

static bool compile_literals(struct patterns_builder *builder)
{
    struct patterns *patterns = builder->patterns;
    size_t compile_bytes =
        multi_literal_compile_bytes(&builder->literals) + multi_literal_compile_bytes(&patterns->folded.list);
    if (!reserve(builder, held_bytes(builder) + compile_bytes) ||
        !folded_literals_compile(&patterns->folded, &patterns->kernels, builder->error))
        return false;
    patterns->size_bytes += folded_literals_size_bytes(&patterns->folded);
    if (builder->literals.count == 0)
        return true;
    if (!(patterns->multi_literal =
              multi_literal_new(&builder->literals, &patterns->kernels, builder->error)))
        return false;
    patterns->size_bytes += multi_literal_size_bytes(patterns->multi_literal);
    return true;
}

static bool counts_any(const struct query *query)
{
    for (size_t i = 0; i < query->keys.count; i++) {
        if (query->measures[i].kind == MEASURE_ANY)
            return true;
    }
    return false;
}

static struct patterns *allocate(const struct query *query, const struct kernels *kernels)
{
    struct patterns *patterns = calloc(1, sizeof *patterns);
    if (!patterns)
        return NULL;
    size_t count = query->pattern_count;
    patterns->options = query->match;
    patterns->raw = query->raw;
    patterns->counts_any = counts_any(query);
    patterns->kernels = *kernels;
    patterns->size_bytes = sizeof *patterns + count * (sizeof *patterns->all + 2 * sizeof(uint32_t));
    patterns->all = calloc(count, sizeof *patterns->all);
    patterns->searched.ids = calloc(count, sizeof(uint32_t));
    patterns->tried.ids = calloc(count, sizeof(uint32_t));
    if (patterns->all && patterns->searched.ids && patterns->tried.ids)
        return patterns;
    patterns_free(patterns);
    return NULL;
}

/* A stopped compile leaves no patterns half made, but as many empty ones, so that every id stays valid. */
static struct patterns *stand_in(const struct query *query, const struct patterns *stopped)
{
    struct patterns *patterns = allocate(query, &stopped->kernels);
    if (!patterns)
        return NULL;
    patterns->stop_reason = stopped->stop_reason;
    for (; patterns->count < query->pattern_count; patterns->count++)
        patterns->all[patterns->count].is_literal = true;
    return patterns;
}

static bool build(struct patterns_builder *builder, const struct query *query, const struct kernels *kernels)
{
    if (!(builder->patterns = allocate(query, kernels))) {
        (void)error_no_memory(builder->error);
        return false;
    }
    builder->may_use_multi_literal = query->match.matcher == MATCHER_AUTO;
    builder->pools_literals = builder->may_use_multi_literal && has_many_literals(query);
    builder->prefers_sequences = query->pattern_count <= MAX_SEQUENCE_PATTERNS;
    bool built = add_all(builder, query) && make_machine_code(builder) && compile_literals(builder);
    literal_list_fini(&builder->literals);
    if (!built)
        return false;
    list_separate_passes(builder->patterns);
    (void)reservation_record(&builder->patterns->memory, held_bytes(builder));
    return true;
}

struct patterns *patterns_new(const struct query *query, const struct kernels *kernels,
                              struct compile_limits *limits, struct error *error)
{
    struct patterns_builder builder = {.limits = limits, .error = error};
    if (build(&builder, query, kernels))
        return builder.patterns;

    struct patterns *patterns = NULL;
    limits->was_stopped = builder.patterns && builder.patterns->stop_reason;
    if (limits->was_stopped && !(patterns = stand_in(query, builder.patterns)))
        (void)error_no_memory(error);
    patterns_free(builder.patterns);
    return patterns;
}

void patterns_free(struct patterns *patterns)
{
    if (!patterns)
        return;
    for (size_t i = 0; patterns->all && i < patterns->count; i++) {
        free(patterns->all[i].literal);
        free(patterns->all[i].sequences);
        regex_free(patterns->all[i].regex);
    }
    multi_literal_free(patterns->multi_literal);
    folded_literals_fini(&patterns->folded);
    regex_free(patterns->word_character);
    free(patterns->searched.ids);
    free(patterns->tried.ids);
    free(patterns->all);
    reservation_release(&patterns->memory);
    free(patterns);
}

size_t patterns_passes(const struct patterns *patterns)
{
    size_t passes = (size_t)(patterns->tried.count > 0) + (patterns->multi_literal != NULL) +
                    (patterns->folded.search != NULL) + patterns->options.invert_match;
    for (size_t i = 0; i < patterns->searched.count; i++) {
        const struct pattern *pattern = &patterns->all[patterns->searched.ids[i]];
        passes += pattern->is_literal ? 1 : pattern->sequence_count;
    }
    return passes;
}
