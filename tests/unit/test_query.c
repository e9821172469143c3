/* Queries: their measures, their limits, and the ways in which they are written back. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "proto/query/query.h"

/* The words of `line` are split at spaces, and ~ stands for a NUL. */
static bool try_parse(struct query *query, const char *line, struct error *error)
{
    struct string_list words = {0};
    while (*line) {
        size_t size = strcspn(line, " ");
        assert_true(string_list_add(&words, (struct bytes){(const uint8_t *)line, size}));
        for (char *at = (char *)string_list_text(&words, words.count - 1); (at = strchr(at, '~')); at++)
            *at = 0;
        line += size + (line[size] == ' ');
    }
    query_init(query);
    bool parsed = query_parse(query, words.items, words.count, error);
    string_list_fini(&words);
    return parsed;
}

static struct query parse(const char *line)
{
    struct query query;
    struct error error;
    if (!try_parse(&query, line, &error))
        fail_msg("%s: %s", line, error.text);
    return query;
}

static void assert_words_are(const struct string_list *words, const char *expected)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < words->count; i++) {
        buffer_add_text(&joined, i ? " " : "");
        text_add_escaped(&joined, words->items[i]);
    }
    assert_string_equal(buffer_text(&joined), expected);
    buffer_fini(&joined);
}

static void measures_keep_their_order_and_lose_their_repeats(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "lines"},
        {"--words -l --bytes --lines --records", "words lines bytes records"},
        {"--byte 0x7f --byte 127 --byte 0", "byte:127 byte:0"},
        {"-e b -e a~1 -e b -e a~2 -e a --regexp=", "match:b match:a\\x001 match:a\\x002 match:a match:"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct query query = parse(cases[i][0]);
        assert_words_are(&query.keys, cases[i][1]);
        query_fini(&query);
    }
}

static void a_histogram_adds_the_byte_values_not_yet_named(void **state)
{
    (void)state;
    struct query query = parse("--byte 9 --histogram --histogram --byte 10");
    assert_int_equal(query.keys.count, 256);
    assert_int_equal(query.measures[0].byte, 9);
    assert_int_equal(query.measures[10].byte, 10);
    assert_string_equal(string_list_text(&query.keys, 255), "byte:255");
    query_fini(&query);
}

static void a_wrong_query_is_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"-e a\nb", "holds a newline"},
        {"-e \xff", "not valid UTF-8"},
        {"-i", "-i (--ignore-case) needs a pattern"},
        {"-l -o", "-o (--occurrences) needs a pattern"},
        {"-o -v -e a", "cannot go with -v"},
        {"--byte 256", "from 0 to 255"},
        {"--shard 4/4", "the last of 4 is 3/4"},
        {"--shard 0/0", "is not I/N"},
        {"--shard 1", "is not I/N"},
        {"--shard /2", "is not I/N"},
        {"--shard 0/1000001", "from 1 to 1000000"},
        {"--max-depth 0", "from 1 to 64"},
        {"/a~b", "holds a NUL"},
        {"--threads 2", "unknown option --threads"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct query query;
        struct error error;
        assert_false(try_parse(&query, cases[i][0], &error));
        if (!strstr(error.text, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], error.text);
        query_fini(&query);
    }
}

/* Adds `count` different patterns of `size` bytes, which must fit. One more must not, though a repeat does.
 */
static void assert_limit_is(size_t count, size_t size, const char *cause)
{
    struct query query;
    struct error error;
    query_init(&query);
    char *pattern = calloc(size + 1, 1);
    struct bytes bytes = {(const uint8_t *)pattern, size};
    for (size_t i = 0; i < count; i++) {
        (void)snprintf(pattern, size, "%zu", i);
        assert_true(query_add_pattern(&query, bytes, &error));
    }
    assert_true(query_add_pattern(&query, bytes, &error));
    assert_false(query_add_pattern(&query, bytes_of("x"), &error));
    assert_non_null(strstr(error.text, cause));
    assert_int_equal(query.pattern_count, count);
    free(pattern);
    query_fini(&query);
}

static void patterns_are_limited_in_number_and_in_size(void **state)
{
    (void)state;
    assert_limit_is(QUERY_MAX_PATTERNS, 8, "limit of 100000");
    assert_limit_is(QUERY_MAX_TOTAL_PATTERN_BYTES / QUERY_MAX_PATTERN_BYTES, QUERY_MAX_PATTERN_BYTES,
                    "limit of 8 MiB");
    static const uint8_t too_long[QUERY_MAX_PATTERN_BYTES + 1];
    struct query query = parse("");
    struct error error;
    assert_false(query_add_pattern(&query, (struct bytes){too_long, sizeof too_long}, &error));
    assert_non_null(strstr(error.text, "limit of 64 KiB"));
    query_fini(&query);
}

