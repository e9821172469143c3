/* Turns a bzip2 block's column back into its text. */
#ifndef HAYRAKE_DECODE_CODECS_BZIP2_UNSORT_H
#define HAYRAKE_DECODE_CODECS_BZIP2_UNSORT_H

#include "server/decode/codecs/bzip2_block.h"

/* A stretch of the text starts at one row in so many. */
#define BZIP2_ROWS_PER_STRETCH 512
/* Stretches that are walked at once. */
#define BZIP2_LANES 32

/* Scratch space. */
struct bzip2_unsort {
    /* One for the start of each stretch, and then those of the few stretches that are walked in parts. */
    struct bzip2_piece {
        uint32_t start, size; /* in `walked` */
        uint32_t before;      /* the piece before it in the text */
    } pieces[BZIP2_MOST_ROWS / BZIP2_ROWS_PER_STRETCH + 1 + 2 * BZIP2_LANES];
    uint8_t walked[BZIP2_MOST_ROWS];
};

/* The text has a byte for each row, and takes the place of the rows. */
struct bytes bzip2_unsort(struct bzip2_unsort *scratch, struct bzip2_column *column);

#endif
