/* When a warning or a missing field makes a row, or a whole run, incomplete. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "server/result/doubts.h"
#include "tests/unit/aggregate_trial.h"

#define SPAN_BYTES UINT64_C(100)
#define SPAN_LINES 10

static const struct schema schema = {.measure_count = 1};
static const struct query usual, strict = {.is_strict = true}, lenient = {.is_lenient = true};
static const struct row_reading json = {.has_events = true}, text = {.has_events = true, .free_text = "text"},
                                container = {.has_events = true, .free_text = "container"};

static struct aggregate *new_row(struct row_reading reading)
{
    struct aggregate *row = aggregate_new(&schema, NULL);
    assert_non_null(row);
    *aggregate_reading(row) = reading;
    return row;
}

/* The span with that `index`, of 10 events, has `count` odd values from its third line on. */
static struct aggregate *new_span(uint64_t index, enum warning_weight weight, uint64_t count,
                                  uint64_t suspects)
{
    struct aggregate *span = new_row((struct row_reading){.has_events = true, .events = SPAN_LINES});
    const struct warning_kind kind = {"value is odd", "values are odd", "see --layout", weight};
    warnings_raise_suspects(aggregate_warnings(span), &kind, count, suspects,
                            position_at(index * SPAN_BYTES + 25, 3));
    aggregate_add_extent(span, index * SPAN_BYTES, (index + 1) * SPAN_BYTES, SPAN_LINES);
    return span;
}

static struct aggregate *new_row_with(struct row_reading reading, const char *field, bool was_seen)
{
    struct aggregate *row = new_row(reading);
    field_checks_note(aggregate_field_checks(row), bytes_of(field), was_seen);
    return row;
}

/* Frees `other`. */
static struct aggregate *join(struct aggregate *aggregate, struct aggregate *other)
{
    assert_true(aggregate_absorb(aggregate, pass_through_encoding(other)));
    aggregate_free(other);
    return aggregate;
}

/* Judges a row that was read with `status`, adds it to `total`, and frees it. */
static struct outcome add_row(struct aggregate *total, struct aggregate *row, const struct query *query,
                              const char *path, enum status status)
{
    struct outcome outcome = {.status = status};
    doubts_judge_row(row, query, &outcome);
    assert_true(
        aggregate_absorb_row(total, pass_through_encoding(row), &(struct origin){.path = bytes_of(path)}));
    aggregate_free(row);
    return outcome;
}

/* `expected` has a newline after each. Frees `total`. */
static void assert_warnings(struct aggregate *total, const char *expected)
{
    struct string_list lines = {0};
    struct buffer all = {0};
    assert_true(warnings_describe(aggregate_warnings(total), &lines));
    for (size_t i = 0; i < lines.count; i++)
        buffer_printf(&all, "%s\n", string_list_text(&lines, i));
    assert_string_equal(buffer_text(&all), expected);
    buffer_fini(&all);
    string_list_fini(&lines);
    aggregate_free(total);
}

/* Frees `row`. */
static bool is_in_doubt(struct aggregate *row, const struct query *query)
{
    struct outcome outcome = {0};
    doubts_judge_row(row, query, &outcome);
    aggregate_free(row);
    assert_true(outcome.status == STATUS_OK || outcome.status == STATUS_UNPARSED);
    return outcome.status == STATUS_UNPARSED;
}

static struct aggregate *new_total(void)
{
    return new_row((struct row_reading){0});
}

static void the_weight_and_the_options_decide(void **state)
{
    (void)state;
    static const struct {
        enum warning_weight weight;
        bool usually, if_strict;
    } cases[] = {{WEIGHT_NOTE, false, false},
                 {WEIGHT_DATA, false, true},
                 {WEIGHT_DOUBT_IF_COMMON, false, true},
                 {WEIGHT_DOUBT, true, true}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_int_equal(is_in_doubt(new_span(0, cases[i].weight, 1, 1), &usual), cases[i].usually);
        assert_int_equal(is_in_doubt(new_span(0, cases[i].weight, 1, 1), &strict), cases[i].if_strict);
        assert_false(is_in_doubt(new_span(0, cases[i].weight, 9, 9), &lenient));
    }
}

