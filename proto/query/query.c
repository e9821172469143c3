/* Builds a query: its measures, and the checks across options. Runs on the thread that owns the query. */
#include "proto/query/query.h"

#include <search.h>
#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/time/time_text.h"

void query_init(struct query *query)
{
    *query = (struct query){.format = FORMAT_UNSET, .shard.range_bytes = QUERY_DEFAULT_SHARD_BYTES};
}

static void event_options_fini(struct event_options *events)
{
    char *texts[] = {events->layout,     events->level_scale,    events->events_in,   events->separator,
                     events->log_format, events->since,          events->until,       events->every,
                     events->tz,         events->time_field,     events->time_format, events->sorted,
                     events->sort,       events->search_problem, events->server_name};
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        free(texts[i]);
    string_list_fini(&events->where);
    free(events->conditions);
    for (size_t i = 0; i < events->expression_count; i++)
        expression_fini(&events->expressions[i]);
    free(events->expressions);
    string_list_fini(&events->lists);
    string_list_fini(&events->by);
    string_list_fini(&events->examples.columns);
}

void query_fini(struct query *query)
{
    tdestroy(query->key_tree, free);
    free(query->measures);
    free(query->encoding);
    free(query->title);
    event_options_fini(&query->events);
    query_times_fini(&query->times);
    string_list_fini(&query->keys);
    string_list_fini(&query->patterns);
    string_list_fini(&query->members);
    string_list_fini(&query->include);
    string_list_fini(&query->exclude);
    string_list_fini(&query->exclude_dir);
    string_list_fini(&query->paths);
    query_init(query);
}

struct placed_key {
    struct bytes key; /* first, for string_list_compare() */
    size_t place;
};

size_t query_find_measure(const struct query *query, struct bytes key)
{
    struct placed_key *const *found = tfind(&key, &query->key_tree, string_list_compare);
    return found ? (*found)->place : SIZE_MAX;
}

/* A balanced tree finds repeats, since a hostile client could make a hash table slow. */
static bool remember_key(struct query *query, struct bytes key)
{
    struct placed_key *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct placed_key){key, query->keys.count - 1};
    if (tsearch(entry, &query->key_tree, string_list_compare))
        return true; /* NOLINT(clang-analyzer-unix.Malloc): the tree owns the entry */
    free(entry);
    return false;
}

static bool append_measure(struct query *query, struct measure measure, struct bytes key)
{
    if (!ARRAY_RESERVE(query->measures, query->measure_capacity, query->keys.count + 1) ||
        !string_list_add(&query->keys, key))
        return false;
    key = query->keys.items[query->keys.count - 1];
    /* The measure's text ends its key, and from now on is borrowed from there. */
    measure.pattern = bytes_after(key, key.size - measure.pattern.size);
    measure.field = bytes_after(key, key.size - measure.field.size);
    query->field_measure_count += measure_has_field(measure.kind);
    query->measures[query->keys.count - 1] = measure;
    return remember_key(query, key);
}

static bool append_pattern(struct query *query, struct bytes pattern)
{
    if (!string_list_add(&query->patterns, pattern))
        return false;
    query->pattern_count++;
    query->pattern_bytes += pattern.size;
    return true;
}

static bool check_room_for_pattern(const struct query *query, struct bytes pattern, struct error *error)
{
    if (query->pattern_count == QUERY_MAX_PATTERNS)
        return error_set(error, "more patterns than the limit of %d", QUERY_MAX_PATTERNS);
    if (query->pattern_bytes + pattern.size > QUERY_MAX_TOTAL_PATTERN_BYTES)
        return error_set(error, "the patterns together are longer than the limit of %s",
                         excerpt_of_size(QUERY_MAX_TOTAL_PATTERN_BYTES).text);
    return true;
}

static bool add_unless_repeated(struct query *query, struct measure measure, struct bytes key,
                                struct error *error)
{
    size_t place = query_find_measure(query, key);
    if (place < query->keys.count)
        return query->measures[place].kind == measure.kind ||
               error_set(error, "two measures would have the key '%s'; give --measure another name",
                         excerpt_of(key).text);
    if (measure.kind == MEASURE_MATCH && !check_room_for_pattern(query, measure.pattern, error))
        return false;
    if (measure_has_field(measure.kind) && query->field_measure_count == QUERY_MAX_FIELD_MEASURES)
        return error_set(error, "more measures of fields than the limit of %d", QUERY_MAX_FIELD_MEASURES);
    return (append_measure(query, measure, key) &&
            (measure.kind != MEASURE_MATCH || append_pattern(query, measure.pattern))) ||
           error_no_memory(error);
}

