/* Makes a query and a heading from what a document states. Runs on the thread that reads it. */
#include "server/document/elements.h"

#include <stdlib.h>

/* Every measure of version 1 is a count that adds up, so measures and options that a later release added need
 * not be understood. */
static bool make_version_1(struct stated_heading *stated, struct query *query, struct error *error)
{
    query->keys = stated->labels;
    stated->labels = (struct string_list){0};
    query->measures = calloc(query->keys.count, sizeof *query->measures);
    if (!query->measures)
        return error_no_memory(error);
    for (size_t i = 0; i < query->keys.count; i++) {
        struct measure *measure = &query->measures[i];
        if (!measure_parse_key(query->keys.items[i], measure) || measure_reads_events(measure->kind))
            *measure = (struct measure){.kind = MEASURE_RECORDS};
        query->pattern_count += measure->kind == MEASURE_MATCH;
    }
    for (size_t i = 0; i < stated->options.count; i++) {
        query->match.fixed_strings |= bytes_equal(stated->options.items[i], bytes_of("--fixed-strings"));
        query->match.invert_match |= bytes_equal(stated->options.items[i], bytes_of("--invert-match"));
        query->is_strict |= bytes_equal(stated->options.items[i], bytes_of("--strict"));
        query->is_lenient |= bytes_equal(stated->options.items[i], bytes_of("--lenient"));
    }
    return true;
}

static bool is_formula(struct bytes word)
{
    return bytes_start_with(word, bytes_of("--measure="));
}

static bool has_name(struct bytes word, struct bytes name)
{
    struct expression formula;
    (void)bytes_take_prefix(&word, "--measure=");
    bool has = expression_parse(&formula, ROLE_MEASURE, word, EXPRESSION_MAX_TERMS, &(struct error){0}) &&
               bytes_equal(formula.name, name);
    expression_fini(&formula);
    return has;
}

static bool add_measure_word(struct string_list *words, struct bytes label, struct error *error)
{
    struct measure measure;
    if (!measure_parse_key(label, &measure))
        return error_set(error, "the measure \"%s\" is not known", excerpt_of(label).text);
    struct buffer word = {0};
    measure_add_option(&word, &measure);
    bool added = !word.failed && string_list_add(words, buffer_bytes(&word));
    buffer_fini(&word);
    return added || error_no_memory(error);
}

/* The formulas are among the options, in the order of the measures, and each goes back to its place there. */
static bool make_version_2(const struct stated_heading *stated, struct query *query, struct error *error)
{
    struct string_list words = {0};
    bool good = true;
    const struct bytes *options = stated->options.items;
    size_t next = 0;
    for (size_t i = 0; good && i < stated->labels.count; i++) {
        struct bytes label = stated->labels.items[i];
        while (next < stated->options.count && !is_formula(options[next]))
            next++;
        good = next < stated->options.count && !memchr(label.data, ':', label.size) &&
                       has_name(options[next], label)
                   ? string_list_add(&words, options[next++]) || error_no_memory(error)
                   : add_measure_word(&words, label, error);
    }
    for (size_t i = 0; good && i < stated->options.count; i++)
        good = (i < next && is_formula(options[i])) ||
               bytes_start_with(options[i], bytes_of(QUERY_DIGEST_PREFIX)) ||
               string_list_add(&words, options[i]) || error_no_memory(error);
    good = good && query_parse(query, words.items, words.count, error);
    string_list_fini(&words);
    return good;
}

static bool is_same_list(const struct string_list *stated, const struct bytes *items, size_t count)
{
    for (size_t i = 0; i < count && i < stated->count; i++) {
        if (!bytes_equal(stated->items[i], items[i]))
            return false;
    }
    return stated->count == count;
}

bool stated_query_make(struct stated_heading *stated, struct query *query, struct heading *heading,
                       struct error *error)
{
    if (stated->labels.count == 0 &&
        (stated->version == 1 || !string_list_has(&stated->options, bytes_of("--no-count"))))
        return error_set(error, "\"measures\" is empty");
    if (!(stated->version == 1 ? make_version_1(stated, query, error) : make_version_2(stated, query, error)))
        return false;
    *heading =
        (struct heading){.query = query, .options = stated->options, .reads_events = stated->version > 1};
    stated->options = (struct string_list){0};
    const struct schema *schema = &heading->schema;
    if (!schema_init(&heading->schema, query, NULL, error))
        return false;
    return stated->version == 1 ||
           (query_reads_events(query) &&
            is_same_list(&stated->labels, schema->labels, schema->measure_count) &&
            is_same_list(&stated->keys, schema->keys, schema->key_count)) ||
           error_set(error, "\"measures\" and \"by\" do not agree with \"query\"");
}
