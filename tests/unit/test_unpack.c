/* What the engine relies on in unpack.h, under conditions that real files and threads seldom produce. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "tests/unit/unpack_trial.h"

#include <cmocka.h>

static uint64_t seed = 1;

/* The output of a shell script, run in a folder that holds a long file `a` and a short one, `b`. */
static struct buffer make(const char *script)
{
    struct buffer command = {0}, out = {0};
    buffer_printf(&command,
                  "set -e; d=$(mktemp -d); trap 'rm -r \"$d\"' EXIT; cd \"$d\"; seq 9000 >a; seq 5 >b; %s",
                  script);
    FILE *pipe = popen(buffer_text(&command), "r");
    assert_non_null(pipe);
    for (size_t size; (size = fread(buffer_reserve(&out, 64 * KIB), 1, 64 * KIB, pipe)) > 0;)
        buffer_commit(&out, size);
    assert_int_equal(pclose(pipe), 0);
    buffer_fini(&command);
    return out;
}

/* Frees the rows of `other`. */
static void assert_same_rows(const struct trial *plain, struct trial *other)
{
    assert_string_equal(buffer_text(&plain->rows), buffer_text(&other->rows));
    buffer_fini(&other->rows);
}

static void assert_rows_have(struct trial *trial, const char *text)
{
    if (!strstr(buffer_text(&trial->rows), text))
        fail_msg("no \"%s\" in\n%s", text, buffer_text(&trial->rows));
}

/* Flips a byte, or cuts the end off. */
static struct bytes damage(struct buffer *file, struct trial *dice)
{
    size_t offset = trial_random(dice, file->size);
    if (trial_random(dice, 4) == 0)
        return bytes_first(buffer_bytes(file), offset);
    file->data[offset] ^= (uint8_t)(1 + trial_random(dice, 255));
    return buffer_bytes(file);
}

static const char *const small_files[] = {
    "cat a",
    "gzip -c a b; head -c 700 /dev/zero; gzip -c b",
    "printf 'P*M\\030\\003\\0\\0\\0abc'; zstd -qc a b",
    "xz -0c a b",
    "xz -0c --format=lzma a",
    "bzip2 -1c a b",
    "lzip -0c a b",
    "gzip b; ls | cpio --quiet -o -H newc",
    "echo '#!/bin/sh'; zip -q z.zip a b; cat z.zip",
    "lz4 -qc -B4 -BD <a; lz4 -qc -B4 <b",
    "lz4 -qlc <a",
    "iconv -t UTF-16 a",
    "gzip b; truncate -s 300K a; tar -cS -H pax a b.gz; tar c b.gz",
    "gzip b; tar c a b.gz | zstd -q",
    "zip -q z.zip a b; cat z.zip",
    "zip -q - a b | cat",
};

static void rows_do_not_depend_on_pieces_or_buffers(void **state)
{
    (void)state;
    static const size_t largest_pieces[] = {1, 13, 5000, 70000};
    for (size_t i = 0; i < LENGTH_OF(small_files); i++) {
        struct buffer file = make(small_files[i]);
        struct trial dice = {.seed = seed + i};
        for (int round = 0; round < 12; round++) {
            struct buffer copy = {0};
            buffer_add(&copy, buffer_bytes(&file));
            struct trial plain = {.input = round < 4 ? buffer_bytes(&copy) : damage(&copy, &dice),
                                  .can_seek = round % 3 == 0};
            struct trial cut = plain;
            cut.seed = dice.seed;
            cut.largest_piece = largest_pieces[round % 4];
            trial_run(&plain);
            trial_run(&cut);
            assert_true(round >= 4 || (plain.worst_status == STATUS_OK && plain.content_bytes > 40000));
            assert_same_rows(&plain, &cut);
            buffer_fini(&plain.rows);
            buffer_fini(&copy);
        }
        buffer_fini(&file);
    }
}

static const char *const split_files[] = {
    "for i in $(seq 80); do cat a; done | bgzip -l 1",
    "zstd -q a; for i in $(seq 80); do echo a.zst; done | xargs cat",
    "for i in $(seq 80); do cat a; done | xz -0 -T2 --block-size=300000",
    "for i in $(seq 12); do cat a; done | bzip2 -1; bzip2 -c a a a",
};

