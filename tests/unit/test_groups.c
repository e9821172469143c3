/* Numbers, and tables of groups: their values, their limits and their encoding. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/result/groups/buckets.h"
#include "server/result/groups/groups.h"

enum {
    COUNT,
    DISTINCT,
    SUM,
    MEAN,
    LEAST,
    GREATEST,
    MEDIAN,
    P100,
    MEASURES
};

static struct group_shape *shape;

static int make_shape(void **state)
{
    (void)state;
    struct bytes v = bytes_of("v");
    const struct statistic statistics[MEASURES] = {
        {STATISTIC_COUNT, {0}, 0},
        {STATISTIC_DISTINCT, v, 0},
        {STATISTIC_SUM, v, 0},
        {STATISTIC_MEAN, v, 0},
        {STATISTIC_MIN, v, 0},
        {STATISTIC_MAX, v, 0},
        {STATISTIC_PERCENTILE, v, STATISTIC_FULL_RANK / 2},
        {STATISTIC_PERCENTILE, v, STATISTIC_FULL_RANK},
    };
    shape = group_shape_new(statistics, MEASURES, 1, false);
    return !shape;
}

static int free_shape(void **state)
{
    (void)state;
    free(shape);
    return 0;
}

static struct group *find(struct groups *groups, const char *name)
{
    struct buffer key = {0};
    key_add_part(&key, bytes_of(name));
    struct group *group = groups_find(groups, buffer_bytes(&key));
    buffer_fini(&key);
    return group;
}

static bool add(struct groups *groups, const char *name, const char *text)
{
    struct group *group = find(groups, name);
    struct bytes value = bytes_of(text);
    struct number number;
    assert_true(number_parse(value, false, &number));
    if (!group || !groups_add_values(groups, &group, &shape->measures[DISTINCT], &value, 1))
        return false;
    group_add_count(group, &shape->measures[COUNT], 1);
    for (size_t i = SUM; i < MEASURES; i++) {
        if (shape->measures[i].owns_cell &&
            !groups_add_numbers(groups, &group, &shape->measures[i], &number, 1))
            return false;
    }
    return true;
}

static void describe(struct groups *groups, const char *name, struct buffer *out)
{
    for (size_t i = 0; i < MEASURES; i++) {
        struct number value;
        buffer_add_text(out, i > 0 ? " " : "");
        if (group_number(find(groups, name), &shape->measures[i], &value))
            number_write(out, &value);
        else
            buffer_add_text(out, "null");
    }
}

static void assert_group(struct groups *groups, const char *name, const char *expected)
{
    struct buffer text = {0};
    describe(groups, name, &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_fini(&text);
}

static void numbers_are_read_and_written_exactly(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"007", "7"},
        {"-0", "0"},
        {"+1.50", "1.5"},
        {".5", "0.5"},
        {"5.", "5"},
        {" 12 ", "12"},
        {"1E3", "1000"},
        {"-2.5e-3", "-0.0025"},
        {"1e-30", "1e-30"},
        {"-1e300", "-1e+300"},
        {"0e999", "0"},
        {"18446744073709551617", "18446744073709551617"},
        {"12345678901234.123456789", "12345678901234.123456789"},
        {"850ms", "0.85"},
        {"1m30s", "90"},
        {"1h 2min 3.5s", "3723.5"},
        {"15\xc2\xb5s", "0.000015"},
        {"-1.5h", "-5400"},
        {"12 ms", "0.012"},
        {"2d", "172800"},
        {"0.5ns", "5e-10"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct number number;
        struct buffer text = {0};
        assert_true(number_parse(bytes_of(cases[i][0]), false, &number));
        number_write(&text, &number);
        assert_string_equal(buffer_text(&text), cases[i][1]);
        buffer_fini(&text);
    }
}

/* A leading plus sends a text the long way. */
static void short_numbers_are_read_as_long_ones_are(void **state)
{
    (void)state;
    uint32_t random = 1;
    for (unsigned round = 0; round < 200000; round++) {
        uint8_t text[18] = "+";
        size_t size = 1 + round % 16;
        for (size_t i = 1; i <= size; i++) {
            random = random * 1664525 + 1013904223;
            text[i] = (uint8_t) "0123456789012345678901234..,/:\xb0\xff"[random >> 27];
        }
        struct number quick, slow;
        bool is_number = number_parse((struct bytes){text, size + 1}, round % 3, &slow);
        assert_int_equal(number_parse((struct bytes){text + 1, size}, round % 3, &quick), is_number);
        assert_true(!is_number || number_compare(&quick, &slow) == 0);
    }
}

