/* Writes a query back as words, and as a fingerprint. Runs on any thread. */
#include "proto/query/query.h"

#include <inttypes.h>
#include <stdlib.h>

/* Failure is sticky, so it is checked once, at the end. */
struct writer {
    struct string_list *words;
    struct buffer word;
    bool failed;
};

static void end_word(struct writer *writer)
{
    writer->failed |= writer->word.failed || !string_list_add(writer->words, buffer_bytes(&writer->word));
    buffer_truncate(&writer->word, 0);
}

static bool finish(struct writer *writer)
{
    buffer_fini(&writer->word);
    return !writer->failed;
}

static void add_flag(struct writer *writer, const char *name, bool given)
{
    if (!given)
        return;
    buffer_printf(&writer->word, "--%s", name);
    end_word(writer);
}

static void add_value(struct writer *writer, const char *name, struct bytes value)
{
    buffer_printf(&writer->word, "--%s=", name);
    buffer_add(&writer->word, value);
    end_word(writer);
}

static void add_number(struct writer *writer, const char *name, uint64_t number)
{
    buffer_printf(&writer->word, "--%s=%" PRIu64, name, number);
    end_word(writer);
}

/* Sorted and each once, since neither order nor repeats change what the globs select. */
static void add_globs(struct writer *writer, const char *name, const struct string_list *globs)
{
    if (globs->count == 0)
        return;
    struct bytes *sorted = string_list_sorted(globs);
    if (!sorted) {
        writer->failed = true;
        return;
    }
    for (size_t i = 0; i < globs->count; i++) {
        if (i == 0 || !bytes_equal(sorted[i], sorted[i - 1]))
            add_value(writer, name, sorted[i]);
    }
    free(sorted);
}

/* The limits are left out: they never change a complete count, so a shard may be retried with higher ones. */
static void add_counting_options(struct writer *writer, const struct query *query)
{
    add_flag(writer, "fixed-strings", query->match.fixed_strings);
    add_flag(writer, "ignore-case", query->match.ignore_case);
    add_flag(writer, "word-regexp", query->match.word_regexp);
    add_flag(writer, "line-regexp", query->match.line_regexp);
    add_flag(writer, "invert-match", query->match.invert_match);
    add_flag(writer, "occurrences", query->match.occurrences);
    add_flag(writer, "raw", query->raw);
    add_globs(writer, "include", &query->include);
    add_globs(writer, "exclude", &query->exclude);
    add_globs(writer, "exclude-dir", &query->exclude_dir);
    add_flag(writer, "follow", query->follow);
}

bool query_describe(const struct query *query, struct string_list *words)
{
    struct writer writer = {.words = words};
    add_counting_options(&writer, query);
    return finish(&writer);
}

static void add_measures(struct writer *writer, const struct query *query)
{
    for (size_t i = 0; i < query->keys.count; i++) {
        const struct measure *measure = &query->measures[i];
        if (measure->kind == MEASURE_MATCH)
            add_value(writer, "regexp", measure->pattern);
        else if (measure->kind == MEASURE_BYTE)
            add_number(writer, "byte", measure->byte);
        else
            add_flag(writer, string_list_text(&query->keys, i), true);
    }
    add_flag(writer, "histogram", query->histogram);
}

static void add_running_options(struct writer *writer, const struct query *query)
{
    add_flag(writer, "matcher=pcre2", query->match.matcher == MATCHER_PCRE2);
    add_flag(writer, "total", query->total_only);
    add_flag(writer, "no-cache", query->no_cache);
    if (query->timeout_ms) {
        buffer_printf(&writer->word, "--timeout=%" PRIu64 ".%03" PRIu64, query->timeout_ms / 1000,
                      query->timeout_ms % 1000);
        end_word(writer);
    }
    if (query->shard.count) {
        buffer_printf(&writer->word, "--shard=%" PRIu64 "/%" PRIu64, query->shard.index, query->shard.count);
        end_word(writer);
    }
    if (query->shard.range_bytes != QUERY_DEFAULT_SHARD_BYTES)
        add_number(writer, "shard-size", query->shard.range_bytes);
    for (const struct option_spec *spec = scan_limit_options; spec->name; spec++) {
        if (scan_limits_get(&query->limits, spec))
            add_number(writer, spec->name, scan_limits_get(&query->limits, spec));
    }
}

bool query_to_words(const struct query *query, struct string_list *words)
{
    struct writer writer = {.words = words};
    add_measures(&writer, query);
    add_counting_options(&writer, query);
    add_running_options(&writer, query);
    return finish(&writer);
}

void query_add_fingerprint(const struct query *query, struct buffer *out)
{
    const struct match_options *match = &query->match;
    const uint8_t switches[] = {
        query->raw,         match->fixed_strings,
        match->ignore_case, match->word_regexp,
        match->line_regexp, match->invert_match,
        match->occurrences, query->pattern_count > 0 && match->matcher == MATCHER_PCRE2,
    };
    buffer_add(out, (struct bytes){switches, sizeof switches});
    /* No key holds a newline or is empty, so the list and its end are unambiguous. */
    for (size_t i = 0; i < query->keys.count; i++) {
        buffer_add(out, query->keys.items[i]);
        buffer_add_byte(out, '\n');
    }
    buffer_add_byte(out, '\n');
}
