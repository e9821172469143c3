/* Files that change under a reader, at a chosen moment. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/input/reader.h"

#define FILE_BYTES (3 * MIB + 100)

struct reading {
    uint64_t seen, letters;
    bool is_sound;
    struct outcome outcome;
};

static void fill(int descriptor, uint64_t offset, size_t size)
{
    void *letters = malloc(size);
    assert_non_null(letters);
    memset(letters, 'x', size);
    assert_int_equal(pwrite(descriptor, letters, size, (off_t)offset), size);
    free(letters);
}

/* Reads a file of letters, after a hole, to its end, and calls `change` after the first piece. */
static struct reading read_changing(enum io_mode mode, size_t hole_bytes, void (*change)(int descriptor))
{
    FILE *temporary = tmpfile();
    assert_non_null(temporary);
    int descriptor = fileno(temporary);
    fill(descriptor, hole_bytes, FILE_BYTES - hole_bytes);
    /* Timestamps move in ticks, and the change must fall in a later one. */
    assert_int_equal(futimens(descriptor, (struct timespec[]){{1, 0}, {1, 0}}), 0);

    struct reading reading = {0};
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct object file;
    assert_true(place_open_path(path, NULL, &file, &reading.outcome));
    file.local.is_mapped = mode == IO_MMAP;
    struct reader *reader =
        reader_new(&(struct reader_settings){.uses_ring = mode == IO_URING, .fixed_buffers = 1});
    if (!reader)
        skip(); /* io_uring is refused here */
    object_keep_sample(&file, reader_peek(reader, &file, 0, KIB, &reading.outcome), &reading.outcome);

    reader_begin(reader, &file, 0, file.size);
    for (struct bytes piece; reader_next(reader, &piece, &reading.outcome); reading.seen += piece.size) {
        for (size_t i = 0; i < piece.size; i++)
            reading.letters += piece.data[i] == 'x';
        if (reading.seen == 0)
            change(descriptor);
    }
    reading.is_sound = reader_end(reader, &reading.outcome);
    assert_false(object_verify(&file, &reading.outcome));
    reader_free(reader);
    object_close(&file);
    assert_int_equal(fclose(temporary), 0);
    return reading;
}

static void grow(int descriptor)
{
    fill(descriptor, FILE_BYTES, MIB);
}

static void cut_in_the_middle(int descriptor)
{
    assert_int_equal(ftruncate(descriptor, 2 * MIB + 1), 0);
}

static void cut_within_the_last_page(int descriptor)
{
    assert_int_equal(ftruncate(descriptor, FILE_BYTES - 1), 0);
}

static void empty_and_write_on(int descriptor)
{
    assert_int_equal(ftruncate(descriptor, 0), 0);
    fill(descriptor, FILE_BYTES, 1);
}

static void a_growing_file_is_counted_up_to_its_size_when_opened(void **state)
{
    struct reading reading = read_changing(*(enum io_mode *)*state, 0, grow);
    assert_int_equal(reading.outcome.status, STATUS_OK);
    assert_true(reading.is_sound);
    assert_int_equal(reading.seen, FILE_BYTES);
    assert_int_equal(reading.letters, FILE_BYTES);
}

static void a_shrinking_file_is_changed_and_lends_no_invented_byte(void **state)
{
    void (*const cuts[])(int) = {cut_in_the_middle, cut_within_the_last_page};
    for (size_t i = 0; i < LENGTH_OF(cuts); i++) {
        struct reading reading = read_changing(*(enum io_mode *)*state, 0, cuts[i]);
        assert_int_equal(reading.outcome.status, STATUS_CHANGED);
        assert_true(reading.letters < FILE_BYTES);
        assert_int_equal(reading.is_sound, reading.seen == reading.letters);
    }
}

static void a_file_that_was_emptied_and_has_its_size_again_is_changed(void **state)
{
    for (size_t hole_bytes = 0; hole_bytes <= MIB; hole_bytes += MIB) {
        struct reading reading = read_changing(*(enum io_mode *)*state, hole_bytes, empty_and_write_on);
        assert_int_equal(reading.outcome.status, STATUS_CHANGED);
    }
}

/* cmocka takes SIGBUS over anew for each test, so the one that needs the mapping's handler comes first. */
int main(void)
{
    enum io_mode modes[] = {IO_URING, IO_PREAD, IO_MMAP};
    int failures = 0;
    for (size_t i = 0; i < LENGTH_OF(modes); i++) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(a_shrinking_file_is_changed_and_lends_no_invented_byte, &modes[i]),
            cmocka_unit_test_prestate(a_growing_file_is_counted_up_to_its_size_when_opened, &modes[i]),
            cmocka_unit_test_prestate(a_file_that_was_emptied_and_has_its_size_again_is_changed, &modes[i]),
        };
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
