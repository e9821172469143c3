/* The order of rows, and which problem a row reports. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "server/engine/reorder.h"
#include "server/engine/rows.h"

#define CLOSERS 4
#define RACED_SLOTS 4000

struct reorder_trial {
    struct reorder_buffer reorder;
    struct buffer seen; /* each row's path, and its member's first letter */
    uint64_t rows, misplaced;
    atomic_uint rooms;
    struct reorder_slot *slots[RACED_SLOTS];
    atomic_size_t next_slot;
};

static void on_row(void *context, const struct row *row)
{
    struct reorder_trial *trial = context;
    trial->misplaced += row->order != trial->rows++;
    buffer_add(&trial->seen, row->path);
    buffer_add(&trial->seen, bytes_first(row->member, 1));
}

static void on_room(void *context)
{
    ((struct reorder_trial *)context)->rooms++;
}

static void trial_init(struct reorder_trial *trial)
{
    *trial = (struct reorder_trial){.reorder = {.emit = on_row, .on_room = on_room, .context = trial}};
    reorder_init(&trial->reorder);
}

static void trial_fini(struct reorder_trial *trial)
{
    reorder_fini(&trial->reorder);
    buffer_fini(&trial->seen);
}

/* Adds a row whose member is `letter`, `size` times over. */
static bool add_row(struct reorder_trial *trial, struct reorder_slot *slot, char letter, size_t size,
                    bool closes)
{
    struct buffer member = {0}, packed = {0};
    memset(buffer_reserve(&member, size), letter, size);
    buffer_commit(&member, size);
    rows_pack(&packed, &(struct row){.member = buffer_bytes(&member), .format = "", .detail = ""}, NULL);
    bool is_added = reorder_add(&trial->reorder, slot, buffer_bytes(&packed), closes);
    buffer_fini(&member);
    buffer_fini(&packed);
    return is_added;
}

static void the_first_slot_streams_and_the_others_wait_for_it(void **state)
{
    (void)state;
    struct reorder_trial trial;
    trial_init(&trial);
    struct reorder_slot *a = reorder_open(&trial.reorder, "a", 0), *b = reorder_open(&trial.reorder, "b", 1);
    struct reorder_slot *empty = reorder_open(&trial.reorder, "-", 2),
                        *c = reorder_open(&trial.reorder, "c", 7);
    assert_true(add_row(&trial, c, '1', 1, true) && add_row(&trial, b, '1', 1, false));
    assert_true(reorder_add(&trial.reorder, empty, (struct bytes){0}, true));
    assert_int_equal(trial.rows, 0);
    assert_true(add_row(&trial, a, '1', 1, false));
    assert_string_equal(buffer_text(&trial.seen), "a1");
    assert_true(add_row(&trial, a, '2', 1, true));
    assert_string_equal(buffer_text(&trial.seen), "a1a2b1");
    assert_true(add_row(&trial, b, '2', 1, true));
    assert_string_equal(buffer_text(&trial.seen), "a1a2b1b2c1");
    assert_int_equal(trial.rooms, 0);
    trial_fini(&trial);
}

static void assert_pauses_at(size_t size)
{
    struct reorder_trial trial;
    uint64_t before = quota_top()->used_bytes;
    trial_init(&trial);
    struct reorder_slot *slow = reorder_open(&trial.reorder, "a", 0),
                        *ahead = reorder_open(&trial.reorder, "b", 1);
    assert_true(add_row(&trial, ahead, '1', size / 8, false));
    assert_false(reorder_is_full(&trial.reorder, ahead));
    assert_true(add_row(&trial, ahead, '2', size, false));
    assert_true(reorder_is_full(&trial.reorder, ahead) && reorder_is_full(&trial.reorder, NULL));
    assert_false(reorder_is_full(&trial.reorder, slow));
    assert_true(quota_top()->used_bytes > before + size);
    assert_int_equal(trial.rooms, 0);
    assert_true(add_row(&trial, slow, '1', 1, true));
    assert_int_equal(trial.rooms, 1);
    assert_false(reorder_is_full(&trial.reorder, NULL));
    assert_true(add_row(&trial, ahead, '3', 1, true));
    trial_fini(&trial);
    assert_int_equal(quota_top()->used_bytes, before);
}

static void work_that_is_ahead_pauses_at_the_limit_or_the_quota_and_hears_of_room(void **state)
{
    (void)state;
    quota_set_top(GIB, 0);
    assert_pauses_at(REORDER_BYTES);
    /* That leaves 2 MiB to spare. */
    quota_set_top(64 * MIB, 22 * MIB);
    assert_pauses_at(MIB);
}

static void *close_slots(void *argument)
{
    struct reorder_trial *trial = argument;
    for (size_t i; (i = trial->next_slot++) < RACED_SLOTS;)
        (void)add_row(trial, trial->slots[i ^ 7], 'x', 1, true);
    return NULL;
}

static void rows_from_many_threads_come_out_in_order(void **state)
{
    (void)state;
    struct reorder_trial trial;
    trial_init(&trial);
    for (size_t i = 0; i < RACED_SLOTS; i++)
        trial.slots[i] = reorder_open(&trial.reorder, "", i);
    pthread_t threads[CLOSERS];
    for (size_t i = 0; i < CLOSERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, close_slots, &trial), 0);
    for (size_t i = 0; i < CLOSERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(trial.rows, RACED_SLOTS);
    assert_int_equal(trial.misplaced, 0);
    trial_fini(&trial);
}

static void the_gravest_problem_wins_and_then_the_earliest_in_whichever_order_they_come(void **state)
{
    (void)state;
    static const struct ranked_outcome rising[] = {
        {{STATUS_OK, .detail = ""}, 0},
        {{STATUS_LIMIT, .detail = "later"}, 9},
        {{STATUS_LIMIT, .detail = "earlier"}, 1},
        {{STATUS_TRUNCATED, .detail = "cut"}, 10},
        {{STATUS_CHANGED, .detail = "shrank"}, 12},
        {{STATUS_UNREADABLE, .detail = "EIO"}, 11},
        {{STATUS_CANCELLED, .detail = "stop"}, 13},
    };
    for (size_t i = 0; i < LENGTH_OF(rising); i++) {
        for (size_t j = 0; j < LENGTH_OF(rising); j++) {
            struct ranked_outcome ranked = {0};
            ranked_outcome_add(&ranked, &rising[i].outcome, rising[i].offset);
            ranked_outcome_add(&ranked, &rising[j].outcome, rising[j].offset);
            assert_string_equal(ranked.outcome.detail, rising[i > j ? i : j].outcome.detail);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_slot_streams_and_the_others_wait_for_it),
        cmocka_unit_test(work_that_is_ahead_pauses_at_the_limit_or_the_quota_and_hears_of_room),
        cmocka_unit_test(rows_from_many_threads_come_out_in_order),
        cmocka_unit_test(the_gravest_problem_wins_and_then_the_earliest_in_whichever_order_they_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
