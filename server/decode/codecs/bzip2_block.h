/* One block of a bzip2 stream, on its way from bits to content:
 *
 *     bits -> bzip2_symbols -> column -> bzip2_unsort -> text -> bzip2_runs -> content
 *
 * libbz2 takes several times as long, since it follows one row of the column at a time and waits for memory
 * at each. A block is used by one thread at a time. */
#ifndef HAYRAKE_DECODE_CODECS_BZIP2_BLOCK_H
#define HAYRAKE_DECODE_CODECS_BZIP2_BLOCK_H

#include "proto/base/bytes.h"

#define BZIP2_ROWS_PER_LEVEL 100000
#define BZIP2_MOST_ROWS (9 * BZIP2_ROWS_PER_LEVEL)
#define BZIP2_ROW_BYTES 3
#define BZIP2_SECTION_ROWS (UINT16_MAX + 1)
/* A run of rows is written this many at a time, so it may write past its end. */
#define BZIP2_ROW_STEP 8

/* The last column of the text's sorted rotations, which is its Burrows-Wheeler transform. */
struct bzip2_column {
    /* A row is its byte, and then the low 16 bits of its rank: the number of earlier rows with the same byte.
     */
    uint8_t rows[(BZIP2_MOST_ROWS + BZIP2_ROW_STEP) * BZIP2_ROW_BYTES];
    uint32_t size;
    uint32_t origin; /* the row of the text itself */
    bool is_randomised;
    uint32_t counts[256];
    /* The counts before each section, which tell the rest of a rank in it. */
    uint32_t earlier_counts[BZIP2_MOST_ROWS / BZIP2_SECTION_ROWS + 1][256];
};
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "rows are read and written as words");

#endif
