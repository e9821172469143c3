/* The options of a query, as both programs take them. Runs on the thread that owns the query. */
#include "proto/query/query.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/query/query_lists.h"
#include "proto/query/query_words.h"

/* Ten years: long enough for anyone, and far from overflowing a deadline in nanoseconds. */
#define MAX_TIMEOUT_MS (UINT64_C(10) * 365 * 24 * 60 * 60 * 1000)
#define MAX_SHARD_BYTES (1024 * 1024 * GIB)

/* The stores of the measures have no field of their own: they get the whole query. */

/* `spec->min` names the kind. */
static bool store_measure(const struct option_spec *spec, void *query, struct bytes value,
                          struct error *error)
{
    struct measure measure = {.kind = (enum measure_kind)spec->min, .field = value};
    return (!measure_has_field(measure.kind) || field_name_check(&measure.field, error)) &&
           query_add_measure(query, measure, error);
}

static bool store_byte(const struct option_spec *spec, void *query, struct bytes value, struct error *error)
{
    uint64_t byte = 0;
    return option_number(spec, &byte, value, error) &&
           query_add_measure(query, (struct measure){.kind = MEASURE_BYTE, .byte = (uint8_t)byte}, error);
}

static bool store_histogram(const struct option_spec *spec, void *field, struct bytes value,
                            struct error *error)
{
    (void)spec, (void)value;
    struct query *query = field;
    for (unsigned byte = 0; byte <= UINT8_MAX && !query->histogram; byte++) {
        if (!query_add_measure(query, (struct measure){.kind = MEASURE_BYTE, .byte = (uint8_t)byte}, error))
            return false;
    }
    query->histogram = true;
    return true;
}

static bool store_pattern(const struct option_spec *spec, void *query, struct bytes value,
                          struct error *error)
{
    (void)spec;
    return query_add_pattern(query, value, error);
}

/* A shell completes a directory's name with a slash, which no base name holds. */
static bool store_directory_glob(const struct option_spec *spec, void *field, struct bytes value,
                                 struct error *error)
{
    while (value.size > 1 && value.data[value.size - 1] == '/')
        value.size--;
    return option_list(spec, field, value, error);
}

static bool store_shard(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    const uint8_t *slash = value.size ? memchr(value.data, '/', value.size) : NULL;
    struct bytes before = slash ? bytes_first(value, (size_t)(slash - value.data)) : value;
    uint64_t index = 0, count = 0;
    if (!slash || !option_number(spec, &index, before, error) ||
        !option_number(spec, &count, bytes_after(value, before.size + 1), error) || count == 0)
        return error_set(error, "'%s' is not I/N, such as 0/4, with N from 1 to %" PRIu64,
                         excerpt_of(value).text, spec->max);
    if (index >= count)
        return error_set(error,
                         "shards are numbered from 0, so the last of %" PRIu64 " is %" PRIu64 "/%" PRIu64,
                         count, count - 1, count);
    struct shard *shard = field;
    shard->index = index;
    shard->count = count;
    return true;
}

static void write_shard(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    const struct shard *shard = field;
    if (shard->count)
        option_writer_printf(writer, spec, "%" PRIu64 "/%" PRIu64, shard->index, shard->count);
}

static void write_shard_size(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    if (*(const uint64_t *)field != QUERY_DEFAULT_SHARD_BYTES)
        write_number(spec, field, writer);
}

static void write_histogram(const struct option_spec *spec, const void *query, struct option_writer *writer)
{
    write_flag(spec, &((const struct query *)query)->histogram, writer);
}

/* Patterns that are measures are written with the other measures. */
static void write_key_patterns(const struct option_spec *spec, const void *field,
                               struct option_writer *writer)
{
    const struct query *query = field;
    if (query->patterns_are_keys)
        write_list(spec, &query->patterns, writer);
}

/* Takes one percentile and its comma off `list`. */
static bool take_listed_percentile(struct bytes *list, uint32_t *ppm)
{
    (void)bytes_take_prefix(list, " ");
    (void)bytes_take_prefix(list, "p");
    return measure_take_percentile(list, ppm) && (list->size == 0 || bytes_take_prefix(list, ","));
}

