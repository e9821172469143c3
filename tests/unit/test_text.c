/* Users' bytes stay text in a terminal, in JSON and in a parallelsheet. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/base/text.h"

#define MARK "\xef\xbf\xbd"

static void assert_writes(void (*add)(struct buffer *, struct bytes), const char *const cases[][2],
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct buffer out = {0};
        add(&out, bytes_of(cases[i][0]));
        assert_string_equal(buffer_text(&out), cases[i][1]);
        buffer_fini(&out);
    }
}

static void only_well_formed_utf8_passes(void **state)
{
    (void)state;
    const char *const good[] = {"", "\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf", "\xf4\x8f\xbf\xbf"};
    const char *const bad[] = {"\x80",         "\xc1\xbf",         "\xe0\x9f\xbf",
                               "\xed\xa0\x80", "\xf4\x90\x80\x80", "a\xe2\x82"};
    for (size_t i = 0; i < LENGTH_OF(good); i++)
        assert_true(text_is_utf8(bytes_of(good[i])));
    for (size_t i = 0; i < LENGTH_OF(bad); i++)
        assert_false(text_is_utf8(bytes_of(bad[i])));
}

static void a_terminal_gets_no_control_character(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"café 日本", "café 日本"}, {"a\nb\r\t", "a\\nb\\r\\t"}, {"\033[2J\177", "\\x1b[2J\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"}, {"\xff", "\\xff"},           {"\xe2\x80\x8f", "\\xe2\\x80\\x8f"},
    };
    assert_writes(text_add_escaped, cases, LENGTH_OF(cases));
}

static void a_json_string_is_valid_and_harmless(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "\"\""},
        {"é\"\\/", "\"é\\\"\\\\/\""},
        {"\n\033\xc2\x9b\xe2\x80\xa8", "\"\\n\\u001b\\u009b\\u2028\""},
        {"\xe2\x82z", "\"" MARK MARK "z\""},
    };
    assert_writes(text_add_json, cases, LENGTH_OF(cases));
}

static void a_csv_field_is_one_cell_and_never_a_formula(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a b=c", "a b=c"},     {"-", "-"},
        {"a,b", "\"a,b\""},     {"a;=b", "\"a;'=b\""},
        {"a;b;", "\"a;b;\""},   {"a\n \"@b", "\"a\n' \"\"@b\""},
        {"a\"b", "\"a\"\"b\""}, {"a\r\n\tb", "\"a\r\n\tb\""},
        {"=1+1", "\"'=1+1\""},  {"+1+1", "\"'+1+1\""},
        {"-x", "\"'-x\""},      {"@x", "\"'@x\""},
        {"\t=1", "\"'\t'=1\""}, {" =1", "\"' =1\""},
        {"\033", "\"\\x1b\""},  {"\xff", "\"" MARK "\""},
    };
    assert_writes(text_add_csv, cases, LENGTH_OF(cases));
}

static void a_byte_that_is_not_plain_is_found_at_any_place(void **state)
{
    (void)state;
    const struct {
        void (*add)(struct buffer *, struct bytes);
        const char *refused;
        size_t plain_growth;
    } forms[] = {{text_add_json, "\"\\\x1f\x7f\x80", 2},
                 {text_add_csv, "\",;\x1f\x7f\x80", 0},
                 {text_add_escaped, "\x1f\x7f\x80", 0}};
    struct buffer out = {0};
    for (size_t form = 0; form < LENGTH_OF(forms); form++) {
        for (const char *byte = forms[form].refused; *byte; byte++) {
            for (size_t round = 0; round < 40 * 40; round++) {
                uint8_t text[40];
                size_t size = round / 40, at = round % 40;
                memset(text, 'a', sizeof text);
                text[at] = (uint8_t)*byte;
                buffer_truncate(&out, 0);
                forms[form].add(&out, (struct bytes){text, size});
                assert_int_equal(out.size > size + forms[form].plain_growth, at < size);
                assert_int_equal(text_is_utf8((struct bytes){text, size}), at >= size || text[at] < 0x80);
            }
        }
    }
    buffer_fini(&out);
}

static void short_bytes_are_copied_and_compared_at_every_place(void **state)
{
    (void)state;
    const struct bytes all = bytes_of("abcdefghijklmnopqrstuvwxyz0123456789");
    for (size_t size = 0; size < all.size; size++) {
        uint8_t copy[40] = {0};
        short_copy(copy, bytes_first(all, size));
        assert_memory_equal(copy, all.data, size);
        assert_int_equal(copy[size], 0);
        assert_false(short_bytes_equal((struct bytes){copy, size}, all));
        for (size_t at = 0; at <= size; at++) {
            copy[at] ^= 1;
            assert_int_equal(short_bytes_equal((struct bytes){copy, size}, bytes_first(all, size)),
                             at == size);
            copy[at] ^= 1;
        }
    }
}

static void a_signed_number_is_no_formula(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"-1", "-1"},
        {"+3", "+3"},
        {"-0.5", "-0.5"},
        {"-.5", "-.5"},
        {"-1e3", "-1e3"},
        {"-1.5E-3", "-1.5E-3"},
        {"-1+cmd", "\"'-1+cmd\""},
        {"-1-1", "\"'-1-1\""},
        {"--1", "\"'--1\""},
        {"-e3", "\"'-e3\""},
        {"-1e", "\"'-1e\""},
        {"-.", "\"'-.\""},
        {"+", "\"'+\""},
        {"=1", "\"'=1\""},
        {" -1", "\"' -1\""},
        {"-1\n", "\"'-1\n\""},
        {"-1;=x", "\"'-1;'=x\""},
    };
    assert_writes(text_add_csv, cases, LENGTH_OF(cases));
}

static void an_excerpt_is_cut_between_characters(void **state)
{
    (void)state;
    struct buffer text = {0};
    for (size_t i = 0; i < 100; i++)
        buffer_add_text(&text, "日");
    struct excerpt excerpt = excerpt_of(buffer_bytes(&text));
    assert_true(text_is_utf8(bytes_of(excerpt.text)));
    assert_string_equal(excerpt.text + strlen(excerpt.text) - strlen("日..."), "日...");
    buffer_fini(&text);
}

static void a_buffer_stops_at_its_limit_for_good(void **state)
{
    (void)state;
    struct buffer buffer = {.limit = 4};
    buffer_add_text(&buffer, "abcd");
    assert_false(buffer.failed);
    buffer_add_byte(&buffer, 'e');
    buffer_truncate(&buffer, 1);
    buffer_add_byte(&buffer, 'f');
    assert_true(buffer.failed && buffer.over_limit);
    assert_string_equal(buffer_text(&buffer), "a");
    buffer_fini(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_well_formed_utf8_passes),
        cmocka_unit_test(a_terminal_gets_no_control_character),
        cmocka_unit_test(a_json_string_is_valid_and_harmless),
        cmocka_unit_test(a_csv_field_is_one_cell_and_never_a_formula),
        cmocka_unit_test(a_byte_that_is_not_plain_is_found_at_any_place),
        cmocka_unit_test(short_bytes_are_copied_and_compared_at_every_place),
        cmocka_unit_test(a_signed_number_is_no_formula),
        cmocka_unit_test(an_excerpt_is_cut_between_characters),
        cmocka_unit_test(a_buffer_stops_at_its_limit_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
