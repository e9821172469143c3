/* The marks in a bzip2 stream. Runs on any worker. */
#include "server/decode/codecs/bzip2_marks.h"

#include "server/decode/codecs/codec.h"

#define REST_BYTES 5 /* hold what a seam leaves of a mark: 40 bits, less the spare ones */

static const uint64_t marks[] = {BZIP2_BLOCK_MARK, BZIP2_END_MARK};

static uint64_t low_bits(uint64_t value, unsigned count)
{
    return value & ((UINT64_C(1) << count) - 1);
}

bool bzip2_read_seam(struct bytes in, struct bzip2_seam *seam)
{
    uint64_t rest = big_endian(in.data, REST_BYTES), last = big_endian(in.data + REST_BYTES - 1, 5);
    for (unsigned spare = 0; spare < 8; spare++) {
        for (size_t i = 0; i < LENGTH_OF(marks); i++) {
            if (rest >> spare == low_bits(marks[i], 8 * REST_BYTES - spare)) {
                *seam = (struct bzip2_seam){marks[i] == BZIP2_END_MARK, spare, (uint32_t)(last >> spare)};
                return true;
            }
        }
    }
    return false;
}

bool bzip2_mark_starts(uint16_t before, unsigned back_bits, struct bytes in)
{
    in = bytes_first(in, BZIP2_MARK_BITS / 8);
    uint64_t bits = low_bits(before, back_bits) << 8 * in.size | big_endian(in.data, in.size);
    unsigned count = back_bits + 8 * (unsigned)in.size;
    unsigned shown = count < BZIP2_MARK_BITS ? count : BZIP2_MARK_BITS;
    bits >>= count - shown;
    return bits == marks[0] >> (BZIP2_MARK_BITS - shown) || bits == marks[1] >> (BZIP2_MARK_BITS - shown);
}

bool bzip2_find_seam(struct bytes all, size_t *offset, struct bzip2_seam *seam)
{
    bool may_follow_seam[256] = {0};
    for (unsigned spare = 0; spare < 8; spare++) {
        for (size_t i = 0; i < LENGTH_OF(marks); i++)
            may_follow_seam[(uint8_t)(marks[i] >> (32 - spare))] = true;
    }
    size_t at = *offset;
    for (; at + BZIP2_SEAM_BYTES <= all.size; at++) {
        if (may_follow_seam[all.data[at]] && bzip2_read_seam(bytes_after(all, at), seam) &&
            bzip2_mark_starts((uint16_t)big_endian(all.data + at - 2, 2), 8 + seam->spare_bits,
                              bytes_after(all, at)))
            break;
    }
    *offset = at;
    return at + BZIP2_SEAM_BYTES <= all.size;
}
