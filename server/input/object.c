/* Reads an object of any kind, and judges its samples. Runs on any thread. */
#include "server/input/object.h"

#include <sys/param.h>

#include "proto/base/nul_run.h"
#include "server/input/local_file.h"
#include "server/input/remote_object.h"
#include "server/system/clock.h"

#define NULS_READ_BYTES (64 * KIB)
/* From the cache, this takes about one turn of a worker. */
#define NULS_STEP_BYTES (8 * MIB)

/* The sample that shows whether an object is wiped. */
#define WIPED_BYTES KIB
/* Too few to tell text from chance. shred fills a file's last block, so it leaves more. */
#define MIN_WIPED_BYTES 256
/* One random byte in ten is a control character that no text has. */
#define CONTROL_PART 20
/* shred's patterns repeat after 12 bits, so they take three bytes. */
#define PATTERN_BYTES 3

void object_close(struct object *object)
{
    if (object->is_open && object->is_remote)
        remote_close(object->remote);
    else if (object->is_open)
        file_close(object);
    object->is_open = false;
}

struct bytes object_read(const struct object *object, uint64_t offset, struct output_buffer room,
                         struct outcome *outcome)
{
    return object->is_remote ? remote_read(object->remote, offset, room, outcome)
                             : file_read(object, offset, room, outcome);
}

int64_t object_last_write_s(const struct object *object)
{
    return object->is_remote  ? remote_last_write_s(object->remote)
           : object->is_sized ? object->status.modified.tv_sec
                              : 0;
}

void object_set_shrunk(struct outcome *outcome)
{
    outcome_set(outcome, STATUS_CHANGED, "the file shrank while it was read");
}

static bool read_sample(const struct object *object, uint8_t *sample, struct outcome *outcome)
{
    struct output_buffer room = {sample, object->sample_size};
    return object_read(object, object->sample_offset, room, outcome).size == room.size;
}

/* logrotate's copytruncate empties a file, and a writer without O_APPEND then restores its size at once, with
 * a hole where the content was. An object that starts with such a hole is therefore sampled at its end. */
void object_keep_sample(struct object *object, struct bytes head, struct outcome *outcome)
{
    object->sample_size = object->is_remote ? 0 : bytes_first(head, sizeof object->sample).size;
    if (object->sample_size == 0)
        return;
    object->sample_offset = head.data[0] ? 0 : object->size - object->sample_size;
    if (head.data[0])
        memcpy(object->sample, head.data, object->sample_size);
    else
        (void)read_sample(object, object->sample, outcome);
}

bool object_is_untouched(const struct object *object, const struct object_status *now)
{
    const struct object_status *opened = &object->status;
    return now->size == opened->size && clock_compare(now->modified, opened->modified) == 0 &&
           clock_compare(now->changed, opened->changed) == 0;
}

bool object_verify(const struct object *object, struct outcome *outcome)
{
    if (object->is_remote)
        return remote_check(object->remote, outcome);
    struct object_status now;
    if (!object_current_status(object, &now, outcome))
        return false;
    if (object_is_untouched(object, &now))
        return true;
    uint8_t sample[OBJECT_SAMPLE_BYTES];
    if (now.size < object->status.size)
        object_set_shrunk(outcome);
    else if (read_sample(object, sample, outcome) && memcmp(sample, object->sample, object->sample_size) != 0)
        outcome_set(outcome, STATUS_CHANGED, "the file was rewritten while it was read");
    return false;
}

uint64_t object_skip_nuls(const struct object *object, uint64_t from, struct outcome *outcome)
{
    uint8_t block[NULS_READ_BYTES];
    uint64_t at = object_skip_hole(object, from), end = MIN(at + NULS_STEP_BYTES, object->size);
    for (size_t nuls = sizeof block; nuls == sizeof block && at < end; at += nuls)
        nuls = nul_run_size(
            object_read(object, at, (struct output_buffer){block, MIN(end - at, sizeof block)}, outcome));
    return at;
}

static bool is_random(struct bytes sample)
{
    size_t controls = 0, high = 0;
    for (size_t i = 0; i < sample.size; i++) {
        uint8_t byte = sample.data[i];
        controls += byte > 0 && byte < ' ' && !byte_is_one_of(byte, "\t\n\r\f\033");
        high += byte >= 0x80;
    }
    return controls > sample.size / CONTROL_PART && high > sample.size / 4;
}

static bool is_pattern(struct bytes sample)
{
    uint32_t bits = (uint32_t)sample.data[0] << 16 | (uint32_t)sample.data[1] << 8 | sample.data[2];
    return bits >> 12 == (bits & 0xfff) && bytes_start_with(sample, bytes_after(sample, PATTERN_BYTES));
}

static bool has_no_text_at(const struct object *object, uint64_t offset, uint8_t room[WIPED_BYTES])
{
    struct bytes sample =
        object_read(object, offset, (struct output_buffer){room, WIPED_BYTES}, &(struct outcome){0});
    return sample.size >= MIN_WIPED_BYTES && (is_pattern(sample) || is_random(sample));
}

bool object_is_wiped(const struct object *object)
{
    uint8_t room[WIPED_BYTES];
    if (!has_no_text_at(object, 0, room))
        return false;
    if (room[0] != 0 || !is_pattern((struct bytes){room, MIN_WIPED_BYTES}))
        return true;
    struct object_status now;
    return object_current_status(object, &now, &(struct outcome){0}) &&
           has_no_text_at(object, now.size - MIN(now.size, WIPED_BYTES), room);
}
