/* Reads a bzip2 block's tables and Huffman codes into its column, from input that comes in pieces. */
#ifndef HAYRAKE_DECODE_CODECS_BZIP2_SYMBOLS_H
#define HAYRAKE_DECODE_CODECS_BZIP2_SYMBOLS_H

#include "server/decode/codecs/bzip2_block.h"

#define BZIP2_MOST_TABLES 6
#define BZIP2_MOST_SELECTORS (1 << 15)
/* Two for runs, the places of 255 bytes behind the front one, and the end of the block. */
#define BZIP2_MOST_SYMBOLS 258
#define BZIP2_LONGEST_CODE_BITS 20
#define BZIP2_SHORT_CODE_BITS 10

/* `at` counts bits from the start of `bytes`, the high bit of each byte first. */
struct bzip2_bits {
    struct bytes bytes;
    size_t at;
};

/* A code's entry holds its symbol and its length. */
struct bzip2_table {
    uint16_t short_entries[1 << BZIP2_SHORT_CODE_BITS]; /* by the next bits; 0 where the code is longer */
    uint16_t entries[BZIP2_MOST_SYMBOLS];               /* in the order of the codes */
    /* By length: the first of its entries, and its first code, padded to the longest length. */
    uint32_t first_entries[BZIP2_LONGEST_CODE_BITS + 2], first_codes[BZIP2_LONGEST_CODE_BITS + 2];
};

struct bzip2_symbols {
    enum {
        BZIP2_AT_HEAD,
        BZIP2_IN_SELECTORS,
        BZIP2_IN_LENGTHS,
        BZIP2_IN_CODES
    } place;
    uint32_t most_rows;
    unsigned symbol_count, table_count, selector_count;
    unsigned done;        /* of the selectors, lengths or codes */
    unsigned code_length; /* so far, of the symbol whose length is being read */
    unsigned run_bits;    /* the digits so far of the run that is being read */
    uint8_t recent_tables[BZIP2_MOST_TABLES], recent_bytes[256]; /* the latest first */
    uint8_t lengths[BZIP2_MOST_SYMBOLS];
    uint8_t selectors[BZIP2_MOST_SELECTORS]; /* the table for each 50 codes */
    struct bzip2_table tables[BZIP2_MOST_TABLES];
};

enum bzip2_reading {
    BZIP2_READ,
    BZIP2_NEEDS_BITS, /* at most 40 bytes are left, and the next call must start with them */
    BZIP2_INVALID
};

/* For the block whose checksum has just been passed. `level` is from 1 to 9. */
void bzip2_symbols_start(struct bzip2_symbols *symbols, unsigned level);
/* Moves `bits` on. After BZIP2_READ the column is whole, and its origin is one of its rows. */
enum bzip2_reading bzip2_symbols_read(struct bzip2_symbols *symbols, struct bzip2_bits *bits,
                                      struct bzip2_column *column);

#endif
