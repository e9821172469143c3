/* The request parser. Every input is also fed in pieces of every size, which must change nothing. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/base/text.h"
#include "proto/resp/resp_request.h"

#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

static const struct resp_limits roomy = {.bytes = 64 * MIB, .words = 1000000};

/* Notes an event as "[WORD|WORD]", with an i before it if inline, or by its name. False if it is the last. */
static bool note(struct buffer *out, enum resp_event event, const struct resp_request *request)
{
    static const char *const names[] = {
        [RESP_PARTIAL] = "",        [RESP_READY] = "",          [RESP_REFUSED] = "refused",
        [RESP_BROKEN] = "broken",   [RESP_TOO_LARGE] = "large", [RESP_TOO_MANY_WORDS] = "many",
        [RESP_NO_MEMORY] = "memory"};
    buffer_add_text(out, names[event]);
    for (size_t i = 0; event == RESP_READY && i < request->word_count; i++) {
        buffer_add_text(out, i ? "|" : request->is_inline ? "i[" : "[");
        text_add_escaped(out, request->words[i]);
    }
    buffer_add_text(out, event == RESP_READY ? "]" : "");
    return event <= RESP_REFUSED;
}

static void transcribe(struct buffer *out, struct bytes input, size_t piece_size,
                       const struct resp_limits *limits)
{
    struct resp_request request = {0};
    struct error error;
    bool goes_on = true;
    while (goes_on && input.size) {
        struct bytes piece = bytes_first(input, piece_size);
        input = bytes_after(input, piece.size);
        while (goes_on && piece.size)
            goes_on = note(out, resp_request_feed(&request, &piece, limits, &error), &request);
    }
    if (goes_on && note(out, resp_request_end(&request, limits, &error), &request) &&
        resp_request_is_begun(&request))
        buffer_add_text(out, "cut");
    resp_request_fini(&request);
}

static void check_within(struct resp_limits limits, struct bytes input, const char *expected)
{
    for (size_t piece_size = 1; piece_size <= input.size; piece_size++) {
        struct buffer out = {0};
        transcribe(&out, input, piece_size, &limits);
        assert_string_equal(buffer_text(&out), expected);
        buffer_fini(&out);
    }
}

#define CHECK(input, expected) check_within(roomy, LITERAL(input), expected)

static void test_arrays_carry_any_bytes(void **state)
{
    (void)state;
    CHECK("*1\r\n$4\r\nPING\r\n", "[PING]");
    CHECK("*3\r\n$0\r\n\r\n$5\r\na\0\r\n\"\r\n$0\r\n\r\n", "[|a\\x00\\r\\n\"|]");
    CHECK("*1\r\n$0\r\n\r\n", "[]");
    CHECK("*1\r\n$1\r\na\r\nb c\r\n*0\r\n\r\n*1\r\n$1\r\nd\r\n", "[a]i[b|c][d]");
}

static void test_inline_requests_may_be_saved_in_any_way(void **state)
{
    (void)state;
    CHECK("a b\nc\r\n", "i[a|b]i[c]");
    CHECK("\n \t\r\n  a \t b  \r\n\n", "i[a|b]");
    CHECK("\xef\xbb\xbfPING\r\n", "i[PING]");
    CHECK("a\nlast word", "i[a]i[last|word]");
    CHECK("a\n  ", "i[a]");
}

static void test_quotes_join_and_escape(void **state)
{
    (void)state;
    CHECK("e \"a b\" 'c d' \"\" ''\n", "i[e|a b|c d||]");
    CHECK("e --regexp='a b' x\"y z\"\n", "i[e|--regexp=a b|xy z]");
    CHECK("e \"\\x41\\x00\\xfF\\n\\r\\t\\a\\\"\\\\\"\n", "i[e|A\\x00\\xff\\n\\r\\t\\x07\"\\]");
    CHECK("e 'it\\'s \\x41 \"q\"'\n", "i[e|it's \\x41 \"q\"]");
}

static void test_a_pattern_keeps_its_backslashes(void **state)
{
    (void)state;
    CHECK("\\d+ '\\bid\\.' \"\\bid=\\d+\\x4\\xzz\"\n", "i[\\d+|\\bid\\.|\\bid=\\d+\\x4\\xzz]");
}