bool query_add_measure(struct query *query, struct measure measure, struct error *error)
{
    struct buffer key = {0};
    measure_add_key(&key, &measure);
    bool added =
        key.failed ? error_no_memory(error) : add_unless_repeated(query, measure, buffer_bytes(&key), error);
    buffer_fini(&key);
    return added;
}

bool query_add_pattern(struct query *query, struct bytes pattern, struct error *error)
{
    if (pattern.size > QUERY_MAX_PATTERN_BYTES)
        return error_set(error, "the pattern '%s' is longer than the limit of %s", excerpt_of(pattern).text,
                         excerpt_of_size(QUERY_MAX_PATTERN_BYTES).text);
    if (pattern.size && memchr(pattern.data, '\n', pattern.size))
        return error_set(error, "the pattern '%s' holds a newline; give each pattern its own -e",
                         excerpt_of(pattern).text);
    if (!text_is_utf8(pattern))
        return error_set(error, "the pattern '%s' is not valid UTF-8; write such a byte as \\xff",
                         excerpt_of(pattern).text);
    return query_add_measure(query, (struct measure){.kind = MEASURE_MATCH, .pattern = pattern}, error);
}

const struct expression *query_find_definition(const struct query *query, enum expression_role role,
                                               struct bytes name)
{
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role == role && bytes_equal(expression->name, name))
            return expression;
    }
    return NULL;
}

size_t query_count_role(const struct query *query, enum expression_role role)
{
    size_t count = 0;
    FOR_EACH_EXPRESSION (expression, query)
        count += expression->role == role;
    return count;
}

bool query_has_role(const struct query *query, enum expression_role role)
{
    return query_count_role(query, role) > 0;
}

bool query_add_expression(struct query *query, enum expression_role role, struct bytes source,
                          struct error *error)
{
    struct event_options *events = &query->events;
    size_t bytes = source.size, terms = 0;
    FOR_EACH_EXPRESSION (earlier, query) {
        bytes += earlier->source.size;
        terms += earlier->term_count;
    }
    if (events->expression_count == QUERY_MAX_EXPRESSIONS)
        return error_set(error, "more expressions than the limit of %d", QUERY_MAX_EXPRESSIONS);
    if (bytes > EXPRESSION_MAX_BYTES)
        return error_set(
            error,
            "the expressions together are longer than the limit of %s; a long list can come from a "
            "file, as in x in @file",
            excerpt_of_size(EXPRESSION_MAX_BYTES).text);
    if (!ARRAY_RESERVE(events->expressions, query->expression_capacity, events->expression_count + 1))
        return error_no_memory(error);
    struct expression *added = &events->expressions[events->expression_count++];
    return expression_parse(added, role, source, EXPRESSION_MAX_TERMS - terms, error) &&
           (added->name.size == 0 || query_find_definition(query, role, added->name) == added ||
            error_set(error, "the name '%s' is given twice", excerpt_of(added->name).text)) &&
           (role != ROLE_MEASURE ||
            query_add_measure(query, (struct measure){MEASURE_FORMULA, .field = added->name}, error));
}

void query_forget_suspects(struct query *query)
{
    struct event_options *events = &query->events;
    while (events->pass == PASS_SECOND && query_has_role(query, ROLE_SUSPECT))
        expression_fini(&events->expressions[--events->expression_count]);
    events->pass = PASS_ANY;
    free(events->search_problem);
    events->search_problem = NULL;
}

static bool has_name(const struct expression *expression, const char *field)
{
    FOR_EACH_TERM (term, expression) {
        if (term->kind == TERM_NAME && bytes_equal(term->text, bytes_of(field)))
            return true;
    }
    return false;
}

bool query_names_field(const struct query *query, const char *field)
{
    bool is_named = string_list_has(&query->events.examples.columns, bytes_of(field));
    FOR_EACH_EXPRESSION (expression, query)
        is_named |= has_name(expression, field);
    return is_named;
}

bool query_groups_by(const struct query *query, const char *field)
{
    return string_list_has(&query->events.by, bytes_of(field));
}

static bool has_measure(const struct query *query, const char *key)
{
    size_t place = query_find_measure(query, bytes_of(key));
    return place != SIZE_MAX && query->measures[place].kind != MEASURE_FORMULA;
}