static void the_first_doubt_is_the_detail_and_the_rest_are_warnings(void **state)
{
    (void)state;
    struct aggregate *total = new_total(),
                     *row = join(new_span(1, WEIGHT_DOUBT, 2, 2), new_span(0, WEIGHT_DOUBT, 0, 0));
    warnings_raise(aggregate_warnings(row), &(struct warning_kind){.one = "a torn line"}, 1,
                   (struct position){0});
    struct outcome outcome = add_row(total, row, &strict, "a", STATUS_OK);
    assert_string_equal(outcome.detail, "2 values are odd; the first is line 13; see --layout");
    assert_warnings(total, "a: a torn line\n");
}

static void another_problem_comes_before_a_doubt(void **state)
{
    (void)state;
    struct aggregate *total = new_total();
    assert_int_equal(add_row(total, new_span(0, WEIGHT_DOUBT, 1, 1), &usual, "a", STATUS_TRUNCATED).status,
                     STATUS_TRUNCATED);
    assert_warnings(total, "a: 1 value is odd; the first is line 3; see --layout\n");
}

static void suspects_weigh_if_they_are_three_and_over_a_tenth(void **state)
{
    (void)state;
    static const struct {
        uint64_t events, suspects;
        bool is_doubt;
    } cases[] = {{2, 2, false},  {3, 3, true},       {29, 3, true},
                 {30, 3, false}, {1000, 100, false}, {1000, 101, true}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct aggregate *row = new_span(0, WEIGHT_DOUBT_IF_COMMON, cases[i].events, cases[i].suspects);
        aggregate_reading(row)->events = cases[i].events;
        assert_int_equal(is_in_doubt(pass_through_encoding(row), &usual), cases[i].is_doubt);
    }
}

static void the_quorum_is_of_the_whole_row(void **state)
{
    (void)state;
    struct aggregate *spread = new_span(0, WEIGHT_DOUBT_IF_COMMON, 2, 2);
    assert_true(is_in_doubt(join(spread, new_span(1, WEIGHT_DOUBT_IF_COMMON, 2, 2)), &usual));
    struct aggregate *thinned = new_span(0, WEIGHT_DOUBT_IF_COMMON, 4, 4);
    for (uint64_t index = 1; index < 4; index++)
        thinned = join(new_span(index, WEIGHT_DOUBT_IF_COMMON, 0, 0), thinned);
    assert_false(is_in_doubt(thinned, &usual));
}

static void a_part_has_only_the_doubts_that_no_other_part_can_lift(void **state)
{
    (void)state;
    struct aggregate *part =
        join(new_span(1, WEIGHT_DOUBT_IF_COMMON, 10, 10), new_row_with(json, "_level", false));
    struct outcome outcome = {0};
    doubts_judge_part(part, &usual, &outcome);
    assert_int_equal(outcome.status, STATUS_OK);
    doubts_judge_part(part, &strict, &outcome);
    assert_int_equal(outcome.status, STATUS_UNPARSED);
    assert_string_equal(outcome.detail, "10 values are odd; the first is at byte 125; see --layout");
    assert_true(is_in_doubt(part, &usual));
}

static void one_wording_with_two_weights_is_one_warning(void **state)
{
    (void)state;
    struct aggregate *total = new_total();
    (void)add_row(total, join(new_span(0, WEIGHT_DATA, 1, 1), new_span(1, WEIGHT_NOTE, 1, 1)), &usual, "a",
                  STATUS_OK);
    assert_warnings(total, "a: 2 values are odd; the first is line 3; see --layout\n");
}

static void a_doubt_is_not_crowded_out_by_warnings(void **state)
{
    (void)state;
    struct aggregate *row = new_span(0, WEIGHT_DOUBT, 1, 1);
    for (int i = 0; i < 2 * WARNINGS_MAX; i++)
        warnings_raise_text(aggregate_warnings(row), "%d", i);
    assert_true(is_in_doubt(pass_through_encoding(row), &usual));
}

