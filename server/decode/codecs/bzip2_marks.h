/* The 48-bit marks that start each block of a bzip2 stream, and its end. They lie at any bit.
 *
 * A seam is the place, on a whole byte, where 8 to 15 bits of a mark have been passed. The earlier block
 * has ended by then, and the rest of the mark tells its own shift, so decoding can start there with no other
 * knowledge. Safe on any thread. */
#ifndef HAYRAKE_DECODE_CODECS_BZIP2_MARKS_H
#define HAYRAKE_DECODE_CODECS_BZIP2_MARKS_H

#include "proto/base/bytes.h"

#define BZIP2_BLOCK_MARK UINT64_C(0x314159265359)
#define BZIP2_END_MARK UINT64_C(0x177245385090)
#define BZIP2_MARK_BITS 48

/* After a seam, the rest of the mark and the checksum that follows it end within this many bytes. */
#define BZIP2_SEAM_BYTES 9

struct bzip2_seam {
    bool is_end;
    unsigned spare_bits; /* at the end of the BZIP2_SEAM_BYTES, which belong to what follows */
    uint32_t checksum;   /* of the block, or of the stream that ends */
};

/* `in` starts at a seam and has BZIP2_SEAM_BYTES or more. False if no mark is there. */
bool bzip2_read_seam(struct bytes in, struct bzip2_seam *seam);

/* Whether a mark starts `back_bits` (up to 15) before `in`, as far as `in` shows. `before` is the two bytes
 * before `in`. */
bool bzip2_mark_starts(uint16_t before, unsigned back_bits, struct bytes in);

/* The first seam at `*offset` or later whose BZIP2_SEAM_BYTES are in `all`. If there is none, `*offset` is
 * where to go on once more has come. `*offset` is at least 2. */
bool bzip2_find_seam(struct bytes all, size_t *offset, struct bzip2_seam *seam);

#endif
