/* Compiles a query's patterns, and chooses how each is matched. Runs on the thread that makes the plan. */
#include "server/measure/patterns.h"

#include <stdlib.h>

#include "proto/text.h"
#include "server/measure/outline.h"

/* Up to this many, a pass of the kernel for each literal beats loading Vectorscan and one pass of that. */
#define MAX_KERNEL_LITERALS 12
/* Vectorscan compares a literal anew at each place where it may end, so a long one gets only a clue. */
#define MAX_SIEVED_LITERAL_BYTES 128

/* Compiling cannot be cancelled, so these bound it. Later regexes get clues, and after those, nothing. */
#define MAX_OUTLINES 64
#define MAX_OUTLINE_POSITIONS 2048
#define MAX_CLUES (2 * (size_t)QUERY_MAX_PATTERNS)

struct builder {
    struct patterns *patterns;
    struct error *error;
    bool sieves_literals, sieves_regexes;
    struct sieve_list literals, expressions;
    size_t outline_positions;
};

static bool add_regex_code(struct builder *builder, struct pattern *pattern, struct bytes text,
                           struct regex_options options)
{
    pattern->regex = regex_new(text, options, builder->error);
    if (!pattern->regex)
        return false;
    builder->patterns->uses_pcre2 = true;
    builder->patterns->size_bytes += regex_size_bytes(pattern->regex);
    return true;
}

static bool add_kernel_literal(struct builder *builder, struct pattern *pattern, struct bytes text,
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

static bool add_clues(struct builder *builder, uint32_t id, const struct syntax *syntax)
{
    return builder->literals.count < MAX_CLUES && outline_add_clues(syntax, id, &builder->literals);
}

static bool add_literal(struct builder *builder, uint32_t id, const struct syntax *syntax, struct bytes text,
                        bool caseless)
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

    if (builder->sieves_literals) {
        if (!folds_widely && text.size > 0 && text.size <= MAX_SIEVED_LITERAL_BYTES && text.data[0] != 0) {
            pattern->hit = HIT_OCCURRENCE;
            sieve_list_add(&builder->literals, id, text, caseless);
            return true;
        }
        if (add_clues(builder, id, syntax))
            pattern->hit = HIT_LITERAL_CLUE;
    }
    if (folds_widely || patterns->options.matcher == MATCHER_PCRE2) {
        struct regex_options options = {.literal = true, .utf8 = folds_widely, .caseless = caseless};
        return add_regex_code(builder, pattern, text, options);
    }
    return add_kernel_literal(builder, pattern, text, caseless);
}

static enum hit_meaning add_outline(struct builder *builder, uint32_t id, const struct syntax *syntax)
{
    const struct match_options *options = &builder->patterns->options;
    enum hit_meaning hit = HIT_NEVER;
    struct outline outline;
    if (outline_init(&outline, syntax)) {
        builder->outline_positions += outline.positions;
        sieve_list_add(&builder->expressions, id, buffer_bytes(&outline.expression), false);
        bool decides =
            outline.exact && !options->word_regexp && !options->line_regexp && !options->occurrences;
        hit = decides ? HIT_MATCHING_LINE : HIT_CANDIDATE_LINE;
    }
    buffer_fini(&outline.expression);
    return hit;
}

static bool add_regex(struct builder *builder, uint32_t id, const struct syntax *syntax, struct bytes text)
{
    struct patterns *patterns = builder->patterns;
    struct pattern *pattern = &patterns->all[id];
    struct regex_options options = {.utf8 = syntax->utf8,
                                    .caseless = patterns->options.ignore_case,
                                    .whole_word = patterns->options.word_regexp,
                                    .whole_line = patterns->options.line_regexp};
    if (!add_regex_code(builder, pattern, text, options))
        return false;
    if (!(pattern->name = strdup(excerpt_of(bytes_first(text, 40)).text)))
        return error_no_memory(builder->error);
    patterns->regex_count++;
    if (!builder->sieves_regexes)
        return true;

    bool has_room =
        patterns->regex_count <= MAX_OUTLINES && builder->outline_positions < MAX_OUTLINE_POSITIONS;
    if (has_room)
        pattern->hit = add_outline(builder, id, syntax);
    if (pattern->hit == HIT_NEVER && add_clues(builder, id, syntax))
        pattern->hit = HIT_CANDIDATE_LINE;
    return true;
}

