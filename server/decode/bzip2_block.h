/* One block of a bzip2 stream, on its way from bits to content:
 *
 *     bits -> bzip2_symbols -> column -> bzip2_unsort -> text -> bzip2_runs -> content
 *
 * libbz2 takes four times as long, since it follows one row of the column at a time and waits for memory at
 * each. A block is used by one thread at a time. */
#ifndef HAYRAKE_DECODE_BZIP2_BLOCK_H
#define HAYRAKE_DECODE_BZIP2_BLOCK_H

#include "proto/base/bytes.h"

#define BZIP2_ROWS_PER_LEVEL 100000
#define BZIP2_MOST_ROWS (9 * BZIP2_ROWS_PER_LEVEL)
/* A run of rows is written this many at a time, so it may write past its end. */
#define BZIP2_ROW_STEP 8

/* The last column of the text's sorted rotations, which is its Burrows-Wheeler transform. */
struct bzip2_column {
    uint32_t size;
    uint32_t origin; /* the row of the text itself */
    bool is_randomised;
    uint32_t counts[256];
    /* The low 8 bits are the byte, and the rest count the earlier rows that have the same byte. */
    uint32_t rows[BZIP2_MOST_ROWS + BZIP2_ROW_STEP];
};

#endif
