/* A gzip file that is decoded from any of its resume points gives the rest of its content. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "tests/unit/unpack_trial.h"

/* The output of a shell script, in which `log` prints 9 MiB of text. */
static struct buffer make(const char *script)
{
    struct buffer command = {0}, out = {0};
    buffer_printf(&command, "set -e; log() { seq -f 'GET /item/%%.0f HTTP/1.1 200 ok' 290000; }; %s", script);
    FILE *pipe = popen(buffer_text(&command), "r");
    assert_non_null(pipe);
    for (size_t size; (size = fread(buffer_reserve(&out, 64 * KIB), 1, 64 * KIB, pipe)) > 0;)
        buffer_commit(&out, size);
    assert_int_equal(pclose(pipe), 0);
    buffer_fini(&command);
    return out;
}

static void assert_decodes_to(struct trial *trial, struct bytes content)
{
    char row[64];
    (void)snprintf(row, sizeof row, "|gzip|ok|%zu|%016" PRIx64 "|\n", content.size,
                   (uint64_t)XXH64(content.data, content.size, 0));
    trial_run(trial);
    assert_string_equal(buffer_text(&trial->rows), row);
    buffer_fini(&trial->rows);
}

static void assert_every_point_resumes(struct bytes file, struct bytes content, size_t least_count)
{
    struct resume_points collected = {0}, points = {0};
    struct buffer encoded = {0};
    assert_decodes_to(&(struct trial){.input = file, .largest_piece = 70000, .points = &collected}, content);
    assert_true(collected.is_usable && collected.count >= least_count);
    resume_points_encode(&collected, &encoded);
    assert_true(encoded.size <= content.size / 400);
    assert_true(resume_points_decode(&points, &encoded));
    assert_int_equal(points.count, collected.count);
    assert_int_equal(points.content_bytes, content.size);
    for (size_t i = 0; i < points.count; i++) {
        struct trial trial = {.input = file, .can_seek = true, .resume_from = &points.items[i]};
        assert_decodes_to(&trial, bytes_after(content, points.items[i].content_offset));
    }
    resume_points_fini(&collected);
    resume_points_fini(&points);
    buffer_fini(&encoded);
}

static void every_point_gives_the_rest_of_the_content(void **state)
{
    (void)state;
    static const char *const packers[] = {"log | gzip -1", "log | split -b 3000000 --filter 'gzip -4'",
                                          "log | bgzip -l 1"};
    struct buffer content = make("log");
    for (size_t i = 0; i < LENGTH_OF(packers); i++) {
        struct buffer file = make(packers[i]);
        assert_every_point_resumes(buffer_bytes(&file), buffer_bytes(&content), 3);
        buffer_fini(&file);
    }
    buffer_fini(&content);
}

static void windows_that_do_not_compress_lie_further_apart(void **state)
{
    (void)state;
    char path[] = "/tmp/hayrake-noise-XXXXXX", script[96];
    FILE *out = fdopen(mkstemp(path), "w");
    struct buffer content = {0};
    struct trial dice = {.seed = 1};
    while (content.size < 14 * MIB)
        buffer_add_byte(&content, (uint8_t)(content.size < 64 ? 'a' : trial_random(&dice, 256)));
    assert_int_equal(fwrite(content.data, 1, content.size, out), content.size);
    assert_int_equal(fclose(out), 0);
    (void)snprintf(script, sizeof script, "gzip -1 <%s; rm %s", path, path);
    struct buffer file = make(script);
    assert_every_point_resumes(buffer_bytes(&file), buffer_bytes(&content), 1);
    buffer_fini(&file);
    buffer_fini(&content);
}

static void only_sound_gzip_around_plain_content_is_usable(void **state)
{
    (void)state;
    static const char *const scripts[] = {
        "seq 9 | gzip | head -c 30", "seq 9 | gzip; echo more",
        "seq 9 | gzip | gzip",       "seq 9",
        "seq 9 | zstd -q",           "seq 9 | iconv -t UTF-16 | gzip",
        "tar cz -C /dev null",       "seq 9 | gzip; seq 9 | zstd -q",
    };
    for (size_t i = 0; i < LENGTH_OF(scripts); i++) {
        struct buffer file = make(scripts[i]);
        struct resume_points points = {0};
        struct trial trial = {.input = buffer_bytes(&file), .points = &points};
        trial_run(&trial);
        assert_false(points.is_usable);
        resume_points_fini(&points);
        buffer_fini(&trial.rows);
        buffer_fini(&file);
    }
}

static void damage_after_a_point_or_in_it_is_reported(void **state)
{
    (void)state;
    struct buffer file = make("log | head -c 3000000 | gzip -1");
    struct resume_points points = {0};
    struct trial first = {.input = buffer_bytes(&file), .points = &points};
    trial_run(&first);
    assert_int_equal(points.count, 1);
    struct resume_point cut = points.items[0];
    cut.state.size /= 2;
    const struct resume_point *starts[] = {&cut, &points.items[0]};
    for (size_t i = 0; i < LENGTH_OF(starts); i++) {
        file.data[file.size - 6] ^= (uint8_t)i;
        struct trial trial = {.input = buffer_bytes(&file), .can_seek = true, .resume_from = starts[i]};
        trial_run(&trial);
        assert_int_equal(trial.worst_status, STATUS_CORRUPT);
        buffer_fini(&trial.rows);
    }
    resume_points_fini(&points);
    buffer_fini(&first.rows);
    buffer_fini(&file);
}

static void offer_until(struct resume_points *points, uint64_t content_bytes)
{
    static const uint8_t window[8000];
    for (uint64_t offset = 0; offset < content_bytes; offset += 256 * KIB) {
        if (resume_points_are_due(points, offset))
            resume_points_offer(points, (struct resume_point){offset / 8, offset, {window, sizeof window}});
    }
    resume_points_finish(points, content_bytes, TEXT_SOUND);
}

static void a_huge_file_has_a_bounded_list_that_still_covers_it(void **state)
{
    (void)state;
    struct resume_points points = {0};
    offer_until(&points, 100 * GIB);
    assert_in_range(points.count * 8000, RESUME_POINTS_MAX_BYTES / 3, RESUME_POINTS_MAX_BYTES);
    assert_null(resume_points_find(&points, MIB));
    for (uint64_t offset = GIB; offset < 100 * GIB; offset += GIB)
        assert_in_range(resume_points_find(&points, offset)->content_offset, offset - 200 * MIB, offset);
    resume_points_fini(&points);
}

static void a_damaged_encoding_is_refused(void **state)
{
    (void)state;
    struct resume_points points = {0}, decoded = {0};
    struct buffer encoded = {0};
    offer_until(&points, 7 * MIB);
    resume_points_encode(&points, &encoded);
    for (size_t i = 0; i < encoded.size; i += i < 32 ? 1 : 97) {
        assert_false(resume_points_decode(&decoded, &(struct buffer){.data = encoded.data, .size = i}));
        encoded.data[i] ^= 1;
        assert_false(resume_points_decode(&decoded, &encoded));
        encoded.data[i] ^= 1;
    }
    assert_int_equal(decoded.count, 0);
    resume_points_fini(&points);
    buffer_fini(&encoded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_point_gives_the_rest_of_the_content),
        cmocka_unit_test(windows_that_do_not_compress_lie_further_apart),
        cmocka_unit_test(only_sound_gzip_around_plain_content_is_usable),
        cmocka_unit_test(damage_after_a_point_or_in_it_is_reported),
        cmocka_unit_test(a_huge_file_has_a_bounded_list_that_still_covers_it),
        cmocka_unit_test(a_damaged_encoding_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
