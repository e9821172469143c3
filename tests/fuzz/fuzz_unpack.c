/* Detection, and the framing of streams and archives. Any input ends in rows, and the same rows however it is
 * cut into pieces and whether or not helpers take part. */
#include <sanitizer/asan_interface.h>
#include <stdio.h>

#include "tests/unit/unpack_trial.h"

/* A few bytes can expand without end, and a stop is the only answer to that. */
#define MOST_CONTENT_BYTES (512 * KIB)
#define MOST_STEPS 20000
#define DECODER_BYTES (24 * MIB)
/* The helpers are asked only for an input that is long enough to share out. */
#define REPEATED_BYTES (17 * KIB)
#define REPEAT_SETTING 0xe8

/* For a zip member, libarchive reserves whatever dictionary the data names, and touches only as much as was
 * leased. The sanitizer would touch it all, so such a request fails here. */
const char *__asan_default_options(void) // NOLINT(bugprone-reserved-identifier)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=64:quarantine_size_mb=16";
}

/* False if it had to be stopped. */
static bool run(struct trial *trial)
{
    trial_start(trial);
    trial->stop.deadline_ns = clock_now_ns() + 50 * NS_PER_MS;
    trial->stop.deadline_reason = "too slow";
    for (int steps = 0; steps < MOST_STEPS && trial->content_bytes < MOST_CONTENT_BYTES; steps++) {
        enum unpack_event event = trial_step(trial);
        REQUIRE(event != UNPACK_WAIT);
        if (event == UNPACK_DONE)
            break;
    }
    stop_request(&trial->stop, "too long");
    trial_finish(trial);
    return trial->worst_status != STATUS_CANCELLED;
}

/* The last byte holds the settings, so that a real file needs only one more to be a seed. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"a", "a.zip", "a.lzma", "a.br"};
    static const size_t largest_pieces[] = {3, 100, 5000, 0};
    if (size < 2)
        return 0;
    unsigned settings = data[size - 1];
    struct buffer input = {0};
    do
        buffer_add(&input, (struct bytes){data, size - 1});
    while (settings == REPEAT_SETTING && input.size < REPEATED_BYTES);

    struct trial plain = {.input = buffer_bytes(&input),
                          .name = names[settings & 3],
                          .can_seek = settings >> 4 & 1,
                          .decoder_bytes = DECODER_BYTES};
    struct trial awkward = plain;
    awkward.largest_piece = largest_pieces[settings >> 2 & 3];
    awkward.has_helpers = settings == REPEAT_SETTING;
    awkward.seed = size;
    if (run(&plain) && run(&awkward) &&
        !bytes_equal(buffer_bytes(&plain.rows), buffer_bytes(&awkward.rows))) {
        (void)fprintf(stderr, "%s\ndiffers from\n%s", buffer_text(&plain.rows), buffer_text(&awkward.rows));
        abort();
    }
    struct content_doubts doubts;
    if (content_is_plain(&(struct content_options){0}, &(struct object){.size = input.size}, plain.input,
                         bytes_of(plain.name), &doubts))
        REQUIRE(plain.worst_status == STATUS_CANCELLED ||
                (plain.content_bytes == input.size && strstr(buffer_text(&plain.rows), "|plain|ok|")));
    buffer_fini(&plain.rows);
    buffer_fini(&awkward.rows);
    buffer_fini(&input);
    return 0;
}