static bool store_percentiles(const struct option_spec *spec, void *query, struct bytes value,
                              struct error *error)
{
    (void)spec;
    const uint8_t *colon = value.size ? memchr(value.data, ':', value.size) : NULL;
    struct bytes list = bytes_first(value, colon ? (size_t)(colon - value.data) : 0);
    struct measure measure = {.kind = MEASURE_PERCENTILE,
                              .field = bytes_after(value, colon ? list.size + 1 : 0)};
    do {
        if (!take_listed_percentile(&list, &measure.percentile_ppm))
            return error_set(error,
                             "'%s' is not like 50,99.9:FIELD, with numbers above 0 and up to 100 that have "
                             "at most four decimals",
                             excerpt_of(value).text);
        if (!field_name_check(&measure.field, error) || !query_add_measure(query, measure, error))
            return false;
    } while (list.size);
    return true;
}

static bool store_condition(const struct option_spec *spec, void *field, struct bytes value,
                            struct error *error)
{
    struct condition condition;
    if (!condition_parse(value, &condition, error))
        return false;
    struct buffer text = {0};
    condition_add_text(&text, &condition);
    bool stored = text.failed ? error_no_memory(error) : option_list(spec, field, buffer_bytes(&text), error);
    buffer_fini(&text);
    return stored;
}

/* `spec->min` names the role. */
static bool store_expression(const struct option_spec *spec, void *query, struct bytes value,
                             struct error *error)
{
    return query_add_expression(query, (enum expression_role)spec->min, value, error);
}

static void write_expressions(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    const struct query *query = field;
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role == spec->min)
            option_writer_add_expression(writer, spec, query, expression);
    }
}

static bool add_field_name(const struct option_spec *spec, struct string_list *names, struct bytes name,
                           struct error *error)
{
    if (!field_name_check(&name, error))
        return false;
    if (string_list_has(names, name))
        return true;
    if (names->count == spec->max)
        return error_set(error, "more fields than the limit of %" PRIu64, spec->max);
    return string_list_add(names, name) || error_no_memory(error);
}

static bool store_field_names(const struct option_spec *spec, void *names, struct bytes value,
                              struct error *error)
{
    for (const uint8_t *comma; value.size && (comma = memchr(value.data, ',', value.size));) {
        struct bytes name = bytes_first(value, (size_t)(comma - value.data));
        if (!add_field_name(spec, names, name, error))
            return false;
        value = bytes_after(value, name.size + 1);
    }
    return add_field_name(spec, names, value, error);
}

static bool store_show(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    if (bytes_equal(value, bytes_of("all"))) {
        *(uint64_t *)field = QUERY_SHOW_ALL;
        return true;
    }
    struct error cause;
    return option_number(spec, field, value, &cause) ||
           error_set(error, "%s; 'all' shows every event", cause.text);
}

static void write_show(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    if (*(const uint64_t *)field == QUERY_SHOW_ALL)
        option_writer_add(writer, spec, bytes_of("all"));
    else
        write_number(spec, field, writer);
}

static bool store_last(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    struct example_options *examples = field;
    bool stored = option_number(spec, &examples->last, value, error);
    examples->skips_old = examples->last == 0;
    return stored;
}

static void write_last(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    const struct example_options *examples = field;
    if (examples->last || examples->skips_old)
        option_writer_printf(writer, spec, "%" PRIu64, examples->last);
}

/* A result describes what was asked. Only its state needs the suspects that a first pass has found. */
static void write_suspects(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    const struct query *query = field;
    if (query->events.pass != PASS_SECOND || query->is_mergeable || !option_writer_is_description(writer))
        write_expressions(spec, query, writer);
}

static bool store_layout(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    if (!bytes_equal(value, bytes_of("auto")))
        return option_text(spec, field, value, error);
    free(*(char **)field);
    *(char **)field = NULL;
    return true;
}

static bool store_separator(const struct option_spec *spec, void *field, struct bytes value,
                            struct error *error)
{
    if (bytes_equal(value, bytes_of("tab")) || bytes_equal(value, bytes_of("\\t")))
        value = bytes_of("\t");
    else if (bytes_equal(value, bytes_of("space")))
        value = bytes_of(" ");
    if (value.size != 1 || value.data[0] >= 0x80 || byte_is_one_of(value.data[0], "\"\r\n"))
        return error_set(error, "'%s' is not tab, space, or one ASCII character other than a quote",
                         excerpt_of(value).text);
    return option_text(spec, field, value, error);
}