static void the_description_has_one_order(void **state)
{
    (void)state;
    struct query query = parse("--follow --exclude b --include z --include a --include z --raw -viF -e x "
                               "--total --timeout 1 --max-line 1K --matcher pcre2 --shard 0/2 --no-cache");
    struct string_list words = {0};
    assert_true(query_describe(&query, &words));
    assert_words_are(&words, "--fixed-strings --ignore-case --invert-match --raw --include=a --include=z "
                             "--exclude=b --follow");
    string_list_fini(&words);
    query_fini(&query);
}

static void every_option_survives_being_written_as_words(void **state)
{
    (void)state;
    const char *line = "--words --byte=7 --regexp=-a~= --lines --fixed-strings --ignore-case --word-regexp "
                       "--line-regexp --occurrences --raw --include=a --exclude=b --exclude-dir=c --follow "
                       "--total --timeout=1.050 --shard=2/3 --shard-size=99 --no-cache --matcher=pcre2 "
                       "--max-line=5 --max-depth=6 --max-decoder-memory=7";
    struct query query = parse(line);
    struct string_list words = {0};
    assert_true(query_to_words(&query, &words));
    const char *expected = line;
    for (size_t i = 0; i < words.count; i++) {
        assert_int_equal(words.items[i].size, strcspn(expected, " "));
        assert_memory_equal(words.items[i].data, expected, strcspn(expected, " ~"));
        expected += words.items[i].size + (i + 1 < words.count);
    }
    assert_string_equal(expected, "");
    string_list_fini(&words);
    query_fini(&query);
}

static bool count_alike(const char *first, const char *second)
{
    struct query a = parse(first), b = parse(second);
    struct buffer of_a = {0}, of_b = {0};
    query_add_fingerprint(&a, &of_a);
    query_add_fingerprint(&b, &of_b);
    bool alike = bytes_equal(buffer_bytes(&of_a), buffer_bytes(&of_b));
    buffer_fini(&of_a);
    buffer_fini(&of_b);
    query_fini(&a);
    query_fini(&b);
    return alike;
}

static void the_fingerprint_tells_apart_what_counts_differently(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "-l",      "-l --raw",    "--records", "-e a",      "-e a -F",
        "-e a -i", "-e a -w",     "-e a -x",   "-e a -v",   "-e a -o",
        "-e a~",   "-e amatch:b", "-e a -e b", "-e b -e a", "-e a --matcher pcre2",
    };
    for (size_t i = 0; i < LENGTH_OF(lines); i++) {
        for (size_t j = 0; j < LENGTH_OF(lines); j++)
            assert_int_equal(count_alike(lines[i], lines[j]), i == j);
    }
    assert_true(count_alike("-e a", "-e a --total --follow --include x --format csv --max-line 9 /path"));
}

static void a_ceiling_is_the_default_and_cannot_be_passed(void **state)
{
    (void)state;
    struct scan_limits ceiling = {.depth = 3};
    scan_limits_set_defaults(&ceiling);
    assert_int_equal(ceiling.line_bytes, 64 * MIB);
    assert_true(ceiling.decoder_bytes > GIB);

    struct error error;
    struct scan_limits limits = {.line_bytes = 10, .depth = 3};
    assert_true(scan_limits_apply_ceiling(&limits, &ceiling, &error));
    assert_int_equal(limits.line_bytes, 10);
    assert_int_equal(limits.decoder_bytes, ceiling.decoder_bytes);
    limits.depth = 4;
    assert_false(scan_limits_apply_ceiling(&limits, &ceiling, &error));
    assert_string_equal(error.text, "--max-depth: 4 is above the server's limit of 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(measures_keep_their_order_and_lose_their_repeats),
        cmocka_unit_test(a_histogram_adds_the_byte_values_not_yet_named),
        cmocka_unit_test(a_wrong_query_is_refused_with_the_cause),
        cmocka_unit_test(patterns_are_limited_in_number_and_in_size),
        cmocka_unit_test(the_description_has_one_order),
        cmocka_unit_test(every_option_survives_being_written_as_words),
        cmocka_unit_test(the_fingerprint_tells_apart_what_counts_differently),
        cmocka_unit_test(a_ceiling_is_the_default_and_cannot_be_passed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