bool query_describes_table(const struct query *query)
{
    return query->events.separator || query->events.has_no_header || query->events.has_no_quotes;
}

bool query_reads_events(const struct query *query)
{
    const struct event_options *events = &query->events;
    return events->layout || events->log_format || events->level_scale || events->events_in ||
           query_describes_table(query) || events->lists_fields || events->where.count ||
           events->expression_count || events->by.count || events->top || query_lists_events(query) ||
           events->has_facets || events->since || events->until || events->every || events->tz ||
           events->time_field || events->time_format || events->sort || events->sorted || events->year ||
           query->field_measure_count || has_measure(query, "events");
}

/* The first option that has no meaning without a pattern, or NULL. */
static const char *option_for_patterns(const struct query *query)
{
    const struct match_options *match = &query->match;
    return match->fixed_strings                 ? "-F (--fixed-strings)"
           : match->ignore_case                 ? "-i (--ignore-case)"
           : match->word_regexp                 ? "-w (--word-regexp)"
           : match->line_regexp                 ? "-x (--line-regexp)"
           : match->invert_match                ? "-v (--invert-match)"
           : match->occurrences                 ? "-o (--occurrences)"
           : query->wants_pattern               ? "-c (--count)"
           : has_measure(query, "any")          ? "--any"
           : query_groups_by(query, "_pattern") ? "--by _pattern"
                                                : NULL;
}

static const char *advice_without_pattern(const struct query *query)
{
    return query->events.where.count ? ". It does not apply to --where, whose regexes can start with (?i)"
           : query->events.expression_count
               ? ". It does not apply to expressions, whose regexes can start with (?i)"
           : query->match.word_regexp ? ". For wc -w, write --words"
           : query->wants_pattern     ? ". For wc -c, write --bytes"
                                      : "";
}

static bool check_modifiers(const struct query *query, struct error *error)
{
    const char *option = option_for_patterns(query);
    if (option && query->pattern_count == 0)
        return error_set(error, "%s needs a pattern; give one with -e%s", option,
                         advice_without_pattern(query));
    if (query->match.occurrences && query->match.invert_match)
        return error_set(error, "-o (--occurrences) cannot go with -v (--invert-match): "
                                "a line that does not match has no occurrences");
    return true;
}

static bool is_other_layout(const struct event_options *events, const char *name)
{
    return events->layout && strcmp(events->layout, name) != 0;
}

static bool check_layout(const struct query *query, struct error *error)
{
    const struct event_options *events = &query->events;
    if (events->log_format && is_other_layout(events, "access"))
        return error_set(error, "--log-format describes an access log, so it cannot go with that --layout");
    if (query_describes_table(query) &&
        (events->log_format || events->events_in || is_other_layout(events, "csv")))
        return error_set(error,
                         "--separator, --no-header and --no-quotes describe a table, so they cannot go "
                         "with another layout");
    if (events->events_in && (events->log_format || is_other_layout(events, "json")))
        return error_set(error, "--events-in describes a JSON document, so it cannot go with another layout");
    return !events->events_in || events->events_in[0] ||
           error_set(error, "--events-in needs the name of an array; --fields lists the names");
}

static bool check_groups(const struct query *query, struct error *error)
{
    const struct event_options *events = &query->events;
    for (size_t i = 0; i < events->by.count; i++) {
        if (query_find_definition(query, ROLE_MEASURE, events->by.items[i]))
            return error_set(error, "'%s' is a key of --by; give --measure another name",
                             excerpt_of(events->by.items[i]).text);
    }
    if (events->by.count || events->every)
        return true;
    if (query_has_role(query, ROLE_HAVING))
        return error_set(error,
                         "--having needs groups; make them with --by, or test the total with --fail-if");
    bool lacks_top = !events->top || events->has_facets || query_has_role(query, ROLE_EXPLAIN);
    return (lacks_top && !events->sort) ||
           error_set(error, "--%s needs groups; make them with --by", lacks_top ? "sort" : "top");
}