static void rows_do_not_depend_on_the_helpers(void **state)
{
    (void)state;
    for (size_t i = 0; i < LENGTH_OF(split_files); i++) {
        struct buffer file = make(split_files[i]);
        struct trial dice = {.seed = seed + i};
        for (int round = 0; round < 8; round++) {
            struct buffer copy = {0};
            buffer_add(&copy, buffer_bytes(&file));
            struct trial alone = {.input = round < 2 ? buffer_bytes(&copy) : damage(&copy, &dice)};
            struct trial helped = alone;
            helped.has_helpers = true;
            helped.seed = dice.seed;
            helped.largest_piece = round % 2 ? 3000 : 0;
            trial_run(&alone);
            trial_run(&helped);
            assert_true(round > 0 || (alone.worst_status == STATUS_OK && helped.subtasks_run > 0));
            assert_same_rows(&alone, &helped);
            buffer_fini(&alone.rows);
            buffer_fini(&copy);
        }
        buffer_fini(&file);
    }
}

/* Frames longer than their window, with matches from as far back as it allows. */
static void a_damaged_window_size_gives_the_same_rows_with_helpers(void **state)
{
    (void)state;
    enum {
        FRAMES = 4,
        WINDOW_OFFSET = 5
    };
    struct buffer file = make("seq 80000 >l; cat l l l | zstd -q --long=19 >z; cat z z z z");
    int failures = 0;
    for (unsigned bit = 0; bit < 8; bit++) {
        uint8_t *byte = file.data + file.size / FRAMES * (FRAMES - 1) + WINDOW_OFFSET;
        *byte ^= (uint8_t)(1U << bit);
        struct trial alone = {.input = buffer_bytes(&file), .decoder_bytes = 64 * MIB}, helped = alone;
        helped.has_helpers = true;
        trial_run(&alone);
        trial_run(&helped);
        failures += alone.worst_status != STATUS_OK && helped.subtasks_run > 0;
        assert_same_rows(&alone, &helped);
        buffer_fini(&alone.rows);
        *byte ^= (uint8_t)(1U << bit);
    }
    assert_true(failures > 0);
    buffer_fini(&file);
}

static void the_helpers_leave_most_of_the_budget_free(void **state)
{
    (void)state;
    struct buffer file = make(split_files[0]);
    for (uint64_t limit = MIB; limit <= 32 * MIB; limit *= 2) {
        struct decoder_quota decoders;
        decoder_quota_init(&decoders, NULL, limit);
        struct trial trial = {.input = buffer_bytes(&file), .has_helpers = true, .decoders = &decoders};
        trial_start(&trial);
        while (trial_step(&trial) != UNPACK_DONE)
            assert_true(decoders.quota.used_bytes <= limit / 4 + 100 * KIB);
        trial_end(&trial);
        assert_rows_have(&trial, "|gzip|ok|3511440|");
        assert_int_equal(decoders.quota.used_bytes, 0);
        assert_true(limit < 32 * MIB || trial.subtasks_run > 0);
        buffer_fini(&trial.rows);
    }
    buffer_fini(&file);
}

static void the_problem_of_the_source_wins_over_the_cut_that_it_makes(void **state)
{
    (void)state;
    for (size_t i = 0; i < LENGTH_OF(small_files); i++) {
        struct buffer file = make(small_files[i]);
        for (size_t part = 1; part <= 2; part++) {
            struct trial trial = {.input = bytes_first(buffer_bytes(&file), file.size / part),
                                  .end_status = STATUS_CHANGED};
            trial_run(&trial);
            assert_rows_have(&trial, "|changed|");
            assert_null(strstr(buffer_text(&trial.rows), "truncated"));
            buffer_fini(&trial.rows);
        }
        buffer_fini(&file);
    }
}

static void stop_after(struct bytes input, int steps)
{
    struct trial trial = {.input = input, .has_helpers = true, .largest_piece = 30000};
    trial_start(&trial);
    for (int i = 0; i < steps; i++)
        assert_int_not_equal(trial_step(&trial), UNPACK_DONE);
    stop_request(&trial.stop, "enough");
    int steps_after = 0;
    while (trial_step(&trial) != UNPACK_DONE)
        steps_after++;
    trial_end(&trial);
    assert_in_range(steps_after, 1, 2);
    assert_rows_have(&trial, "|cancelled|");
    buffer_fini(&trial.rows);
}