/* For a flag that asks for what is always done. */
static bool store_nothing(const struct option_spec *spec, void *field, struct bytes value,
                          struct error *error)
{
    (void)spec, (void)field, (void)value, (void)error;
    return true;
}

#define FIELD(name) .offset = offsetof(struct query, name)
#define MEASURE(kind) store_measure, .min = (kind), .scope = SCOPE_MEASURE
#define FLAG(name, its_scope) option_flag, FIELD(name), .scope = (its_scope), .write = write_flag
#define TEXT(name, its_scope) option_text, FIELD(name), .scope = (its_scope), .write = write_text
#define CHOICE(name, its_scope) option_choice, FIELD(name), .scope = (its_scope), .write = write_choice
#define NUMBER(name, least, most, its_scope)                                                                 \
    option_number, FIELD(name), (least), (most), .scope = (its_scope), .write = write_number
#define GLOBS(store, name, its_scope)                                                                        \
    (store), FIELD(name), .max = QUERY_MAX_GLOBS, .scope = (its_scope), .write = write_set
#define EXPRESSION(role) store_expression, .min = (role), .scope = SCOPE_CONTENT, .write = write_expressions
#define ALWAYS_DONE store_nothing, .scope = SCOPE_LOCAL

/* The order is that within the help's two parts, and of a result's description. Stored results are compared
 * by their descriptions, so the options that are written there never change places. */