static void test_bad_quotes_refuse_one_line(void **state)
{
    (void)state;
    CHECK("e \"open\nnext\n", "refusedi[next]");
    CHECK("e 'a'b\nnext\n", "refusedi[next]");
    CHECK("e \"a\\\"\n", "refused");
    CHECK("e \"a\\", "refused");
}

static void test_broken_framing_is_named(void **state)
{
    (void)state;
    CHECK("*x\r\n", "broken");
    CHECK("*\r\n", "broken");
    CHECK("*-1\r\n", "broken");
    CHECK("*1\n", "broken");
    CHECK("*1\r\n:", "broken");
    CHECK("*1\r\n$-1\r\n", "broken");
    CHECK("*1\r\n$1\r\nab", "broken");
    CHECK("*1\r\n$1\r\na\rb", "broken");
    CHECK("*00000000000000000000000000001\r\n", "broken");
    CHECK("*2\r\n$1\r\na\r\n", "cut");
}

static void test_limits_hold_to_the_byte_and_the_word(void **state)
{
    (void)state;
    struct bytes array = LITERAL("*2\r\n$1\r\na\r\n$2\r\nbc\r\n"), line = LITERAL("a bc\r\n");
    check_within((struct resp_limits){array.size, 2}, array, "[a|bc]");
    check_within((struct resp_limits){array.size - 1, 2}, array, "large");
    check_within((struct resp_limits){array.size, 1}, array, "many");
    check_within((struct resp_limits){line.size, 2}, line, "i[a|bc]");
    check_within((struct resp_limits){line.size - 1, 2}, line, "large");
    check_within((struct resp_limits){line.size, 1}, line, "many");
    check_within((struct resp_limits){2, 1}, LITERAL("a\nb\nc\n"), "i[a]i[b]i[c]");
}

static void test_an_announced_size_is_refused_at_once_and_never_wraps(void **state)
{
    (void)state;
    CHECK("*1000001\r\n", "many");
    CHECK("*18446744073709551617\r\n", "many");
    CHECK("*1\r\n$67108864\r\n", "large");
    CHECK("*1\r\n$18446744073709551615\r\n", "large");
}

static void test_an_announced_size_takes_no_memory(void **state)
{
    (void)state;
    struct resp_request request = {0};
    struct error error;
    struct bytes input = LITERAL("*1000000\r\n$60000000\r\nabc");
    assert_int_equal(resp_request_feed(&request, &input, &roomy, &error), RESP_PARTIAL);
    assert_in_range(resp_request_memory_bytes(&request), 3, KIB);
    resp_request_fini(&request);
}

/* Starting again at each byte would take hours. */
static void test_long_requests_may_come_a_byte_at_a_time(void **state)
{
    (void)state;
    enum {
        WORDS = 100000
    };
    struct buffer input = {0}, out = {0};
    buffer_printf(&input, "*%d\r\n", WORDS);
    for (int i = 0; i < WORDS; i++)
        buffer_add_text(&input, "$1\r\na\r\n");
    for (int i = 0; i < WORDS; i++)
        buffer_add_text(&input, "'b' ");
    transcribe(&out, buffer_bytes(&input), 1, &roomy);
    assert_int_equal(out.size, (2 * WORDS + 1) + (2 * WORDS + 2));
    buffer_fini(&input);
    buffer_fini(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arrays_carry_any_bytes),
        cmocka_unit_test(test_inline_requests_may_be_saved_in_any_way),
        cmocka_unit_test(test_quotes_join_and_escape),
        cmocka_unit_test(test_a_pattern_keeps_its_backslashes),
        cmocka_unit_test(test_bad_quotes_refuse_one_line),
        cmocka_unit_test(test_broken_framing_is_named),
        cmocka_unit_test(test_limits_hold_to_the_byte_and_the_word),
        cmocka_unit_test(test_an_announced_size_is_refused_at_once_and_never_wraps),
        cmocka_unit_test(test_an_announced_size_takes_no_memory),
        cmocka_unit_test(test_long_requests_may_come_a_byte_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
