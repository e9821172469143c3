/* The parts of a file that a scan takes, against a map of its bytes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "server/engine/ranges.h"

#define FILE_BYTES 100

/* Marks each byte that is taken, and checks that none is taken twice. */
static void take_all(struct ranges *ranges, char taken[FILE_BYTES + 1])
{
    struct stop stop = {.deadline_ns = 0};
    for (;;) {
        uint64_t most_bytes = ranges_most_bytes(ranges);
        struct byte_range range = ranges_take(ranges, 6, 4, &stop);
        if (range.from == range.to)
            break;
        assert_in_range(range.to - range.from, 1, most_bytes < 6 ? most_bytes : 6);
        for (uint64_t at = range.from; at < range.to; at++) {
            assert_int_equal(taken[at], 0);
            taken[at] = 1;
        }
    }
    assert_int_equal(ranges_most_bytes(ranges), 0);
    ranges_fini(ranges);
}

static bool holds(const struct byte_range *list, size_t count, uint64_t at)
{
    for (size_t i = 0; i < count; i++) {
        if (list[i].from <= at && at < list[i].to)
            return true;
    }
    return false;
}

static void shards_together_take_each_byte_that_every_narrowing_kept(void **state)
{
    (void)state;
    static const struct byte_range whole = {3, FILE_BYTES - 1};
    static const struct byte_range first[] = {{0, 10}, {10, 11}, {20, 60}, {70, 70}, {80, 200}};
    static const struct byte_range second[] = {{1, 25}, {30, 31}, {40, 60}, {65, 85}, {90, 300}};
    for (uint32_t count = 1; count <= 4; count++) {
        char taken[FILE_BYTES + 1] = {0};
        for (struct shard shard = {.count = count, .range_bytes = 7}; shard.index < count; shard.index++) {
            struct ranges ranges;
            ranges_init(&ranges, whole);
            assert_true(ranges_narrow(&ranges, first, LENGTH_OF(first)));
            if (count > 1)
                ranges_narrow_to_shard(&ranges, &shard, "a.log");
            assert_true(ranges_narrow(&ranges, second, LENGTH_OF(second)));
            take_all(&ranges, taken);
        }
        for (uint64_t at = 0; at <= FILE_BYTES; at++)
            assert_int_equal(taken[at], holds(&whole, 1, at) && holds(first, LENGTH_OF(first), at) &&
                                            holds(second, LENGTH_OF(second), at));
    }
}

static void narrowing_to_nothing_leaves_nothing(void **state)
{
    (void)state;
    struct ranges ranges;
    ranges_init(&ranges, (struct byte_range){0, FILE_BYTES});
    assert_true(ranges_narrow(&ranges, NULL, 0));
    assert_int_equal(ranges_most_bytes(&ranges), 0);
    ranges_fini(&ranges);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_together_take_each_byte_that_every_narrowing_kept),
        cmocka_unit_test(narrowing_to_nothing_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
