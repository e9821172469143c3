/* The result cache: what it keeps, what it forgets, and the memory that it gives back. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <time.h>

#include "server/input/identity.h"
#include "server/store/cache.h"

#define ROWS_BYTES (200 * KIB)

static void store(struct cache *cache, uint8_t inode, size_t size)
{
    static uint8_t rows[2 * ROWS_BYTES];
    memset(rows, inode, size);
    cache_store(cache, (struct wide_hash){.low = inode}, (struct bytes){rows, size});
}

/* The copy is charged to a quota of its own, so that looking evicts nothing. */
static bool has(struct cache *cache, uint8_t inode)
{
    struct quota apart;
    quota_init(&apart, NULL, "--apart", GIB);
    struct buffer rows = {.memory.quota = &apart};
    bool is_hit = cache_find(cache, (struct wide_hash){.low = inode}, &rows);
    assert_int_equal(rows.size, is_hit ? ROWS_BYTES : 0);
    assert_true(!is_hit || (rows.data[0] == inode && rows.data[ROWS_BYTES - 1] == inode));
    buffer_fini(&rows);
    quota_fini(&apart);
    return is_hit;
}

static void the_least_recently_used_goes_first(void **state)
{
    (void)state;
    quota_top()->limit_bytes = GIB;
    struct cache *cache = cache_new(MIB);
    for (uint8_t inode = 1; inode <= 5; inode++)
        store(cache, inode, ROWS_BYTES);
    store(cache, 5, 1);
    store(cache, 5, ROWS_BYTES);
    assert_true(has(cache, 1));
    store(cache, 6, ROWS_BYTES);
    store(cache, 7, cache_entry_limit(cache) + 1);
    assert_true(has(cache, 1) && !has(cache, 2) && has(cache, 3) && has(cache, 6) && !has(cache, 7));
    struct cache_stats stats = cache_read_stats(cache);
    assert_true(stats.entries == 5);
    assert_in_range(stats.bytes, 5 * ROWS_BYTES, MIB);
    assert_int_equal(quota_top()->used_bytes, stats.bytes);
    cache_free(cache);
    assert_int_equal(quota_top()->used_bytes, 0);
}

static void it_takes_only_spare_memory_and_gives_that_back(void **state)
{
    (void)state;
    quota_top()->limit_bytes = MIB;
    struct cache *cache = cache_new(GIB);
    for (uint8_t inode = 1; inode <= 9; inode++)
        store(cache, inode, ROWS_BYTES);
    assert_true(!has(cache, 6) && has(cache, 7) && has(cache, 8) && has(cache, 9));
    struct reservation work = {0};
    assert_true(reservation_resize(&work, 4 * ROWS_BYTES));
    assert_true(!has(cache, 8) && has(cache, 9));
    store(cache, 10, ROWS_BYTES);
    assert_false(has(cache, 10));
    reservation_release(&work);
    cache_free(cache);
    assert_int_equal(quota_top()->used_bytes, 0);
}

static void only_a_settled_file_has_a_key_and_any_change_gives_another(void **state)
{
    (void)state;
    const struct object settled = {.is_sized = true, .is_whole = true};
    struct object changed[] = {settled, settled, settled, settled, settled}, young = settled, pipe = {0};
    changed[0].status.id.device++;
    changed[1].status.id.inode++;
    changed[2].status.size++;
    changed[3].status.modified.tv_nsec++;
    changed[4].status.changed.tv_nsec++;
    struct object_identity identity, other;
    assert_true(object_identity_unchanged(&identity, &settled, false));
    for (size_t i = 0; i < LENGTH_OF(changed); i++) {
        assert_true(object_identity_unchanged(&other, &changed[i], false));
        assert_memory_not_equal(&identity, &other, sizeof identity);
    }
    clock_gettime(CLOCK_REALTIME, &young.status.changed);
    assert_false(object_identity_unchanged(&other, &young, false));
    assert_false(object_identity_unchanged(&other, &pipe, false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_recently_used_goes_first),
        cmocka_unit_test(it_takes_only_spare_memory_and_gives_that_back),
        cmocka_unit_test(only_a_settled_file_has_a_key_and_any_change_gives_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
