/* Option tables: the forms of an option, the stores, and the help. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "proto/query/options.h"

struct settings {
    bool all, brief;
    uint64_t number, size, time_ms;
    enum {
        RED,
        GREEN,
        BLUE
    } colour;
    struct string_list list;
    char *text;
    struct string_list operands;
    struct error error;
};

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option_spec specs[] = {
    {"all", 'a', NULL, "take all", option_flag, FIELD(all), 0, 0},
    {"brief", 'b', NULL, "be brief", option_flag, FIELD(brief), 0, 0},
    {"number", 'n', "N", "a number", option_number, FIELD(number), 1, 255},
    {"size", 0, "SIZE", "a size", option_size, FIELD(size), 1, 2048 * GIB},
    {"time", 0, "SECONDS", "a time", option_seconds, FIELD(time_ms), 1, 60000},
    {"colour", 0, "red|green|blue", "a colour", option_choice, FIELD(colour), 0, 0},
    {"list", 0, "WORD", "a word to add to the list, which takes two of them at most", option_list,
     FIELD(list), 0, 2},
    {"text", 't', "TEXT", "a text", option_text, FIELD(text), 0, 0},
    {0},
};

static void clear(struct settings *settings)
{
    string_list_fini(&settings->list);
    string_list_fini(&settings->operands);
    free(settings->text);
    *settings = (struct settings){0};
}

/* The words of `line` are split at spaces, and ~ stands for a NUL. Each is alone in its block of memory, with
 * nothing after it, so that a sanitizer sees a read past its end. */
static bool parse(struct settings *settings, const char *line)
{
    struct bytes words[16];
    size_t count = 0;
    while (*line) {
        size_t size = strcspn(line, " ");
        uint8_t *word = size ? malloc(size) : NULL;
        for (size_t i = 0; i < size; i++)
            word[i] = line[i] == '~' ? 0 : (uint8_t)line[i];
        words[count++] = (struct bytes){word, size};
        line += size + (line[size] == ' ');
    }
    clear(settings);
    const struct option_group group = {NULL, specs, settings};
    bool parsed = options_parse(&group, 1, words, count, &settings->operands, &settings->error);
    while (count)
        free((void *)words[--count].data);
    return parsed;
}

static void a_value_can_be_given_in_four_ways(void **state)
{
    const char *const lines[] = {"--number 7", "--number=7", "-n 7", "-n7", "-abn7", "-an 7", "-n 1 -n 0x07"};
    struct settings *settings = *state;
    for (size_t i = 0; i < LENGTH_OF(lines); i++) {
        assert_true(parse(settings, lines[i]));
        assert_int_equal(settings->number, 7);
        assert_int_equal(settings->operands.count, 0);
    }
}

static void operands_mix_with_options_until_two_dashes(void **state)
{
    struct settings *settings = *state;
    assert_true(parse(settings, "x -a - -t -- -- -b --"));
    assert_true(settings->all);
    assert_false(settings->brief);
    assert_string_equal(settings->text, "--");
    const char *const expected[] = {"x", "-", "-b", "--"};
    assert_int_equal(settings->operands.count, LENGTH_OF(expected));
    for (size_t i = 0; i < LENGTH_OF(expected); i++)
        assert_string_equal(string_list_text(&settings->operands, i), expected[i]);
}

static void a_value_may_be_empty_or_hold_an_equals_sign(void **state)
{
    struct settings *settings = *state;
    assert_true(parse(settings, "--text= --list=a=b --list  -a"));
    assert_string_equal(settings->text, "");
    assert_string_equal(string_list_text(&settings->list, 0), "a=b");
    assert_string_equal(string_list_text(&settings->list, 1), "");
    assert_true(settings->all);
}

static void sizes_times_and_choices_are_read(void **state)
{
    static const struct {
        const char *line;
        uint64_t size, time_ms;
        unsigned colour;
    } cases[] = {
        {"--size 4096 --time 30 --colour red", 4096, 30000, RED},
        {"--size 64k --time 0.5 --colour green", 64 * KIB, 500, GREEN},
        {"--size 64MiB --time .25 --colour blue", 64 * MIB, 250, BLUE},
        {"--size 2T --time 0.0001", 2048 * GIB, 1, RED},
        {"--size 010B --time 1.001000", 10, 1001, RED},
    };
    struct settings *settings = *state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_true(parse(settings, cases[i].line));
        assert_int_equal(settings->size, cases[i].size);
        assert_int_equal(settings->time_ms, cases[i].time_ms);
        assert_int_equal(settings->colour, cases[i].colour);
    }
}