static void a_double_is_the_number_of_its_shortest_text(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned round = 0; round < 100000; round++) {
        char text[48];
        struct number expected = {0};
        random = random * 6364136223846793005 + 1442695040888963407;
        (void)snprintf(text, sizeof text, "%s%llue%d", round % 2 ? "-" : "",
                       (unsigned long long)(random >> round % 64), (int)(round % 23) - 19);
        double real = strtod(text, NULL);
        for (int digits = 15; digits == 15 || strtod(text, NULL) != real; digits++)
            (void)snprintf(text, sizeof text, "%.*g", digits, real);
        struct number made = number_of_real(real);
        assert_true(number_parse(bytes_of(text), false, &expected));
        assert_true(number_compare(&made, &expected) == 0 && !signbit(made.real) == !signbit(expected.real));
    }
}

static void other_texts_are_no_numbers(void **state)
{
    (void)state;
    const char *const texts[] = {"",    "-",   ".",     "1.2.3", "1,5", "0x10", "1e",    "1e999", "nan",
                                 "inf", "12B", "10 20", "3d5d",  "1s2", "ms",   "1s-2s", "--1",   "5ms x"};
    struct number number;
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        assert_false(number_parse(bytes_of(texts[i]), false, &number));
    assert_true(number_parse(bytes_of("1,5"), true, &number) && number.real == 1.5);
    assert_false(number_parse(bytes_of("1.234,5"), true, &number));
}

static void numbers_compare_beyond_a_double_and_beyond_a_sum(void **state)
{
    (void)state;
    const char *const rising[] = {"-1e200", "-1e100", "-1",    "-1e-12",           "-1e-40",
                                  "0",      "1e-40",  "1e-12", "9007199254740992", "9007199254740993",
                                  "1e100",  "1e200"};
    for (size_t i = 1; i < LENGTH_OF(rising); i++) {
        struct number low, high;
        assert_true(number_parse(bytes_of(rising[i - 1]), false, &low));
        assert_true(number_parse(bytes_of(rising[i]), false, &high));
        assert_true(number_compare(&low, &high) < 0 && number_compare(&high, &low) > 0);
    }
}

static void a_group_gives_every_measure(void **state)
{
    (void)state;
    struct groups *groups = groups_new(shape, NULL);
    const char *const values[] = {"0.1", "0.2", "-7", "0.2", "1000"};
    for (size_t i = 0; i < LENGTH_OF(values); i++)
        assert_true(add(groups, "a", values[i]));
    assert_group(groups, "a", "5 4 993.5 198.7 -7 1000 0.2 1000");
    assert_group(groups, "none", "0 0 null null null null null null");
    for (size_t i = 0; i < 1000; i++)
        assert_true(add(groups, "small", "4e-10"));
    assert_group(groups, "small", "1000 1 0.0000004 4e-10 4e-10 4e-10 4e-10 4e-10");
    groups_free(groups);
}

