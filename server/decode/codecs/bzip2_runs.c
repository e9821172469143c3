/* The runs in a bzip2 block's text. Runs on any worker. */
#include "server/decode/codecs/bzip2_runs.h"

#define EVERY_BYTE (UINT64_MAX / UINT8_MAX)

static uint64_t word_at(const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

/* How many of the next 8 bytes come before any run. Reads the 3 after them too. */
static size_t count_single_bytes(const uint8_t *data)
{
    uint64_t first = word_at(data);
    uint64_t differences =
        (first ^ word_at(data + 1)) | (first ^ word_at(data + 2)) | (first ^ word_at(data + 3));
    uint64_t runs = (differences - EVERY_BYTE) & ~differences & EVERY_BYTE << 7;
    return runs ? (size_t)__builtin_ctzll(runs) / 8 : sizeof first;
}

size_t bzip2_runs_expand(struct bytes *text, struct output_buffer out)
{
    const uint8_t *data = text->data;
    size_t left = text->size, written = 0;
    while (left > 0 && written + BZIP2_LONGEST_RUN_BYTES <= out.size) {
        size_t singles;
        if (left >= sizeof(uint64_t) + BZIP2_RUN_BYTES) {
            singles = count_single_bytes(data);
            memcpy(out.data + written, data, sizeof(uint64_t));
        } else {
            singles = left < BZIP2_RUN_BYTES || memcmp(data, data + 1, BZIP2_RUN_BYTES - 1) != 0;
            out.data[written] = data[0];
        }
        size_t read = singles, size = singles;
        if (singles == 0) {
            if (left == BZIP2_RUN_BYTES)
                break;
            read = BZIP2_RUN_BYTES + 1;
            size = BZIP2_RUN_BYTES + (size_t)data[BZIP2_RUN_BYTES];
            memset(out.data + written, data[0], size);
        }
        data += read;
        left -= read;
        written += size;
    }
    *text = (struct bytes){data, left};
    return written;
}
