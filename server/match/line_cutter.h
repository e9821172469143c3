/* Cuts a span's pieces into blocks of whole lines. Lines stay where they lie, and only one that crosses
 * pieces is copied. One thread uses a cutter at a time.
 *
 * By default a line above the limit is left out, wherever the pieces end. The NULs that a crash leaves at a
 * line's start do not count towards the limit, and a copied line lacks them, though it keeps its offset. */
#ifndef HAYRAKE_MATCH_LINE_CUTTER_H
#define HAYRAKE_MATCH_LINE_CUTTER_H

#include "proto/base/buffer.h"

/* Zeroed before its first use. */
struct line_cutter {
    uint64_t max_line_bytes;
    /* If this is set, no byte is left out: a line above the limit is a block by itself, and one that outgrows
     * this size is given in parts. */
    uint64_t max_open_bytes;
    uint64_t offset;      /* in the content, of the next byte */
    uint64_t open_offset; /* of the line at hand, if it is open */
    struct buffer open;   /* that line so far; `failed` once memory ran out */
    enum cutter_state {
        CUTTER_BETWEEN_LINES,
        CUTTER_HOLDING,
        CUTTER_IN_LONG_LINE,
        CUTTER_IN_FOREIGN_LINE /* it began before the span */
    } state;
};

struct line_cut {
    enum cut_kind {
        CUT_LINES,
        CUT_LONG_LINE,   /* one line was left out */
        CUT_LINE_PART,   /* `open` is full, or has failed to take `lines`; the caller makes room in it */
        CUT_FOREIGN_LINE /* the line that began before the span has ended */
    } kind;
    struct bytes lines; /* valid until the next call */
    uint64_t offset;
};

void line_cutter_fini(struct line_cutter *cutter);
/* Gives back the memory that a long line took. */
void line_cutter_shrink(struct line_cutter *cutter);
void line_cutter_begin(struct line_cutter *cutter, uint64_t offset, bool is_at_line_start,
                       uint64_t max_line_bytes);

/* Takes bytes off `data`, and gives what they complete. False once they are used up. */
bool line_cutter_next(struct line_cutter *cutter, struct bytes *data, struct line_cut *cut);
/* At the end of the content: the line that has no newline, which may be empty. */
struct line_cut line_cutter_end(struct line_cutter *cutter);

/* Whether a line that began since line_cutter_begin() still lacks its end. */
static inline bool line_cutter_is_open(const struct line_cutter *cutter)
{
    return cutter->state == CUTTER_HOLDING || cutter->state == CUTTER_IN_LONG_LINE;
}

#endif
