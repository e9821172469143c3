/* The memory quota, its wait list, and the decoders that wait for it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/base/buffer.h"
#include "server/decode/codecs/decoder_quota.h"

#define RACERS 4

struct counting_waiter {
    struct waiter waiter;
    unsigned wakes;
};

static void on_wake(struct waiter *waiter)
{
    ((struct counting_waiter *)waiter)->wakes++;
}

struct mock_cache {
    struct reclaimer reclaimer;
    struct reservation memory;
};

static void on_reclaim(struct reclaimer *reclaimer, uint64_t bytes)
{
    struct reservation *memory = &((struct mock_cache *)reclaimer)->memory;
    assert_true(reservation_try_spare(memory, memory->bytes > bytes ? memory->bytes - bytes : 0));
}

static void assert_refused(struct reservation *reservation, uint64_t bytes, const char *expected)
{
    uint64_t before = reservation->bytes;
    struct outcome outcome = {0};
    assert_false(reservation_resize(reservation, bytes));
    assert_false(reservation_fail(reservation, "it", bytes, &outcome));
    assert_int_equal(reservation->bytes, before);
    assert_int_equal(outcome.status, STATUS_LIMIT);
    assert_string_equal(outcome.detail, expected);
}

static void a_reservation_counts_at_every_level_and_the_tightest_refuses(void **state)
{
    (void)state;
    struct quota top, narrow;
    quota_init(&top, NULL, "--top", 160 * MIB);
    quota_init(&narrow, &top, "--narrow", 100 * MIB);
    struct reservation inner = {.quota = &narrow}, outer = {.quota = &top};
    assert_refused(&inner, 101 * MIB, "it needs 101 MiB of memory, more than --narrow (100 MiB)");
    assert_true(reservation_resize(&inner, 100 * MIB));
    assert_false(reservation_resize(&inner, 100 * MIB + 1));
    assert_int_equal(top.used_bytes, 100 * MIB);
    assert_int_equal(quota_shortages(&top), 0);

    assert_true(reservation_resize(&inner, 10 * MIB) && reservation_resize(&outer, 100 * MIB));
    assert_refused(&inner, 60 * MIB, "it needs 60 MiB of memory, more than is left of --top (160 MiB)");
    assert_int_equal(narrow.used_bytes, 10 * MIB);
    assert_int_equal(quota_shortages(&narrow), 3);
    assert_int_equal(quota_room(&narrow, 60 * MIB), 50 * MIB);
    reservation_release(&inner);
    reservation_release(&outer);
    quota_fini(&narrow);
    quota_fini(&top);
}

static void large_holders_leave_room_for_everyday_ones_and_none_shuts_out_a_small_one(void **state)
{
    (void)state;
    struct quota top;
    quota_init(&top, NULL, "--top", 32 * MIB);
    quota_set_aside(&top, 10 * MIB);
    struct reservation large = {.quota = &top}, everyday = large, small = large;
    assert_int_equal(quota_capacity(&top), 20 * MIB);
    assert_false(reservation_resize(&large, 20 * MIB + 1));
    assert_true(reservation_resize(&large, 20 * MIB));
    assert_true(reservation_resize(&everyday, QUOTA_EVERYDAY_BYTES));
    assert_false(reservation_resize(&small, 512 * KIB + 1));
    assert_false(quota_is_spent(&top));
    /* Working buffers may have an eighth of what is set aside. */
    struct reservation working[] = {small, small, small};
    for (size_t i = 0; i < LENGTH_OF(working); i++)
        assert_int_equal(reservation_resize(&working[i], 512 * KIB), i < 2);
    assert_true(quota_is_spent(&top));
    assert_true(reservation_resize(&working[2], 256 * KIB));
    assert_false(reservation_resize(&small, QUOTA_SMALL_BYTES + 1));
    assert_true(reservation_resize(&small, QUOTA_SMALL_BYTES));
    for (size_t i = 0; i < LENGTH_OF(working); i++)
        reservation_release(&working[i]);
    assert_true(reservation_resize(&large, 20 * MIB - 1));
    reservation_release(&large);
    reservation_release(&everyday);
    reservation_release(&small);
    quota_fini(&top);
}

