/* Which lines match, what their named groups hold, and one pattern by itself. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "server/match/search.h"
#include "server/match/selector.h"

#define MAX_WORDS 200
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct kernels kernels;
static struct stop stop;

static struct patterns *compile(const char *const *texts)
{
    struct bytes words[MAX_WORDS];
    size_t count = 0;
    for (; texts[count]; count++)
        words[count] = bytes_of(texts[count]);
    struct query query;
    struct error error;
    struct patterns *patterns = NULL;
    query_init(&query);
    if (!query_parse(&query, words, count, &error) ||
        !(patterns = patterns_new(&query, &kernels, &(struct compile_limits){0}, &error)))
        fail_msg("%s", error.text);
    query_fini(&query);
    return patterns;
}

/* A line is written as its text, each pattern's count, and a + if it counts for --any. */
static void describe(const struct selected_line *line, const uint8_t *block, size_t pattern_count,
                     struct buffer *out)
{
    buffer_add(out, (struct bytes){block + line->start, line->end - line->start});
    buffer_add_byte(out, ':');
    for (size_t id = 0; id < pattern_count; id++) {
        uint64_t count = 0;
        for (size_t i = 0; i < line->hit_count; i++)
            count = line->hits[i].id == id ? line->hits[i].count : count;
        buffer_add_number(out, count);
    }
    buffer_add_text(out, line->counts_for_any ? "+ " : " ");
}

static void expect_selection(const char *const *words, const char *text, const char *expected)
{
    struct patterns *patterns = compile(words);
    struct selector *selector = selector_new(patterns);
    struct bytes content = bytes_of(text);
    uint8_t *block = malloc(content.size);
    memcpy(block, content.data, content.size);
    struct buffer seen = {0};
    selector_begin(selector, &stop);
    selector_set_block(selector, (struct bytes){block, content.size});
    for (struct selected_line line; selector_next(selector, &line);)
        describe(&line, block, patterns->count, &seen);
    selector_pause(selector);
    assert_string_equal(buffer_text(&seen), expected);
    buffer_fini(&seen);
    free(block);
    selector_free(selector);
    patterns_free(patterns);
}

static void lines_come_in_order_with_their_patterns(void **state)
{
    (void)state;
    const char *text = "b1\nx\r\na b2 a\r\n\nx\na\r";
    expect_selection(WORDS("-ea", "-eb\\d"), text, "b1:01+ a b2 a:11+ a\r:10+ ");
    expect_selection(WORDS("-ea", "-eb\\d", "-o"), text, "b1:01+ a b2 a:21+ a\r:10+ ");
    expect_selection(WORDS("-ea", "-eb\\d", "-v"), text, "b1:10 x:11+ :11+ x:11+ a\r:01 ");
    expect_selection(WORDS("-ea$", "-e^$"), text, "a b2 a:10+ :01+ ");
    expect_selection(WORDS("-ex$", "-ea\\r$", "--raw"), text, "a b2 a\r:01+ x:10+ a\r:01+ ");
    expect_selection(WORDS("-e(*LIMIT_MATCH=900)(a+)+$", "-v"), "a\naaaaaaaaaaaaaaaaaab\nb\n", "b:1+ ");
}

static void no_hit_is_lost_when_many_patterns_match_every_line(void **state)
{
    (void)state;
    enum {
        PATTERNS = 40,
        LINES = 9000
    };
    const char *words[PATTERNS + 1] = {0};
    struct buffer patterns[PATTERNS] = {{0}}, text = {0}, expected = {0};
    for (size_t i = 0; i < PATTERNS; i++) {
        buffer_printf(&patterns[i], "-equiz|zz%zu", i);
        words[i] = buffer_text(&patterns[i]);
    }
    for (size_t i = 0; i < LINES; i++) {
        buffer_printf(&text, i % 7 ? "quiz%zu\n" : "%zu\n", i);
        if (i % 7)
            buffer_printf(&expected, "quiz%zu:1111111111111111111111111111111111111111+ ", i);
    }
    expect_selection(words, buffer_text(&text), buffer_text(&expected));
    for (size_t i = 0; i < PATTERNS; i++)
        buffer_fini(&patterns[i]);
    buffer_fini(&text);
    buffer_fini(&expected);
}

static struct search *search_for(const char *pattern)
{
    struct error error;
    struct search *search = search_new(bytes_of(pattern), false, &kernels, &error);
    if (!search)
        fail_msg("%s", error.text);
    return search;
}

static void named_groups_give_their_text(void **state)
{
    (void)state;
    struct search *search = search_for("(?J)(x)?(?:user (?<who>\\S+)|(?<who>\\w+)@)(?<port>:\\d+)?");
    const struct regex *regex = search_regex(search);
    assert_int_equal(regex_name_count(regex), 2);
    assert_string_equal(regex_name(regex, 0), "port");
    assert_string_equal(regex_name(regex, 1), "who");

    struct regex_scratch *scratch = regex_scratch_new();
    struct bytes text, first = bytes_of("bob@:22"), second = bytes_of("bad user root");
    assert_int_equal(search_test(search, scratch, &stop, first), REGEX_FOUND);
    assert_true(regex_capture(regex, scratch, first, 0, &text) && bytes_equal(text, bytes_of(":22")));
    assert_true(regex_capture(regex, scratch, first, 1, &text) && bytes_equal(text, bytes_of("bob")));
    assert_int_equal(search_test(search, scratch, &stop, second), REGEX_FOUND);
    assert_false(regex_capture(regex, scratch, second, 0, &text));
    assert_true(regex_capture(regex, scratch, second, 1, &text) && bytes_equal(text, bytes_of("root")));
    assert_int_equal(search_test(search, scratch, &stop, (struct bytes){0}), REGEX_NOT_FOUND);
    regex_scratch_pause(scratch);
    regex_scratch_free(scratch);
    search_free(search);
}

static void a_search_skips_to_the_first_line_that_may_match(void **state)
{
    (void)state;
    const char *const patterns[] = {"refused", "(?i)REFUSED", "timeout|refused\\b"};
    for (size_t i = 0; i < LENGTH_OF(patterns); i++) {
        struct search *search = search_for(patterns[i]);
        assert_true(search_has_prefilter(search));
        for (int blanks = 0; blanks < 1600; blanks++) {
            struct buffer block = {0};
            buffer_printf(&block, "%*s\nrefused\nnothing\n", blanks, "");
            assert_int_equal(search_skip(search, buffer_bytes(&block), 0), blanks + 1);
            assert_int_equal(search_skip(search, buffer_bytes(&block), (size_t)blanks + 9), SEARCH_NONE);
            buffer_fini(&block);
        }
        search_free(search);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_come_in_order_with_their_patterns),
        cmocka_unit_test(no_hit_is_lost_when_many_patterns_match_every_line),
        cmocka_unit_test(named_groups_give_their_text),
        cmocka_unit_test(a_search_skips_to_the_first_line_that_may_match),
    };
    return kernels_select(&kernels, KERNEL_AUTO) ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