static void a_sum_survives_an_overflow_on_the_way(void **state)
{
    (void)state;
    struct groups *groups = groups_new(shape, NULL);
    for (size_t i = 0; i < 20; i++)
        assert_true(add(groups, "a", i < 10 ? "9e28" : "-9e28"));
    assert_true(add(groups, "a", "0.25"));
    struct number sum;
    assert_true(group_number(find(groups, "a"), &shape->measures[SUM], &sum) &&
                sum.billionths == BILLION / 4);
    groups_free(groups);
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool share_a_bucket(double a, double b)
{
    int exponents[2];
    return trunc(frexp(a, &exponents[0]) * 256) == trunc(frexp(b, &exponents[1]) * 256) &&
           exponents[0] == exponents[1];
}

static void assert_percentiles(const struct buckets *buckets, double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_reals);
    for (uint32_t percent = 1; percent <= 100; percent += 11) {
        size_t at = (count * percent + 99) / 100 - 1;
        while (at + 1 < count && share_a_bucket(values[at], values[at + 1]))
            at++;
        double found;
        assert_true(buckets_percentile(buckets, percent * (STATISTIC_FULL_RANK / 100), &found));
        assert_true(found == values[at]);
    }
}

static void percentiles_are_the_same_from_a_list_and_from_a_table(void **state)
{
    (void)state;
    const size_t counts[] = {1, 2, 4, 5, 16, 17, 64, 65, BUCKETS_MAX_LISTED, BUCKETS_MAX_LISTED + 1, 3000};
    const uint32_t spreads[] = {1, 3, 40, 1 << 20};
    uint32_t random = 1;
    for (size_t round = 0; round < 3 * LENGTH_OF(counts) * LENGTH_OF(spreads); round++) {
        size_t count = counts[round % LENGTH_OF(counts)],
               way = round / LENGTH_OF(counts) / LENGTH_OF(spreads);
        uint32_t spread = spreads[round / LENGTH_OF(counts) % LENGTH_OF(spreads)];
        struct group_memory memory = {0};
        struct buckets halves[2] = {0};
        double values[3000];
        for (size_t i = 0, copies; i < count; i += copies) {
            random = random * 1664525 + 1013904223;
            copies = way == 2 && i + 7 <= count ? 1 + random % 7 : 1;
            for (size_t j = 0; j < copies; j++)
                values[i + j] = (double)((random >> 8) % spread) - floor(spread / 4.0);
            assert_true(buckets_add(&halves[way > 0 && i % 3 == 0], values[i], copies, &memory));
        }
        assert_true(buckets_merge(&halves[0], &halves[1], &memory));
        assert_percentiles(&halves[0], values, count);
        buckets_fini(&halves[0], &memory);
        buckets_fini(&halves[1], &memory);
        assert_int_equal(memory.used, 0);
    }
}

static void a_value_that_repeats_takes_no_more_room(void **state)
{
    (void)state;
    struct group_memory memory = {0};
    struct buckets buckets = {0};
    for (size_t i = 0; i < 100; i++) {
        assert_true(buckets_add(&buckets, 512, i < 50 ? 1 : UINT64_MAX, &memory));
        assert_int_equal(memory.used, 2 * sizeof(struct bucket));
    }
    buckets_fini(&buckets, &memory);
}

/* Adds the events from `first` to `end` of one fixed sequence. */
static bool fill(struct groups *groups, unsigned first, unsigned end)
{
    for (unsigned i = first; i < end; i++) {
        char name[16], value[32];
        (void)snprintf(name, sizeof name, "%u", i % 3 ? i % 7 : i % 3001);
        (void)snprintf(value, sizeof value, "%d.%u", (int)(i * 2654435761U >> 20) - 500, i % 10);
        if (!add(groups, name, value))
            return false;
    }
    return true;
}

static void assert_same(struct groups *a, struct groups *b)
{
    assert_int_equal(groups_count(a), groups_count(b));
    for (unsigned i = 0; i < 3001; i++) {
        char name[16];
        struct buffer text = {0};
        (void)snprintf(name, sizeof name, "%u", i);
        describe(a, name, &text);
        assert_group(b, name, buffer_text(&text));
        buffer_fini(&text);
    }
}