static void memory_that_is_already_held_is_counted_even_past_the_limit(void **state)
{
    (void)state;
    struct quota top;
    quota_init(&top, NULL, "--top", MIB);
    struct reservation held = {.quota = &top};
    assert_false(reservation_record(&held, 3 * MIB));
    assert_int_equal(top.used_bytes, 3 * MIB);
    assert_true(reservation_record(&held, 2 * MIB));
    reservation_release(&held);
    quota_fini(&top);
}

static void a_cache_gives_back_what_is_needed_and_nothing_in_vain(void **state)
{
    (void)state;
    struct quota top;
    quota_init(&top, NULL, "--top", 160 * MIB);
    struct mock_cache cache = {.reclaimer.reclaim = on_reclaim, .memory.quota = &top};
    quota_add_reclaimer(&top, &cache.reclaimer);
    assert_false(reservation_try_spare(&cache.memory, 120 * MIB + 1));
    assert_true(reservation_try_spare(&cache.memory, 120 * MIB));
    struct reservation work = {.quota = &top};
    assert_false(reservation_resize(&work, 200 * MIB));
    assert_false(reservation_try_spare(&work, 50 * MIB));
    assert_int_equal(cache.memory.bytes, 120 * MIB);
    assert_true(reservation_resize(&work, 50 * MIB));
    assert_int_equal(cache.memory.bytes, 100 * MIB);
    reservation_release(&work);
    reservation_release(&cache.memory);
    quota_remove_reclaimer(&top, &cache.reclaimer);
    quota_fini(&top);
}

static struct {
    unsigned purges;
    uint64_t fragmented_bytes;
} allocator;

static uint64_t purge(void)
{
    allocator.purges++;
    return allocator.fragmented_bytes;
}

static void released_memory_counts_until_the_allocator_has_returned_it(void **state)
{
    (void)state;
    struct quota top;
    quota_init(&top, NULL, "--top", 160 * MIB);
    quota_set_purge(&top, purge);
    struct reservation first = {.quota = &top}, second = {.quota = &top};
    assert_true(reservation_resize(&first, 100 * MIB));
    reservation_release(&first);
    assert_true(reservation_resize(&second, 50 * MIB));
    assert_int_equal(allocator.purges, 0);
    assert_true(reservation_resize(&second, 100 * MIB));
    assert_int_equal(allocator.purges, 1);

    reservation_release(&second);
    allocator.fragmented_bytes = 66 * MIB;
    assert_false(reservation_resize(&first, 100 * MIB));
    assert_int_equal(quota_room(&top, 100 * MIB), 90 * MIB);
    assert_true(reservation_resize(&first, 90 * MIB));
    assert_int_equal(allocator.purges, 2);
    reservation_release(&first);
    quota_fini(&top);
}

static void a_buffer_reserves_before_it_grows_and_keeps_its_content_if_refused(void **state)
{
    (void)state;
    quota_set_top(64 * MIB, 0);
    uint64_t set_aside = quota_top()->used_bytes;
    struct buffer buffer = {0};
    buffer_add_text(&buffer, "small");
    assert_int_equal(quota_top()->used_bytes, set_aside);
    for (size_t size = MIB; size <= 16 * MIB; size *= 4) {
        assert_non_null(buffer_reserve(&buffer, size));
        assert_int_equal(quota_top()->used_bytes, set_aside + buffer.capacity);
    }
    assert_null(buffer_reserve(&buffer, 40 * MIB));
    assert_string_equal(buffer_text(&buffer), "small");
    buffer_fini(&buffer);
    assert_int_equal(quota_top()->used_bytes, set_aside);
}