static void missing_levels_are_a_doubt_unless_the_layout_has_none(void **state)
{
    (void)state;
    const struct row_reading access = {.has_events = true, .has_no_levels = true};
    assert_true(is_in_doubt(new_row_with(json, "_level", false), &usual));
    assert_true(is_in_doubt(new_row_with(text, "_level", false), &usual));
    assert_false(is_in_doubt(new_row_with(text, "_level", false), &lenient));
    assert_false(is_in_doubt(pass_through_encoding(new_row_with(access, "_level", false)), &usual));
    assert_false(
        is_in_doubt(join(new_row_with(text, "_level", false), new_row_with(text, "_level", true)), &usual));
}

static void a_file_that_names_its_fields_simply_lacks_one(void **state)
{
    (void)state;
    struct aggregate *total = new_total();
    struct late_doubts doubts = {0};
    (void)add_row(total, new_row_with(json, "status", true), &usual, "a", STATUS_OK);
    assert_int_equal(add_row(total, new_row_with(json, "status", false), &usual, "b", STATUS_OK).status,
                     STATUS_OK);
    (void)add_row(total, new_row_with(json, "stauts", false), &usual, "c", STATUS_OK);
    doubts_judge_run(total, &doubts);
    assert_int_equal(doubts.count, 0);
    assert_warnings(total, "b: no event there has the field 'status'\n");
    assert_true(is_in_doubt(new_row_with(json, "status", false), &strict));
}

/* Two files of free text lack `status`, which a file of JSON has. */
static struct aggregate *new_doubtful_total(void)
{
    struct aggregate *total = new_total(), *other = new_total();
    (void)add_row(total, new_row_with(json, "status", true), &usual, "a", STATUS_OK);
    (void)add_row(total, new_row_with(text, "status", false), &usual, "c", STATUS_OK);
    (void)add_row(other, new_row_with(text, "status", false), &usual, "b", STATUS_OK);
    return join(total, other);
}

#define LACK                                                                                                 \
    "it is free text (layout text), in which the field 'status' was not found; find it with a regex's "      \
    "named "                                                                                                 \
    "group, describe the log (--layouts), or give --lenient"

static void assert_late_doubt(struct aggregate *total, const char *path, const char *detail)
{
    struct late_doubts doubts = {0};
    doubts_judge_run(total, &doubts);
    assert_int_equal(doubts.count, path != NULL);
    if (path) {
        assert_true(bytes_equal(doubts.items[0].origin.path, bytes_of(path)));
        assert_string_equal(doubts.items[0].outcome.detail, detail);
    }
    assert_true(field_checks_all_seen(aggregate_field_checks(total)));
    late_doubts_fini(&doubts);
}

static void free_text_without_a_field_is_one_late_doubt(void **state)
{
    (void)state;
    struct aggregate *total = new_doubtful_total();
    (void)add_row(total, new_row_with(container, "status", true), &usual, "d", STATUS_OK);
    assert_late_doubt(total, "b", "like 1 other file, " LACK);
    assert_warnings(total, "");
}

static void a_late_doubt_can_stay_a_warning(void **state)
{
    (void)state;
    struct aggregate *total = new_doubtful_total();
    doubts_judge_run(total, NULL);
    assert_true(field_checks_all_seen(aggregate_field_checks(total)));
    assert_warnings(total, "b and 1 other file: " LACK "\n");
}

static void any_file_of_the_layout_lifts_it_even_a_damaged_one(void **state)
{
    (void)state;
    for (enum status status = STATUS_OK; status <= STATUS_TRUNCATED; status += STATUS_TRUNCATED) {
        struct aggregate *total = new_doubtful_total();
        (void)add_row(total, new_row_with(text, "status", true), &usual, "d", status);
        assert_late_doubt(total, NULL, NULL);
        assert_warnings(total, "");
    }
}