static bool check_combinations(const struct query *query, struct error *error)
{
    const struct event_options *events = &query->events;
    if (query->encoding && !query->encoding[0])
        return error_set(error, "--encoding needs a name, such as UTF-16LE or latin1; iconv -l lists them");
    if (events->time_field && !events->time_field[0])
        return error_set(error, "--time-field needs the name of a field; --fields lists them");
    if (events->time_field && query_find_definition(query, ROLE_LET, bytes_of(events->time_field)))
        return error_set(error,
                         "--time-field takes a field of the log, since times are read before any --let");
    if (query->raw && (query->encoding || query->members.count))
        return error_set(error, "--%s cannot go with --raw, which decodes nothing",
                         query->encoding ? "encoding" : "member");
    bool counts =
        query->keys.count > 1 || (query->keys.count == 1 && query->measures[0].kind != MEASURE_EVENTS);
    if (events->lists_fields &&
        (counts || events->where.count || events->expression_count || events->by.count || events->every ||
         query_lists_events(query) || events->has_facets || events->since || events->until))
        return error_set(error,
                         "--fields counts nothing, so it cannot go with measures, conditions or groups");
    if (query->is_strict && query->is_lenient)
        return error_set(error, "--strict cannot go with --lenient");
    return check_groups(query, error) && check_layout(query, error);
}

static bool check_paths(const struct query *query, struct error *error)
{
    for (size_t i = 0; i < query->paths.count; i++) {
        struct bytes path = query->paths.items[i];
        if (strlen(string_list_text(&query->paths, i)) != path.size)
            return error_set(error, "the path '%s' holds a NUL", excerpt_of(path).text);
    }
    return true;
}

/* Builds the measures again, without those of the patterns. Those then only choose events, or are keys. */
static bool make_patterns_keys(struct query *query, struct error *error)
{
    struct query old = {.measures = query->measures, .keys = query->keys, .key_tree = query->key_tree};
    query->measures = query->key_tree = NULL;
    query->keys = (struct string_list){0};
    query->measure_capacity = query->field_measure_count = 0;
    query->patterns_are_keys = true;
    bool good = true;
    for (size_t i = 0; good && i < old.keys.count; i++)
        good = old.measures[i].kind == MEASURE_MATCH || query_add_measure(query, old.measures[i], error);
    query_fini(&old);
    return good;
}

static bool parse_conditions(struct event_options *events, struct error *error)
{
    if (events->where.count > 0 &&
        !(events->conditions = calloc(events->where.count, sizeof *events->conditions)))
        return error_no_memory(error);
    for (size_t i = 0; i < events->where.count; i++) {
        if (!condition_parse(events->where.items[i], &events->conditions[i], error))
            return false;
    }
    return true;
}

static bool settle_file_list(struct query *query, struct error *error)
{
    if (query->keys.count > has_measure(query, "bytes") || query_reads_events(query) || query->encoding ||
        query->members.count || query->shard.count)
        return error_set(error, "--list-files reads nothing, so it cannot go with measures, shards, or "
                                "options about the content");
    query->raw = true;
    return query_add_measure(query, (struct measure){.kind = MEASURE_BYTES}, error);
}

bool query_check_title(const struct query *query, struct error *error)
{
    if (query->title && !query->title[0])
        return error_set(error, "--title needs a text; leave it out for a title made from the query");
    return !query->title || query->format == FORMAT_HTML ||
           error_set(error, "--title needs --format html, since no other format has a place for one");
}

bool query_finish(struct query *query, struct error *error)
{
    if ((query->lists_files && !settle_file_list(query, error)) || !check_modifiers(query, error) ||
        !check_combinations(query, error) || !check_paths(query, error) ||
        !parse_conditions(&query->events, error) || !query_settle_examples(query, error) ||
        !query_check_title(query, error))
        return false;
    if (query->is_mergeable && query->format != FORMAT_UNSET && query->format != FORMAT_JSON)
        return error_set(error, "--mergeable gives JSON; --merge turns that into another format");
    bool counts_nothing = query->events.examples.counts_nothing;
    if ((query_groups_by(query, "_pattern") || (counts_nothing && query->pattern_count > 0)) &&
        !make_patterns_keys(query, error))
        return false;
    if (query_reads_events(query) && !query_settle_times(query, time_now_ns(), error))
        return false;
    struct measure usual = {.kind = query_reads_events(query) ? MEASURE_EVENTS : MEASURE_LINES};
    return query->keys.count > 0 || counts_nothing || query_add_measure(query, usual, error);
}

bool query_parse(struct query *query, const struct bytes *words, size_t count, struct error *error)
{
    const struct option_group groups[] = {{NULL, query_options, query},
                                          {NULL, scan_limit_options, &query->limits}};
    return options_parse(groups, LENGTH_OF(groups), words, count, &query->paths, error) &&
           query_finish(query, error);
}