static void any_release_wakes_a_waiter_once(void **state)
{
    (void)state;
    struct quota top, narrow;
    quota_init(&top, NULL, "--top", GIB);
    quota_init(&narrow, &top, "--narrow", GIB);
    struct wait_list *releases = quota_releases(&narrow);
    struct counting_waiter one = {.waiter.on_wake = on_wake}, gone = one;
    struct reservation held = {.quota = &top};
    assert_true(wait_list_add(releases, &one.waiter) && wait_list_add(releases, &gone.waiter));
    wait_list_remove(releases, &gone.waiter);
    assert_true(reservation_resize(&held, 2 * MIB));
    assert_false(wait_list_add(releases, &one.waiter));
    assert_int_equal(one.wakes, 0);
    assert_true(reservation_resize(&held, MIB));
    reservation_release(&held);
    assert_int_equal(one.wakes, 1);
    assert_int_equal(gone.wakes, 0);
    quota_fini(&narrow);
    quota_fini(&top);
}

static void a_decoder_waits_for_other_decoders_but_not_for_memory_that_may_be_kept(void **state)
{
    (void)state;
    struct quota top;
    struct decoder_quota decoders;
    quota_init(&top, NULL, "--top", 160 * MIB);
    decoder_quota_init(&decoders, &top, GIB);
    struct file_memory first = {.decoders = &decoders, .decoder_bytes = GIB}, second = first;
    struct decoder_memory running = {&first, 0}, asking = {&second, 0};
    struct reservation groups = {.quota = &top};
    struct outcome outcome = {0};
    assert_int_equal(decoder_memory_require(&running, 90 * MIB, "zstd", &outcome), GRANT_GIVEN);
    assert_true(reservation_resize(&groups, 50 * MIB));
    assert_int_equal(decoder_memory_require(&asking, 100 * MIB, "zstd", &outcome), GRANT_WAIT);
    assert_int_equal(decoder_memory_require(&asking, 101 * MIB, "zstd", &outcome), GRANT_REFUSED);
    assert_string_equal(outcome.detail, "zstd needs 101 MiB of memory, more than is left of --top (160 MiB)");
    decoder_memory_release(&running);
    assert_int_equal(decoder_memory_require(&asking, 100 * MIB, "zstd", &outcome), GRANT_GIVEN);
    decoder_memory_release(&asking);
    reservation_release(&groups);
    decoder_quota_fini(&decoders);
    quota_fini(&top);
}

struct quota_race {
    struct quota quota;
    atomic_uint holders, too_many;
};

static void *race_for_one_place(void *argument)
{
    struct quota_race *race = argument;
    struct reservation mine = {.quota = &race->quota};
    for (unsigned i = 0; i < 20000; i++) {
        if (!reservation_resize(&mine, MIB))
            continue;
        race->too_many += ++race->holders > 1;
        race->holders--;
        reservation_release(&mine);
    }
    return NULL;
}

static void threads_never_share_what_fits_only_one(void **state)
{
    (void)state;
    struct quota_race race = {0};
    quota_init(&race.quota, NULL, "--top", 2 * MIB - 1);
    pthread_t threads[RACERS];
    for (size_t i = 0; i < RACERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, race_for_one_place, &race), 0);
    for (size_t i = 0; i < RACERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(race.too_many, 0);
    quota_fini(&race.quota);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reservation_counts_at_every_level_and_the_tightest_refuses),
        cmocka_unit_test(large_holders_leave_room_for_everyday_ones_and_none_shuts_out_a_small_one),
        cmocka_unit_test(memory_that_is_already_held_is_counted_even_past_the_limit),
        cmocka_unit_test(a_cache_gives_back_what_is_needed_and_nothing_in_vain),
        cmocka_unit_test(released_memory_counts_until_the_allocator_has_returned_it),
        cmocka_unit_test(a_buffer_reserves_before_it_grows_and_keeps_its_content_if_refused),
        cmocka_unit_test(any_release_wakes_a_waiter_once),
        cmocka_unit_test(a_decoder_waits_for_other_decoders_but_not_for_memory_that_may_be_kept),
        cmocka_unit_test(threads_never_share_what_fits_only_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