static void a_damaged_file_or_a_column_raises_none(void **state)
{
    (void)state;
    struct aggregate *total = new_total();
    (void)add_row(total, join(new_row_with(json, "status", true), new_row_with(json, "9", true)), &usual, "a",
                  STATUS_OK);
    (void)add_row(total, new_row_with(text, "status", false), &usual, "b", STATUS_TRUNCATED);
    (void)add_row(total, new_row_with(text, "9", false), &usual, "c", STATUS_OK);
    assert_late_doubt(total, NULL, NULL);
    assert_warnings(total, "c: no event there has the field '9'\n");
}

static void a_late_doubt_outlasts_its_warning(void **state)
{
    (void)state;
    struct aggregate *total = new_doubtful_total();
    for (int i = 0; i < WARNINGS_MAX; i++)
        warnings_add_general(aggregate_warnings(total), "%d", i);
    assert_late_doubt(total, "--layout=text", LACK);
    aggregate_free(total);
}

static void an_encoding_with_weights_is_refused_if_cut(void **state)
{
    (void)state;
    struct aggregate *row = join(new_span(0, WEIGHT_DOUBT_IF_COMMON, 5, 4), new_row(container));
    struct buffer encoded = {0};
    aggregate_encode(row, &encoded);
    for (size_t size = 1; size <= encoded.size; size++) {
        aggregate_clear(row);
        assert_int_equal(aggregate_decode(row, (struct bytes){encoded.data, size}), size == encoded.size);
    }
    assert_string_equal(aggregate_reading(row)->free_text, "container");
    assert_int_equal(aggregate_reading(row)->events, SPAN_LINES);
    assert_int_equal(aggregate_warnings(row)->items[0].suspect_count, 4);
    buffer_fini(&encoded);
    aggregate_free(row);
}

/* Release 0.1.0 encoded it: 10 lines of which the third is not JSON, a general warning, and no `status`. */
static const char released_state[] = "\3\1\0\12\0\2\12general\0\0\0\1\0\1\0\0\0\0\45line is not JSON\0lines "
                                     "are not JSON\0\0\1\0\0\0\1\31\3\0\1\6status\0\0\1\0d\12";

static void a_state_without_weights_has_warnings_about_the_data(void **state)
{
    (void)state;
    for (int is_strict = 0; is_strict <= 1; is_strict++) {
        struct aggregate *total = new_total(), *row = new_total();
        assert_true(aggregate_decode(
            row, (struct bytes){(const uint8_t *)released_state, sizeof released_state - 1}));
        assert_int_equal(aggregate_count(row, 0), 10);
        assert_false(field_checks_all_seen(aggregate_field_checks(row)));
        struct outcome outcome = add_row(total, row, is_strict ? &strict : &usual, "a", STATUS_OK);
        assert_string_equal(outcome.detail, is_strict ? "1 line is not JSON; the first is line 3" : "");
        assert_warnings(total,
                        is_strict ? "general\n" : "general\na: 1 line is not JSON; the first is line 3\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_weight_and_the_options_decide),
        cmocka_unit_test(the_first_doubt_is_the_detail_and_the_rest_are_warnings),
        cmocka_unit_test(another_problem_comes_before_a_doubt),
        cmocka_unit_test(suspects_weigh_if_they_are_three_and_over_a_tenth),
        cmocka_unit_test(the_quorum_is_of_the_whole_row),
        cmocka_unit_test(a_part_has_only_the_doubts_that_no_other_part_can_lift),
        cmocka_unit_test(one_wording_with_two_weights_is_one_warning),
        cmocka_unit_test(a_doubt_is_not_crowded_out_by_warnings),
        cmocka_unit_test(missing_levels_are_a_doubt_unless_the_layout_has_none),
        cmocka_unit_test(a_file_that_names_its_fields_simply_lacks_one),
        cmocka_unit_test(free_text_without_a_field_is_one_late_doubt),
        cmocka_unit_test(a_late_doubt_can_stay_a_warning),
        cmocka_unit_test(any_file_of_the_layout_lifts_it_even_a_damaged_one),
        cmocka_unit_test(a_damaged_file_or_a_column_raises_none),
        cmocka_unit_test(a_late_doubt_outlasts_its_warning),
        cmocka_unit_test(an_encoding_with_weights_is_refused_if_cut),
        cmocka_unit_test(a_state_without_weights_has_warnings_about_the_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
