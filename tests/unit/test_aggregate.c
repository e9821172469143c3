/* Aggregates, and the warnings, examples and field checks in them: no order of merging changes them, and
 * neither does encoding. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "server/result/aggregate.h"
#include "server/result/sinks/sink.h"
#include "tests/unit/aggregate_trial.h"
#include "tests/unit/cutting.h"

#define MEASURE_COUNT 100000
#define SPAN_COUNT 6
#define SPAN_BYTES UINT64_C(100)
#define SPAN_LINES 10

static const struct schema schema = {
    .measure_count = MEASURE_COUNT, .sinks = 1 << SINK_examples, .examples = {.limit = 2, .cuts_text = true}};
static const struct warning_kind not_json = {"line is not JSON", "lines are not JSON", "see --layout",
                                             WEIGHT_DATA};

static struct aggregate *new_aggregate(void)
{
    struct aggregate *aggregate = aggregate_new(&schema, NULL);
    assert_non_null(aggregate);
    return aggregate;
}

/* Each span from the fourth on has a bad third line. */
static struct aggregate *count_span(size_t index)
{
    struct aggregate *span = new_aggregate();
    uint64_t start = index * SPAN_BYTES;
    aggregate_add_count(span, 0, SPAN_LINES);
    aggregate_add_count(span, MEASURE_COUNT - 1 - index, index);
    if (index >= 3) {
        struct position bad = position_at(start + 25, 3);
        warnings_raise(aggregate_warnings(span), &not_json, 1, bad);
        examples_add(aggregate_examples(span), &(struct example){.position = bad, .text = bytes_of("bad")},
                     TIME_NONE);
    }
    aggregate_add_extent(span, start, start + SPAN_BYTES, SPAN_LINES);
    return span;
}

static void add_row(struct aggregate *total, struct aggregate *row, uint64_t order, const char *path)
{
    assert_true(aggregate_absorb_row(total, row, &(struct origin){.order = order, .path = bytes_of(path)}));
    aggregate_free(row);
}

static void assert_warnings(const struct warnings *warnings, size_t count, const char *first,
                            const char *last)
{
    struct string_list lines = {0};
    assert_true(warnings_describe(warnings, &lines));
    assert_int_equal(lines.count, count);
    assert_string_equal(string_list_text(&lines, 0), first);
    assert_string_equal(string_list_text(&lines, count - 1), last ? last : first);
    string_list_fini(&lines);
}

static struct aggregate *join_spans_at_random(uint64_t seed)
{
    struct aggregate *spans[SPAN_COUNT];
    for (size_t i = 0; i < SPAN_COUNT; i++)
        spans[i] = count_span(i);
    for (size_t count = SPAN_COUNT; count > 1;) {
        size_t taken = cutting_random(&seed) % count;
        struct aggregate *other = pass_through_encoding(spans[taken]);
        spans[taken] = spans[--count];
        assert_true(aggregate_absorb(spans[cutting_random(&seed) % count], other));
        aggregate_free(other);
    }
    return spans[0];
}

static void spans_join_in_any_order_and_keep_their_line_numbers(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct aggregate *total = new_aggregate();
        add_row(total, join_spans_at_random(seed), 0, "a.log");
        assert_int_equal(aggregate_count(total, 0), SPAN_COUNT * SPAN_LINES);
        assert_int_equal(aggregate_count(total, MEASURE_COUNT - 5), 4);
        assert_int_equal(aggregate_count(total, 1), 0);
        assert_warnings(aggregate_warnings(total), 1,
                        "a.log: 3 lines are not JSON; the first is line 33; see --layout", NULL);
        struct examples *examples = aggregate_examples(total);
        examples_sort(examples);
        assert_int_equal(examples->count, 2);
        assert_int_equal(examples->items[0].position.line, 33);
        assert_int_equal(examples->items[1].position.line, 43);
        aggregate_free(total);
    }
}

