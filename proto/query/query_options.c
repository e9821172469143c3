/* The options of a query, as both programs take them. Runs on the thread that owns the query. */
#include "proto/query/query.h"

#include <inttypes.h>

/* Ten years: long enough for anyone, and far from overflowing a deadline in nanoseconds. */
#define MAX_TIMEOUT_MS (UINT64_C(10) * 365 * 24 * 60 * 60 * 1000)
#define MAX_SHARD_BYTES (1024 * 1024 * GIB)

/* The stores of the measures have no field of their own: they get the whole query. */

/* `spec->min` names the kind. */
static bool store_measure(const struct option_spec *spec, void *query, struct bytes value,
                          struct error *error)
{
    (void)value;
    return query_add_measure(query, (enum measure_kind)spec->min, 0, error);
}

static bool store_byte(const struct option_spec *spec, void *query, struct bytes value, struct error *error)
{
    uint64_t byte = 0;
    return option_number(spec, &byte, value, error) &&
           query_add_measure(query, MEASURE_BYTE, (uint8_t)byte, error);
}

static bool store_histogram(const struct option_spec *spec, void *field, struct bytes value,
                            struct error *error)
{
    (void)spec, (void)value;
    struct query *query = field;
    for (unsigned byte = 0; byte <= UINT8_MAX && !query->histogram; byte++) {
        if (!query_add_measure(query, MEASURE_BYTE, (uint8_t)byte, error))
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
                         "shares are numbered from 0, so the last of %" PRIu64 " is %" PRIu64 "/%" PRIu64,
                         count, count - 1, count);
    struct shard *shard = field;
    shard->index = index;
    shard->count = count;
    return true;
}

#define FIELD(name) offsetof(struct query, name)

const struct option_spec query_options[] = {
    {"lines", 'l', NULL, "count newlines, as wc -l does (the default)", store_measure, 0, MEASURE_LINES, 0},
    {"records", 0, NULL, "count lines, a last one without a newline too", store_measure, 0, MEASURE_RECORDS,
     0},
    {"bytes", 0, NULL, "count bytes", store_measure, 0, MEASURE_BYTES, 0},
    {"words", 0, NULL, "count runs of bytes other than ASCII white space", store_measure, 0, MEASURE_WORDS,
     0},
    {"byte", 0, "N", "count bytes equal to N, such as 127 or 0x7f; repeatable", store_byte, 0, 0, UINT8_MAX},
    {"histogram", 0, NULL, "count every byte value", store_histogram, 0, 0, 0},
    {"regexp", 'e', "PATTERN", "count lines that match PATTERN (PCRE2); repeatable, with a count for each",
     store_pattern, 0, 0, 0},
    {"fixed-strings", 'F', NULL, "take the patterns as literal text", option_flag, FIELD(match.fixed_strings),
     0, 0},
    {"ignore-case", 'i', NULL, "match upper and lower case alike", option_flag, FIELD(match.ignore_case), 0,
     0},
    {"word-regexp", 'w', NULL, "match only whole words", option_flag, FIELD(match.word_regexp), 0, 0},
    {"line-regexp", 'x', NULL, "match only whole lines", option_flag, FIELD(match.line_regexp), 0, 0},
    {"invert-match", 'v', NULL, "count the lines that do not match", option_flag, FIELD(match.invert_match),
     0, 0},
    {"occurrences", 'o', NULL, "count matches instead of lines", option_flag, FIELD(match.occurrences), 0, 0},
    {"matcher", 0, "auto|pcre2", "pcre2 turns the fast paths off, to check them", option_choice,
     FIELD(match.matcher), 0, 0},
    {"raw", 0, NULL,
     "count the bytes as stored: no decompression, archives or UTF-16, and CR and BOM are data", option_flag,
     FIELD(raw), 0, 0},
    {"include", 0, "GLOB", "in a walk, count only files whose base name matches GLOB; repeatable",
     option_list, FIELD(include), 0, QUERY_MAX_GLOBS},
    {"exclude", 0, "GLOB", "in a walk, leave out files whose base name matches GLOB; repeatable", option_list,
     FIELD(exclude), 0, QUERY_MAX_GLOBS},
    {"exclude-dir", 0, "GLOB", "in a walk, leave out directories whose base name matches GLOB; repeatable",
     store_directory_glob, FIELD(exclude_dir), 0, QUERY_MAX_GLOBS},
    {"follow", 0, NULL, "follow symbolic links met in a walk", option_flag, FIELD(follow), 0, 0},
    {"total", 0, NULL, "show only the totals, and the rows that are not complete", option_flag,
     FIELD(total_only), 0, 0},
    {"format", 0, "text|json|csv", "the form of the result", option_choice, FIELD(format), 0, 0},
    {"timeout", 0, "SECONDS", "stop then; what was not finished is cancelled", option_seconds,
     FIELD(timeout_ms), 1, MAX_TIMEOUT_MS},
    {"shard", 0, "I/N", "count only share I (from 0) of N", store_shard, FIELD(shard), 0, QUERY_MAX_SHARDS},
    {"shard-size", 0, "SIZE", "share out larger plain files in ranges of SIZE (default 256M)", option_size,
     FIELD(shard.range_bytes), 1, MAX_SHARD_BYTES},
    {"no-cache", 0, NULL, "do not use the daemon's remembered results", option_flag, FIELD(no_cache), 0, 0},
    {0},
};