const struct option_spec query_options[] = {
    {"lines", 'l', NULL, "count newlines, as wc -l does (the default)", MEASURE(MEASURE_LINES),
     .heading = "What to count"},
    {"regexp", 'e', "PATTERN", "count lines that match PATTERN (PCRE2); repeatable, with a count for each",
     store_pattern, .scope = SCOPE_CONTENT, write_key_patterns},
    {"any", 0, NULL, "count lines that match at least one pattern, as grep -c does", MEASURE(MEASURE_ANY)},
    {"events", 0, NULL,
     "count the entries of a log, each with its stack trace (the default with fields or times)",
     MEASURE(MEASURE_EVENTS)},
    {"distinct", 0, "FIELD", "count the different values of FIELD", MEASURE(MEASURE_DISTINCT)},
    {"sum", 0, "FIELD", "add up FIELD", MEASURE(MEASURE_SUM)},
    {"mean", 0, "FIELD", "the average of FIELD", MEASURE(MEASURE_MEAN)},
    {"min", 0, "FIELD", "the least value of FIELD; --min _time is the first time", MEASURE(MEASURE_MIN)},
    {"max", 0, "FIELD", "the greatest value of FIELD", MEASURE(MEASURE_MAX)},
    {"percentile", 0, "LIST:FIELD", "percentiles of FIELD, such as 50,99.9:took_ms", store_percentiles,
     .scope = SCOPE_MEASURE},
    {"measure", 0, "NAME=EXPR",
     "a measure of your own, as in 'rate = count_if(status >= 500) / count()'; repeatable", store_expression,
     .min = ROLE_MEASURE, .scope = SCOPE_MEASURE, write_expressions},
    {"records", 0, NULL, "count lines, a last one without a newline too", MEASURE(MEASURE_RECORDS)},
    {"words", 0, NULL, "count runs of bytes other than ASCII white space", MEASURE(MEASURE_WORDS)},
    {"bytes", 0, NULL, "count bytes", MEASURE(MEASURE_BYTES)},
    {"byte", 0, "N", "count bytes equal to N, such as 127 or 0x7f; repeatable", store_byte, .max = UINT8_MAX,
     .scope = SCOPE_MEASURE},
    {"histogram", 0, NULL, "count every byte value", store_histogram, .scope = SCOPE_PRESENTATION,
     write_histogram},

    {"fields", 0, NULL, "count nothing; show each file's layout, times and fields",
     FLAG(events.lists_fields, SCOPE_CONTENT), .heading = "Fields and groups"},
    {"where", 0, "CONDITION",
     "keep the events for which FIELD=TEXT, FIELD!=TEXT, FIELD~REGEX, FIELD!~REGEX, FIELD>N (or >=, <, <=) "
     "or ~REGEX holds; repeatable",
     store_condition, FIELD(events.where), .max = QUERY_MAX_CONDITIONS, .scope = SCOPE_CONTENT, write_list},
    {"filter", 0, "EXPR",
     "keep the events for which EXPR holds, written as in SQL: 'status >= 500 or path like \"/api/%\"'; "
     "repeatable",
     EXPRESSION(ROLE_FILTER)},
    {"let", 0, "NAME=EXPR", "make a field that other options can name, as in 'kb = bytes / 1024'; repeatable",
     EXPRESSION(ROLE_LET)},
    {"list", 0, "NAME=TEXT", "the lines of @NAME in an expression, in place of a file; repeatable",
     query_store_list, FIELD(events.lists), .scope = SCOPE_CONTENT, query_write_lists},
    {"by", 0, "FIELD", "make a group for each value of FIELD; repeatable, or a,b", store_field_names,
     FIELD(events.by), .max = QUERY_MAX_BY, .scope = SCOPE_CONTENT, write_list},
    {"having", 0, "EXPR", "keep the groups for which EXPR holds, as in 'events >= 100'; repeatable",
     EXPRESSION(ROLE_HAVING)},
    {"sort", 0, "NAME[:asc]",
     "order the groups by this measure or key, from the largest; --top then keeps the first N",
     TEXT(events.sort, SCOPE_CONTENT)},
    {"fail-if", 0, "EXPR",
     "exit with 3 if EXPR holds for the total, or with groups for any group; repeatable",
     EXPRESSION(ROLE_FAIL_IF)},
    {"top", 0, "N",
     "show only the N largest groups, and the rest as one; with --every, the N largest periods, or the N "
     "largest keys of --by in all their periods, in order of time; also the N commonest values of a facet, "
     "and the N best findings",
     NUMBER(events.top, 1, INT64_MAX, SCOPE_SELECTION)},
    {"facets", 0, NULL, "show the commonest values of every field, and the range of each number",
     FLAG(events.has_facets, SCOPE_CONTENT), .heading = "What is in it, and why"},
    {"explain", 0, "EXPR",
     "show what sets the events for which EXPR holds apart from the rest, as in 'took_ms > 1000'",
     EXPRESSION(ROLE_EXPLAIN)},
    {"suspect", 0, "EXPR", "with --explain, weigh this condition, and look for no others; repeatable",
     store_expression, .min = ROLE_SUSPECT, .scope = SCOPE_CONTENT, write_suspects},

    {"first", 0, "N", "print the N earliest events of all the files, in order of time",
     NUMBER(events.examples.first, 1, QUERY_MAX_ORDERED, SCOPE_CONTENT), .heading = "The events themselves"},
    {"last", 0, "N", "print the N latest events, oldest first", store_last, FIELD(events.examples),
     .max = QUERY_MAX_ORDERED, .scope = SCOPE_CONTENT, write_last},
    {"tail", 0, NULL, "print the latest events (--last, default 10), and then each new one until interrupted",
     FLAG(events.examples.tails, SCOPE_CONTENT)},
    {"show", 0, "N|all",
     "print the first N events in the order of the files, after the counts; or all of them", store_show,
     FIELD(events.examples.show), 1, QUERY_MAX_SHOWN, .scope = SCOPE_CONTENT, write_show},
    {"context", 0, "N", "also print the N events before and after each, from its own file",
     NUMBER(events.examples.context, 0, QUERY_MAX_CONTEXT, SCOPE_CONTENT)},
    {"columns", 0, "FIELD,...", "print these fields of each event, in place of its text", store_field_names,
     FIELD(events.examples.columns), .max = QUERY_MAX_COLUMNS, .scope = SCOPE_CONTENT, write_list},
    {"no-count", 0, NULL,
     "leave the count out of JSON too, so that an index can spare --last the older events",
     FLAG(events.examples.counts_nothing, SCOPE_CONTENT)},
    {"with-levels", 0, NULL, "give each event its level in JSON",
     FLAG(events.examples.has_levels, SCOPE_CONTENT)},

    {"layout", 0, "NAME",
     "how the files are laid out, such as json, csv or haproxy (default: told from the start of each)",
     store_layout, FIELD(events.layout), .scope = SCOPE_CONTENT, write_text, .heading = "Layouts, and doubt"},
    {"log-format", 0, "TEXT", "the log_format of nginx, or the LogFormat of Apache, that wrote the files",
     TEXT(events.log_format, SCOPE_CONTENT)},
    {"level-scale", 0, "NAME",
     "how to read a level that is a number: syslog, pino, python, monolog, otel, ...",
     TEXT(events.level_scale, SCOPE_CONTENT)},
    {"events-in", 0, "FIELD", "the array that holds the events of a JSON document",
     TEXT(events.events_in, SCOPE_CONTENT)},
    {"separator", 0, "CHAR", "the files are tables with CHAR between the cells; tab and space name those",
     store_separator, FIELD(events.separator), .scope = SCOPE_CONTENT, write_text},
    {"no-header", 0, NULL, "the files are tables whose first row is an event too",
     FLAG(events.has_no_header, SCOPE_CONTENT)},
    {"no-quotes", 0, NULL, "the files are tables in which a quote is plain text",
     FLAG(events.has_no_quotes, SCOPE_CONTENT)},
    {"strict", 0, NULL, "parse every event, and take each warning about the data as a doubt",
     FLAG(is_strict, SCOPE_CONTENT)},
    {"lenient", 0, NULL, "take each doubt as a warning, so that the result is complete",
     FLAG(is_lenient, SCOPE_CONTENT)},

    {"since", 0, "TIME",
     "keep the events from TIME on: 2026-03-01 14:00, 2026-03, 14:00, yesterday, last month, or an age such "
     "as 15m",
     TEXT(events.since, SCOPE_WINDOW), .heading = "Times"},
    {"until", 0, "TIME", "keep the events before TIME", TEXT(events.until, SCOPE_WINDOW)},
    {"every", 0, "PERIOD",
     "make a group for each period, such as 1m, 1h, 1d or auto; a terminal gets a chart",
     TEXT(events.every, SCOPE_CONTENT)},
    {"tz", 0, "ZONE", "the zone of the result and of times that state none (default: the local one)",
     TEXT(events.tz, SCOPE_CONTENT)},
    {"time-field", 0, "FIELD", "the field that holds the time, if it is not the usual one",
     TEXT(events.time_field, SCOPE_CONTENT)},
    {"time-format", 0, "FORMAT", "the form of the times, as for strptime",
     TEXT(events.time_format, SCOPE_CONTENT)},
    {"year", 0, "YEAR", "the year of times that state none (default: told from the file's mtime)",
     NUMBER(events.year, 1900, CIVIL_LAST_YEAR, SCOPE_CONTENT)},
    {"sorted", 0, "[=SLACK]",
     "trust that files are in order of time, within SLACK (default 15m), and read only the window",
     TEXT(events.sorted, SCOPE_CONTENT)},

    {"fixed-strings", 'F', NULL, "take the patterns as literal text",
     FLAG(match.fixed_strings, SCOPE_CONTENT), .heading = "How patterns match"},
    {"ignore-case", 'i', NULL, "match upper and lower case alike", FLAG(match.ignore_case, SCOPE_CONTENT)},
    {"word-regexp", 'w', NULL, "match only whole words", FLAG(match.word_regexp, SCOPE_CONTENT)},
    {"line-regexp", 'x', NULL, "match only whole lines", FLAG(match.line_regexp, SCOPE_CONTENT)},
    {"invert-match", 'v', NULL, "count the lines that do not match", FLAG(match.invert_match, SCOPE_CONTENT)},
    {"occurrences", 'o', NULL, "count matches instead of lines", FLAG(match.occurrences, SCOPE_CONTENT)},

    {"raw", 0, NULL,
     "count the bytes as stored: no decompression, archives or UTF-16, and CR and BOM are data",
     FLAG(raw, SCOPE_CONTENT), .heading = "Which files, and how they are decoded"},
    {"list-files", 0, NULL, "read nothing; show the files that would be counted, with their stored sizes",
     FLAG(lists_files, SCOPE_CONTENT)},
    {"include", 0, "GLOB", "in a walk, count only files whose base name matches GLOB; repeatable",
     GLOBS(option_list, include, SCOPE_SELECTION)},
    {"exclude", 0, "GLOB", "in a walk, leave out files whose base name matches GLOB; repeatable",
     GLOBS(option_list, exclude, SCOPE_SELECTION)},
    {"exclude-dir", 0, "GLOB", "in a walk, leave out directories whose base name matches GLOB; repeatable",
     GLOBS(store_directory_glob, exclude_dir, SCOPE_SELECTION)},
    {"follow", 0, NULL, "follow symbolic links met in a walk", FLAG(follow, SCOPE_SELECTION)},
    {"member", 0, "GLOB", "in an archive, count only members whose base name matches GLOB; repeatable",
     GLOBS(option_list, members, SCOPE_CONTENT)},
    {"encoding", 0, "NAME", "decode text from this iconv encoding, unless it starts with a byte-order mark",
     TEXT(encoding, SCOPE_CONTENT)},

    {"total", 0, NULL, "show only the totals, and the rows that are not complete",
     FLAG(total_only, SCOPE_PRESENTATION), .heading = "The result"},
    {"format", 0, "text|json|csv|prometheus|html|jsonl", "the form of the result", option_choice,
     FIELD(format), .scope = SCOPE_LOCAL},
    {"title", 0, "TEXT", "the title of the report that --format html writes", TEXT(title, SCOPE_LOCAL)},
    {"timeout", 0, "SECONDS", "stop then; what was not finished is cancelled", option_seconds,
     FIELD(timeout_ms), 1, MAX_TIMEOUT_MS, .scope = SCOPE_EXECUTION, write_seconds},

    {"count", 'c', NULL, "count matching lines, as is always done", option_flag, FIELD(wants_pattern),
     .heading = "Accepted for grep's sake", .is_advanced = true, .scope = SCOPE_LOCAL},
    {"recursive", 'r', NULL, "walk directories, as is always done", ALWAYS_DONE},
    {"extended-regexp", 'E', NULL, "patterns are always PCRE2's, which read nearly as grep -E's",
     ALWAYS_DONE},
    {"perl-regexp", 'P', NULL, "patterns are always PCRE2's", ALWAYS_DONE},
    {"text", 'a', NULL, "count binary files too, as is always done", ALWAYS_DONE},
    {"search-zip", 'z', NULL, "decode compressed files, as is always done", ALWAYS_DONE},

    {"shard", 0, "I/N", "count only shard I (from 0) of N", store_shard, FIELD(shard), 0, QUERY_MAX_SHARDS,
     .heading = "Shards", .is_advanced = true, .scope = SCOPE_EXECUTION, write_shard},
    {"shard-size", 0, "SIZE", "split larger plain files into ranges of SIZE (default 256M)", option_size,
     FIELD(shard.range_bytes), 1, MAX_SHARD_BYTES, .scope = SCOPE_EXECUTION, write_shard_size},
    {"mergeable", 0, NULL,
     "give JSON with the exact state in place of the groups, which --merge turns into any format",
     FLAG(is_mergeable, SCOPE_PRESENTATION)},
    {"pass", 0, "any|first|second", "the pass of --explain, which --server tells each daemon",
     CHOICE(events.pass, SCOPE_METHOD)},
    {"server-name", 0, "NAME", "the value of _server in expressions; --server gives each daemon its address",
     TEXT(events.server_name, SCOPE_METHOD)},
    {"append-only", 0, NULL, "trust that files only grow or are rotated, so that only new bytes are read",
     FLAG(is_append_only, SCOPE_EXECUTION), .heading = "What to trust", .is_advanced = true},
    {"no-cache", 0, NULL, "do not use remembered results", FLAG(no_cache, SCOPE_EXECUTION)},
    {"matcher", 0, "auto|pcre2", "pcre2 turns the fast paths off, to check them",
     CHOICE(match.matcher, SCOPE_METHOD)},
    {0},
};