static void a_line_has_no_number_if_the_start_was_skipped(void **state)
{
    (void)state;
    struct aggregate *total = new_aggregate();
    add_row(total, count_span(4), 0, "a.log");
    assert_warnings(aggregate_warnings(total), 1,
                    "a.log: 1 line is not JSON; the first is at byte 425; see --layout", NULL);
    aggregate_free(total);
}

static void the_rows_of_several_totals_fold_into_one_warning(void **state)
{
    (void)state;
    struct aggregate *later = new_aggregate(), *earlier = new_aggregate();
    add_row(later, join_spans_at_random(1), 1, "b.log");
    add_row(later, join_spans_at_random(2), 2, "a.log");
    add_row(earlier, join_spans_at_random(3), 0, "z\x1b");
    assert_true(aggregate_absorb(later, pass_through_encoding(earlier)));
    assert_warnings(
        aggregate_warnings(later), 1,
        "z\\x1b and 2 other files: 9 lines are not JSON; the first is line 33 of z\\x1b; see --layout", NULL);
    assert_true(bytes_equal(aggregate_examples(later)->items[1].origin.path, bytes_of("z\x1b")));
    aggregate_free(later);
    aggregate_free(earlier);
}

static void the_same_warnings_stay_within_the_limit_in_any_order(void **state)
{
    (void)state;
    for (int step = 1; step < 100; step += 98) {
        struct warnings warnings = {0};
        for (int i = 0; i < 200; i++)
            warnings_add_general(&warnings, "number %02d", (i * step + 50) % 100);
        assert_warnings(&warnings, WARNINGS_MAX + 1, "number 00",
                        "there were more warnings, which are not shown");
        warnings_fini(&warnings);
    }
}

static void a_field_is_unknown_only_if_no_part_has_it(void **state)
{
    (void)state;
    static const char *const names[2][3] = {{"bytes", "agent", "http.stauts"}, {"status", "path", "start"}};
    struct aggregate *parts[2];
    for (size_t i = 0; i < 2; i++) {
        struct field_checks *checks = aggregate_field_checks(parts[i] = new_aggregate());
        field_checks_note(checks, bytes_of("stauts"), false);
        field_checks_note(checks, bytes_of("path"), i == 1);
        for (size_t name = 0; name < 3; name++)
            field_checks_offer(checks, bytes_of(names[i][name]));
    }
    assert_true(aggregate_absorb(parts[0], pass_through_encoding(parts[1])));
    struct string_list fields = {0}, messages = {0};
    assert_true(
        field_checks_describe(aggregate_field_checks(parts[0]), &(struct query){0}, &fields, &messages));
    assert_int_equal(fields.count, 1);
    assert_string_equal(string_list_text(&messages, 0),
                        "no event has the field 'stauts'; the nearest are "
                        "'http.stauts', 'status' and 'start'; --fields lists them all");
    string_list_fini(&fields);
    string_list_fini(&messages);
    aggregate_free(parts[0]);
    aggregate_free(parts[1]);
}

static void an_encoding_follows_what_was_counted_and_is_refused_if_cut(void **state)
{
    (void)state;
    struct aggregate *aggregate = count_span(4);
    struct buffer encoded = {0};
    aggregate_encode(aggregate, &encoded);
    assert_in_range(encoded.size, 1, 128);
    for (size_t size = 1; size <= encoded.size + 1; size++) {
        aggregate_clear(aggregate);
        assert_int_equal(aggregate_decode(aggregate, (struct bytes){encoded.data, size}),
                         size == encoded.size);
    }
    buffer_fini(&encoded);
    aggregate_free(aggregate);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_join_in_any_order_and_keep_their_line_numbers),
        cmocka_unit_test(a_line_has_no_number_if_the_start_was_skipped),
        cmocka_unit_test(the_rows_of_several_totals_fold_into_one_warning),
        cmocka_unit_test(the_same_warnings_stay_within_the_limit_in_any_order),
        cmocka_unit_test(a_field_is_unknown_only_if_no_part_has_it),
        cmocka_unit_test(an_encoding_follows_what_was_counted_and_is_refused_if_cut),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
