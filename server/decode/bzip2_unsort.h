/* Turns a bzip2 block's column back into its text. */
#ifndef HAYRAKE_DECODE_BZIP2_UNSORT_H
#define HAYRAKE_DECODE_BZIP2_UNSORT_H

#include "server/decode/bzip2_block.h"

/* A stretch of the text starts at one row in so many. */
#define BZIP2_ROWS_PER_STRETCH 512

/* Scratch space. */
struct bzip2_unsort {
    struct bzip2_stretch {
        uint32_t start, size; /* in `walked` */
        uint32_t next_row;
    } stretches[BZIP2_MOST_ROWS / BZIP2_ROWS_PER_STRETCH + 1];
    uint8_t walked[BZIP2_MOST_ROWS];
};

/* Writes a byte of `text` for each row. */
void bzip2_unsort(struct bzip2_unsort *scratch, const struct bzip2_column *column, uint8_t *text);

#endif
