/* Looks for text at a file's two ends. Runs on any thread. */
#include "server/input/wiped.h"

#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/bytes.h"

#define SAMPLE_BYTES KIB
/* Too few to tell text from chance. shred fills a file's last block, so it leaves more. */
#define MIN_SAMPLE_BYTES 256
/* One random byte in ten is a control character that no text has. */
#define CONTROL_PART 20
/* shred's patterns repeat after 12 bits, so they take three bytes. */
#define PATTERN_BYTES 3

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

static bool has_no_text_at(int descriptor, off_t offset, uint8_t room[SAMPLE_BYTES])
{
    ssize_t size = pread(descriptor, room, SAMPLE_BYTES, offset);
    struct bytes sample = {room, (size_t)size};
    return size >= MIN_SAMPLE_BYTES && (is_pattern(sample) || is_random(sample));
}

bool file_is_wiped(int descriptor)
{
    uint8_t room[SAMPLE_BYTES];
    if (!has_no_text_at(descriptor, 0, room))
        return false;
    if (room[0] != 0 || !is_pattern((struct bytes){room, MIN_SAMPLE_BYTES}))
        return true;
    struct stat status;
    off_t sample_bytes = SAMPLE_BYTES;
    return fstat(descriptor, &status) == 0 &&
           has_no_text_at(descriptor, status.st_size > sample_bytes ? status.st_size - sample_bytes : 0,
                          room);
}
