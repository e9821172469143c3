/* Builds a query: its measures, and the checks across options. Runs on the thread that owns the query. */
#include "proto/query/query.h"

#include <search.h>
#include <stdlib.h>

static const char *const key_starts[] = {
    [MEASURE_LINES] = "lines", [MEASURE_RECORDS] = "records", [MEASURE_BYTES] = "bytes",
    [MEASURE_WORDS] = "words", [MEASURE_BYTE] = "byte:",      [MEASURE_MATCH] = "match:",
};

void query_init(struct query *query)
{
    *query = (struct query){.format = FORMAT_UNSET, .shard.range_bytes = QUERY_DEFAULT_SHARD_BYTES};
}

void query_fini(struct query *query)
{
    tdestroy(query->key_tree, free);
    free(query->measures);
    string_list_fini(&query->keys);
    string_list_fini(&query->include);
    string_list_fini(&query->exclude);
    string_list_fini(&query->exclude_dir);
    string_list_fini(&query->paths);
    query_init(query);
}

static void add_key(struct buffer *out, struct measure measure)
{
    buffer_add_text(out, key_starts[measure.kind]);
    if (measure.kind == MEASURE_BYTE)
        buffer_add_number(out, measure.byte);
    if (measure.kind == MEASURE_MATCH)
        buffer_add(out, measure.pattern);
}

static bool make_room_for_measure(struct query *query)
{
    if (query->keys.count < query->measure_capacity)
        return true;
    size_t capacity = query->measure_capacity ? query->measure_capacity * 2 : 8;
    struct measure *measures = reallocarray(query->measures, capacity, sizeof *measures);
    if (!measures)
        return false;
    query->measures = measures;
    query->measure_capacity = capacity;
    return true;
}

/* A balanced tree finds repeats, since a hostile client could make a hash table slow. */
static bool remember_key(struct query *query, struct bytes key)
{
    struct bytes *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = key;
    if (tsearch(entry, &query->key_tree, string_list_compare))
        return true; /* NOLINT(clang-analyzer-unix.Malloc): the tree owns the entry */
    free(entry);
    return false;
}

static bool append_measure(struct query *query, struct measure measure, struct bytes key)
{
    if (!make_room_for_measure(query) || !string_list_add(&query->keys, key))
        return false;
    key = query->keys.items[query->keys.count - 1];
    if (measure.kind == MEASURE_MATCH) {
        measure.pattern = bytes_after(key, strlen(key_starts[MEASURE_MATCH]));
        query->pattern_count++;
        query->pattern_bytes += measure.pattern.size;
    }
    query->measures[query->keys.count - 1] = measure;
    return remember_key(query, key);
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
    if (tfind(&key, &query->key_tree, string_list_compare))
        return true;
    if (measure.kind == MEASURE_MATCH && !check_room_for_pattern(query, measure.pattern, error))
        return false;
    return append_measure(query, measure, key) || error_no_memory(error);
}

static bool add_measure(struct query *query, struct measure measure, struct error *error)
{
    struct buffer key = {0};
    add_key(&key, measure);
    bool added =
        key.failed ? error_no_memory(error) : add_unless_repeated(query, measure, buffer_bytes(&key), error);
    buffer_fini(&key);
    return added;
}

bool query_add_measure(struct query *query, enum measure_kind kind, uint8_t byte, struct error *error)
{
    return add_measure(query, (struct measure){.kind = kind, .byte = byte}, error);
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
    return add_measure(query, (struct measure){.kind = MEASURE_MATCH, .pattern = pattern}, error);
}

static const char *first_modifier(const struct match_options *match)
{
    return match->fixed_strings  ? "-F (--fixed-strings)"
           : match->ignore_case  ? "-i (--ignore-case)"
           : match->word_regexp  ? "-w (--word-regexp)"
           : match->line_regexp  ? "-x (--line-regexp)"
           : match->invert_match ? "-v (--invert-match)"
           : match->occurrences  ? "-o (--occurrences)"
                                 : NULL;
}

bool query_finish(struct query *query, struct error *error)
{
    const char *modifier = first_modifier(&query->match);
    if (modifier && query->pattern_count == 0)
        return error_set(error, "%s needs a pattern; give one with -e", modifier);
    if (query->match.occurrences && query->match.invert_match)
        return error_set(error, "-o (--occurrences) cannot go with -v (--invert-match): "
                                "a line that does not match has no occurrences");
    for (size_t i = 0; i < query->paths.count; i++) {
        struct bytes path = query->paths.items[i];
        if (strlen(string_list_text(&query->paths, i)) != path.size)
            return error_set(error, "the path '%s' holds a NUL", excerpt_of(path).text);
    }
    return query->keys.count > 0 || query_add_measure(query, MEASURE_LINES, 0, error);
}

bool query_parse(struct query *query, const struct bytes *words, size_t count, struct error *error)
{
    const struct option_group groups[] = {{NULL, query_options, query},
                                          {NULL, scan_limit_options, &query->limits}};
    return options_parse(groups, LENGTH_OF(groups), words, count, &query->paths, error) &&
           query_finish(query, error);
}