static void an_error_names_the_option_and_the_cause(void **state)
{
    static const char *const cases[][2] = {
        {"--al", "unknown option --al; did you mean --all?"},
        {"--tex", "unknown option --tex; did you mean --text?"},
        {"--si", "unknown option --si; did you mean --size?"},
        {"--all~", "unknown option --all\\x00; did you mean --all?"},
        {"--=x", "unknown option --"},
        {"-a~", "unknown option -\\x00"},
        {"-\033", "unknown option -\\x1b"},
        {"--all=", "--all takes no value"},
        {"-an", "-n needs a value (N)"},
        {"--number", "--number needs a value (N)"},
        {"-n 0", "-n: '0' is not a number from 1 to 255"},
        {"-n 256", "-n: '256' is not a number from 1 to 255"},
        {"-n -1", "-n: '-1' is not a number from 1 to 255"},
        {"-n 0x", "-n: '0x' is not a number from 1 to 255"},
        {"-n 7f", "-n: '7f' is not a number from 1 to 255"},
        {"-n 7~", "-n: '7\\x00' is not a number from 1 to 255"},
        {"-n 18446744073709551623", "-n: '18446744073709551623' is not a number from 1 to 255"},
        {"--size=", "--size: '' is not a size such as 4096, 64K, 64MiB or 2G"},
        {"--size 1MB", "--size: '1MB' is not a size such as 4096, 64K, 64MiB or 2G"},
        {"--size 1~", "--size: '1\\x00' is not a size such as 4096, 64K, 64MiB or 2G"},
        {"--size 2049G", "--size: 2049G is not between 1 B and 2 TiB"},
        {"--size 16777217T", "--size: 16777217T is not between 1 B and 2 TiB"},
        {"--time .", "--time: '.' is not a number of seconds such as 30 or 0.5"},
        {"--time 1,5", "--time: '1,5' is not a number of seconds such as 30 or 0.5"},
        {"--time 0", "--time: 0 is not between 0.001 and 60 seconds"},
        {"--time 60.001", "--time: 60.001 is not between 0.001 and 60 seconds"},
        {"--colour red|green", "--colour: 'red|green' is not one of red|green|blue"},
        {"--colour=", "--colour: '' is not one of red|green|blue"},
        {"--list a~b", "--list: 'a\\x00b' holds a NUL"},
        {"--text a~", "--text: 'a\\x00' holds a NUL"},
        {"--list a --list b --list c", "--list: given more than the limit of 2 times"},
    };
    struct settings *settings = *state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_false(parse(settings, cases[i][0]));
        assert_string_equal(settings->error.text, cases[i][1]);
    }
}

static void an_operand_is_refused_where_none_is_taken(void **state)
{
    struct settings *settings = *state;
    const struct option_group group = {NULL, specs, settings};
    char *argv[] = {"program", "-a", "stray"};
    assert_false(options_parse_argv(&group, 1, LENGTH_OF(argv), argv, NULL, &settings->error));
    assert_string_equal(settings->error.text, "unexpected argument 'stray'");
}

static void the_help_is_regular(void **state)
{
    const struct option_group group = {"Options", specs, *state};
    struct buffer help = {0};
    options_add_help(&help, &group, 1);
    assert_string_equal(buffer_text(&help),
                        "\nOptions:\n"
                        "  -a, --all                  take all\n"
                        "  -b, --brief                be brief\n"
                        "  -n, --number=N             a number\n"
                        "      --size=SIZE            a size\n"
                        "      --time=SECONDS         a time\n"
                        "      --colour=red|green|blue\n"
                        "                             a colour\n"
                        "      --list=WORD            a word to add to the list, which takes two of them\n"
                        "                             at most\n"
                        "  -t, --text=TEXT            a text\n");
    buffer_fini(&help);
}

static int set_up(void **state)
{
    *state = calloc(1, sizeof(struct settings));
    return *state ? 0 : -1;
}

static int tear_down(void **state)
{
    clear(*state);
    free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_can_be_given_in_four_ways),
        cmocka_unit_test(operands_mix_with_options_until_two_dashes),
        cmocka_unit_test(a_value_may_be_empty_or_hold_an_equals_sign),
        cmocka_unit_test(sizes_times_and_choices_are_read),
        cmocka_unit_test(an_error_names_the_option_and_the_cause),
        cmocka_unit_test(an_operand_is_refused_where_none_is_taken),
        cmocka_unit_test(the_help_is_regular),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
