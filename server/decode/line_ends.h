/* Tells text whose lines end in CR alone from text whose lines end in a newline and hold CRs, as a progress
 * bar does. Safe on any thread. */
#ifndef HAYRAKE_DECODE_LINE_ENDS_H
#define HAYRAKE_DECODE_LINE_ENDS_H

#include "proto/base/bytes.h"

/* What a text has shown up to its first newline. Zeroed, it is at the start. Quoted cells do not count, since
 * a spreadsheet that ends its rows in CR puts newlines there. */
struct line_ends {
    bool has_lone_cr;
    bool has_newline;
    uint64_t size; /* up to and with that newline */

    /* Private. */
    uint8_t previous;
    bool is_in_quotes, may_not_open_quotes;
};

/* Takes the text's next bytes. */
void line_ends_scan(struct line_ends *ends, struct bytes text);

/* Copies `text` with a newline for each CR. `out` may be where `text` is. */
void line_ends_translate(struct bytes text, uint8_t *out);

#endif