static bool add_pattern(struct builder *builder, struct bytes text)
{
    struct patterns *patterns = builder->patterns;
    uint32_t id = (uint32_t)patterns->count++;
    struct syntax syntax;
    struct buffer literal = {0};
    bool caseless = false;
    bool added = syntax_init(&syntax, text, patterns->options.fixed_strings, patterns->options.ignore_case);
    bool is_literal = added && syntax_is_literal(&syntax, &literal, &caseless);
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

static bool add_all(struct builder *builder, const struct query *query)
{
    for (size_t i = 0; i < query->keys.count; i++) {
        if (query->measures[i].kind == MEASURE_MATCH && !add_pattern(builder, query->measures[i].pattern))
            return false;
    }
    return true;
}

static void list_unsieved(struct patterns *patterns)
{
    for (uint32_t id = 0; id < patterns->count; id++) {
        const struct pattern *pattern = &patterns->all[id];
        struct pattern_list *list =
            pattern->is_literal ? &patterns->unsieved_literals : &patterns->unsieved_regexes;
        if (pattern->hit == HIT_NEVER)
            list->ids[list->count++] = id;
    }
}

enum build_result {
    BUILT,
    BUILD_FAILED,
    BUILD_NEEDS_NO_SIEVES /* this CPU cannot run Vectorscan, or it refused */
};

static enum build_result compile_sieves(struct builder *builder)
{
    struct patterns *patterns = builder->patterns;
    if (builder->literals.count == 0 && builder->expressions.count == 0)
        return BUILT;
    if (!sieve_load(builder->error))
        return BUILD_FAILED;
    if (!sieve_is_supported())
        return BUILD_NEEDS_NO_SIEVES;
    if (builder->expressions.count > 0 &&
        !(patterns->expression_sieve = sieve_of_expressions(&builder->expressions)))
        return BUILD_NEEDS_NO_SIEVES;
    if (builder->literals.count > 0 && !(patterns->literal_sieve = sieve_of_literals(&builder->literals)))
        return BUILD_NEEDS_NO_SIEVES;
    patterns->size_bytes +=
        sieve_size_bytes(patterns->literal_sieve) + sieve_size_bytes(patterns->expression_sieve);
    return BUILT;
}

static struct patterns *allocate(const struct query *query, const struct kernels *kernels)
{
    struct patterns *patterns = calloc(1, sizeof *patterns);
    if (!patterns)
        return NULL;
    size_t count = query->pattern_count;
    patterns->options = query->match;
    patterns->raw = query->raw;
    patterns->kernels = *kernels;
    patterns->find_literal = literal_select(kernels->tier);
    patterns->size_bytes = sizeof *patterns + count * (sizeof *patterns->all + 2 * sizeof(uint32_t));
    patterns->all = calloc(count, sizeof *patterns->all);
    patterns->unsieved_literals.ids = calloc(count, sizeof(uint32_t));
    patterns->unsieved_regexes.ids = calloc(count, sizeof(uint32_t));
    if (patterns->all && patterns->unsieved_literals.ids && patterns->unsieved_regexes.ids)
        return patterns;
    patterns_free(patterns);
    return NULL;
}

static enum build_result build(struct patterns **patterns, const struct query *query,
                               const struct kernels *kernels, bool sieves, struct error *error)
{
    struct builder builder = {.patterns = allocate(query, kernels),
                              .error = error,
                              .sieves_literals = sieves && query->pattern_count > MAX_KERNEL_LITERALS,
                              .sieves_regexes = sieves};
    if (!builder.patterns) {
        (void)error_no_memory(error);
        return BUILD_FAILED;
    }
    enum build_result result = add_all(&builder, query) ? compile_sieves(&builder) : BUILD_FAILED;
    sieve_list_fini(&builder.literals);
    sieve_list_fini(&builder.expressions);
    if (result == BUILT) {
        list_unsieved(builder.patterns);
        *patterns = builder.patterns;
    } else {
        patterns_free(builder.patterns);
    }
    return result;
}

struct patterns *patterns_new(const struct query *query, const struct kernels *kernels, struct error *error)
{
    struct patterns *patterns = NULL;
    if (build(&patterns, query, kernels, query->match.matcher == MATCHER_AUTO, error) ==
        BUILD_NEEDS_NO_SIEVES)
        build(&patterns, query, kernels, false, error);
    return patterns;
}

void patterns_free(struct patterns *patterns)
{
    if (!patterns)
        return;
    for (size_t i = 0; i < patterns->count; i++) {
        free(patterns->all[i].literal);
        free(patterns->all[i].name);
        regex_free(patterns->all[i].regex);
    }
    sieve_free(patterns->literal_sieve);
    sieve_free(patterns->expression_sieve);
    free(patterns->unsieved_literals.ids);
    free(patterns->unsieved_regexes.ids);
    free(patterns->all);
    free(patterns);
}

size_t patterns_passes(const struct patterns *patterns)
{
    return patterns->unsieved_literals.count + (patterns->unsieved_regexes.count > 0) +
           (patterns->literal_sieve != NULL) + (patterns->expression_sieve != NULL) +
           patterns->options.invert_match;
}