static void parts_give_the_whole_however_they_are_joined(void **state)
{
    (void)state;
    struct quota quota;
    groups_quota_init(&quota, GIB);
    struct groups *whole = groups_new(shape, NULL), *joined = groups_new(shape, &quota);
    assert_true(fill(whole, 0, 20000));
    const unsigned cuts[] = {0, 10, 9000, 9001, 9500, 15000, 20000};
    for (size_t i = 1; i < LENGTH_OF(cuts); i++) {
        struct groups *part = groups_new(shape, i == 5 ? NULL : &quota);
        struct buffer encoded = {0};
        assert_true(fill(part, cuts[i - 1], cuts[i]));
        groups_encode(part, &encoded);
        struct wire wire = {.rest = buffer_bytes(&encoded)};
        assert_true(i == 4   ? groups_decode(joined, &wire)
                    : i == 3 ? groups_merge(joined, part)
                             : groups_absorb(joined, part));
        buffer_fini(&encoded);
        groups_free(part);
    }
    assert_same(whole, joined);
    groups_free(whole);
    groups_free(joined);
    assert_int_equal(quota.used_bytes, 0);
}

static void a_table_stops_at_its_quota_and_gives_all_back(void **state)
{
    (void)state;
    for (uint64_t limit = 2 * QUOTA_SMALL_BYTES; limit < 300 * KIB; limit += 7919) {
        struct quota quota;
        groups_quota_init(&quota, limit);
        struct groups *a = groups_new(shape, &quota), *b = groups_new(shape, &quota);
        (void)fill(a, 0, 300);
        assert_false(fill(b, 300, 20000));
        assert_int_equal(groups_failure(b), GROUPS_OVER_LIMIT);
        (void)groups_absorb(a, b);
        assert_true(quota.used_bytes <= limit + QUOTA_SMALL_BYTES);
        groups_free(a);
        groups_free(b);
        assert_int_equal(quota.used_bytes, 0);
    }
}

/* A group for each number from `first` to `end`. Some keys are longer than a small chunk. */
static bool fill_keys(struct groups *groups, unsigned first, unsigned end)
{
    for (unsigned i = first; i < end; i++) {
        char name[1000], value[16];
        (void)snprintf(name, sizeof name, "%0*u", i % 50 == 7 ? 900 : 1 + (int)(i % 20), i);
        (void)snprintf(value, sizeof value, "%u", i + first);
        if (!add(groups, name, value))
            return false;
    }
    return true;
}

static void assert_same_groups(const struct groups *a, struct groups *b)
{
    size_t count = 0;
    struct groups_cursor cursor = {0};
    for (const struct group *group; (group = groups_next(a, &cursor)); count++) {
        const struct group *other = groups_find(b, group_key(a, group));
        for (size_t i = 0; i < MEASURES; i++) {
            struct number ours = {0}, theirs = {0};
            assert_true(group_number(group, &shape->measures[i], &ours) &&
                        group_number(other, &shape->measures[i], &theirs));
            assert_int_equal(number_compare(&ours, &theirs), 0);
        }
    }
    assert_int_equal(count, groups_count(a));
    assert_int_equal(count, groups_count(b));
}

static void a_table_absorbs_any_share_of_new_keys_and_can_then_be_added_to(void **state)
{
    (void)state;
    const unsigned sizes[] = {0, 1, 2, 9, 255, 256, 257, 1100}, count = LENGTH_OF(sizes);
    for (unsigned round = 0; round < count * count * 3; round++) {
        unsigned size = sizes[round % count], other_size = sizes[round / count % count];
        unsigned first = (unsigned[]){0, size - size / 3, size}[round / count / count];
        struct groups *whole = groups_new(shape, NULL), *a = groups_new(shape, NULL),
                      *b = groups_new(shape, NULL);
        assert_true(fill_keys(a, 0, size) && fill_keys(whole, 0, size));
        for (unsigned step = 0; step < 2; step++, first += 5) {
            assert_true(fill_keys(b, first, first + other_size) &&
                        fill_keys(whole, first, first + other_size));
            assert_true(groups_absorb(a, b));
            assert_int_equal(groups_count(b), 0);
        }
        assert_true(fill_keys(a, size, size + 40) && fill_keys(whole, size, size + 40));
        assert_same_groups(a, whole);
        groups_free(whole);
        groups_free(a);
        groups_free(b);
    }
}