static void a_stop_ends_the_file_at_once_with_a_row(void **state)
{
    (void)state;
    struct buffer nested = make("gzip a; tar c a.gz b | zstd -q"), split = make(split_files[0]);
    for (int steps = 0; steps < 10; steps++) {
        stop_after(buffer_bytes(&nested), steps);
        stop_after(buffer_bytes(&split), 8 * steps);
    }
    buffer_fini(&nested);
    buffer_fini(&split);
}

static void a_step_pulls_once_however_long_nothing_comes_of_it(void **state)
{
    (void)state;
    static const char *const scripts[] = {
        "gzip -c b; head -c 3M /dev/zero; gzip -c b",
        "printf 'P*M\\030\\0\\0\\060\\0'; head -c 3M /dev/zero; zstd -qc b",
        "gzip </dev/null >e; for i in $(seq 14); do cat e e >f; mv f e; done; cat e",
        "tar c b; head -c 3M /dev/zero; tar c b",
        "tar c a >t; head -c 20000 t | gzip; head -c 3M /dev/zero; tail -c +20001 t | gzip",
        "{ printf 'Rar!\\032\\007\\0'; head -c 3M /dev/zero; } >r; tar c r b",
    };
    for (size_t i = 0; i < LENGTH_OF(scripts); i++) {
        struct buffer file = make(scripts[i]);
        struct trial trial = {.input = buffer_bytes(&file), .largest_piece = 50000};
        trial_run(&trial);
        assert_int_equal(trial.most_pulls_in_a_step, 1);
        assert_rows_have(&trial, "|ok|");
        buffer_fini(&trial.rows);
        buffer_fini(&file);
    }
}

static void a_file_waits_for_the_budget_and_holds_none_of_it(void **state)
{
    (void)state;
    static const char *const scripts[] = {
        "zstd -q --long=23 <a",     "zstd -q -1 <b; zstd -q --long=23 <a",
        "gzip <b; xz -6 <a",        "xz -6 a; tar c b a.xz",
        "xz -6 a; zip -q - b a.xz",
    };
    for (size_t i = 0; i < LENGTH_OF(scripts); i++) {
        struct buffer file = make(scripts[i]);
        struct decoder_quota decoders;
        decoder_quota_init(&decoders, NULL, 12 * MIB);
        struct reservation others = {.quota = &decoders.quota};
        assert_true(reservation_resize(&others, 8 * MIB));
        struct trial free_run = {.input = buffer_bytes(&file)},
                     trial = {.input = free_run.input, .decoders = &decoders};
        trial_run(&free_run);
        trial_start(&trial);
        for (enum unpack_event event; (event = trial_step(&trial)) != UNPACK_WAIT;)
            assert_int_not_equal(event, UNPACK_DONE);
        assert_int_equal(trial_step(&trial), UNPACK_WAIT);
        assert_int_equal(decoders.quota.used_bytes, 8 * MIB);
        reservation_release(&others);
        trial_finish(&trial);
        assert_int_equal(decoders.quota.used_bytes, 0);
        assert_same_rows(&free_run, &trial);
        buffer_fini(&free_run.rows);
        buffer_fini(&file);
    }
}