static void a_merge_that_is_refused_memory_says_so_and_gives_all_back(void **state)
{
    (void)state;
    size_t refusals = 0;
    for (unsigned round = 0; round < 240; round++) {
        struct quota quota;
        groups_quota_init(&quota, GIB);
        struct groups *a = groups_new(shape, &quota), *b = groups_new(shape, &quota);
        struct buffer encoded = {0};
        unsigned size = 300 + round / 3 * 5;
        assert_true(fill_keys(a, 0, size) && fill_keys(b, size - 20, size + 60));
        groups_encode(b, &encoded);
        if (round % 3 == 1)
            groups_shed_slots(a);
        quota.limit_bytes = 2 * QUOTA_SMALL_BYTES;
        bool done = round % 3 == 2 ? groups_decode(a, &(struct wire){.rest = buffer_bytes(&encoded)})
                                   : groups_absorb(a, b);
        assert_int_equal(groups_failure(a), done ? GROUPS_OK : GROUPS_OVER_LIMIT);
        assert_true(!done || groups_count(a) == size + 60);
        refusals += !done;
        buffer_fini(&encoded);
        groups_free(a);
        groups_free(b);
        assert_int_equal(quota.used_bytes, 0);
    }
    assert_true(refusals > 0);
}

static bool decodes(struct bytes encoded)
{
    struct groups *groups = groups_new(shape, NULL);
    struct wire wire = {.rest = encoded};
    bool done = groups_decode(groups, &wire);
    assert_int_equal(groups_failure(groups), done ? GROUPS_OK : GROUPS_MALFORMED);
    struct groups_cursor cursor = {0};
    for (const struct group *group; (group = groups_next(groups, &cursor));) {
        for (size_t i = 0; i < MEASURES; i++)
            (void)group_number(group, &shape->measures[i], &(struct number){0});
    }
    groups_free(groups);
    return done;
}

static void a_cut_encoding_is_refused_and_a_changed_one_is_harmless(void **state)
{
    (void)state;
    struct groups *groups = groups_new(shape, NULL);
    struct buffer encoded = {0};
    assert_true(fill(groups, 0, 12));
    groups_encode(groups, &encoded);
    assert_true(decodes(buffer_bytes(&encoded)));
    for (size_t at = 0; at < encoded.size; at++) {
        assert_false(decodes(bytes_first(buffer_bytes(&encoded), at)));
        for (unsigned bit = 1; bit < 256; bit *= 2) {
            encoded.data[at] ^= (uint8_t)bit;
            (void)decodes(buffer_bytes(&encoded));
            encoded.data[at] ^= (uint8_t)bit;
        }
    }
    buffer_fini(&encoded);
    groups_free(groups);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_and_written_exactly),
        cmocka_unit_test(short_numbers_are_read_as_long_ones_are),
        cmocka_unit_test(a_double_is_the_number_of_its_shortest_text),
        cmocka_unit_test(other_texts_are_no_numbers),
        cmocka_unit_test(numbers_compare_beyond_a_double_and_beyond_a_sum),
        cmocka_unit_test(a_group_gives_every_measure),
        cmocka_unit_test(a_sum_survives_an_overflow_on_the_way),
        cmocka_unit_test(percentiles_are_the_same_from_a_list_and_from_a_table),
        cmocka_unit_test(a_value_that_repeats_takes_no_more_room),
        cmocka_unit_test(parts_give_the_whole_however_they_are_joined),
        cmocka_unit_test(a_table_stops_at_its_quota_and_gives_all_back),
        cmocka_unit_test(a_table_absorbs_any_share_of_new_keys_and_can_then_be_added_to),
        cmocka_unit_test(a_merge_that_is_refused_memory_says_so_and_gives_all_back),
        cmocka_unit_test(a_cut_encoding_is_refused_and_a_changed_one_is_harmless),
    };
    return cmocka_run_group_tests(tests, make_shape, free_shape);
}