static void files_that_hold_memory_wait_unless_they_would_deadlock(void **state)
{
    (void)state;
    struct quota top;
    quota_init(&top, NULL, "--max-memory", GIB);
    struct decoder_quota decoders;
    decoder_quota_init(&decoders, &top, 10 * MIB);
    struct file_memory first = {.decoders = &decoders, .decoder_bytes = GIB}, second = first;
    struct decoder_memory first_outer = {&first, 0}, first_inner = first_outer;
    struct decoder_memory second_outer = {&second, 0}, second_inner = second_outer;
    struct outcome outcome = {0};
    assert_int_equal(decoder_memory_require(&first_outer, 3 * MIB, "outer", &outcome), GRANT_GIVEN);
    assert_int_equal(decoder_memory_require(&second_outer, 3 * MIB, "outer", &outcome), GRANT_GIVEN);
    assert_int_equal(decoder_memory_require(&first_inner, 7 * MIB, "inner", &outcome), GRANT_WAIT);
    assert_int_equal(decoder_memory_require(&second_inner, 7 * MIB, "inner", &outcome), GRANT_REFUSED);
    assert_int_equal(decoder_memory_require(&first_inner, 7 * MIB, "inner", &outcome), GRANT_WAIT);
    decoder_memory_release(&second_outer);
    assert_int_equal(decoder_memory_require(&second_outer, MIB, "a file that begins", &outcome), GRANT_WAIT);
    assert_int_equal(decoder_memory_require(&first_inner, 7 * MIB, "inner", &outcome), GRANT_GIVEN);
    assert_int_equal(decoders.idle_bytes, 0);

    /* A file that is cancelled while it waits leaves no trace. */
    assert_int_equal(decoder_memory_require(&second_outer, MIB, "outer", &outcome), GRANT_WAIT);
    decoder_memory_release(&first_outer);
    assert_int_equal(decoder_memory_require(&second_outer, MIB, "outer", &outcome), GRANT_GIVEN);
    assert_int_equal(decoder_memory_require(&second_inner, 7 * MIB, "inner", &outcome), GRANT_WAIT);
    decoder_memory_release(&second_outer);
    assert_int_equal(decoders.idle_bytes, 0);
}

static void a_stale_errno_does_not_end_the_process(void **state)
{
    (void)state;
    struct buffer file =
        make("n=$(printf 'latin-\\351'); mv b \"$n\"; zip -q - \"$n\" | cat; tar c -H pax \"$n\"");
    struct trial trial = {.input = buffer_bytes(&file)};
    trial_start(&trial);
    do
        errno = ENOMEM;
    while (trial_step(&trial) != UNPACK_DONE);
    trial_end(&trial);
    assert_int_equal(trial.worst_status, STATUS_OK);
    assert_int_equal(trial.content_bytes, 20);
    buffer_fini(&trial.rows);
    buffer_fini(&file);
}

static void only_names_that_change_detection_have_another_class(void **state)
{
    (void)state;
    static const char *const names[] = {"",      "a.log", "a.gz.1", "lzma", "a.lzma",
                                        "A.TLZ", "a.br",  "a.br.1", "a.gz", "a.z01"};
    struct content_doubts doubts;
    struct bytes binary = {(const uint8_t *)"\1\2\3", 3};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        struct bytes name = bytes_of(names[i]);
        bool is_ordinary = i < 4 || i == 7;
        assert_int_equal(content_name_class(name) == content_name_class(bytes_of("x")), is_ordinary);
        assert_int_equal(content_is_plain(&(struct content_options){0}, &(struct object){.size = binary.size},
                                          binary, name, &doubts),
                         is_ordinary);
    }
    assert_int_not_equal(content_name_class(bytes_of("a.lzma")), content_name_class(bytes_of("a.br")));
}

int main(void)
{
    const char *chosen = getenv("HAYRAKE_SEED");
    seed = chosen ? strtoull(chosen, NULL, 10) : seed;
    printf("HAYRAKE_SEED=%" PRIu64 "\n", seed);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_do_not_depend_on_pieces_or_buffers),
        cmocka_unit_test(rows_do_not_depend_on_the_helpers),
        cmocka_unit_test(a_damaged_window_size_gives_the_same_rows_with_helpers),
        cmocka_unit_test(the_helpers_leave_most_of_the_budget_free),
        cmocka_unit_test(the_problem_of_the_source_wins_over_the_cut_that_it_makes),
        cmocka_unit_test(a_stop_ends_the_file_at_once_with_a_row),
        cmocka_unit_test(a_step_pulls_once_however_long_nothing_comes_of_it),
        cmocka_unit_test(a_file_waits_for_the_budget_and_holds_none_of_it),
        cmocka_unit_test(files_that_hold_memory_wait_unless_they_would_deadlock),
        cmocka_unit_test(a_stale_errno_does_not_end_the_process),
        cmocka_unit_test(only_names_that_change_detection_have_another_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
