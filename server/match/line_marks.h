/* Counts the different lines that are marked, in blocks that come in order. One thread uses it at a time. */
#ifndef HAYRAKE_MATCH_LINE_MARKS_H
#define HAYRAKE_MATCH_LINE_MARKS_H

#include "proto/base/buffer.h"

/* Zero it to start. */
struct line_marks {
    uint64_t count;
    struct buffer bits; /* one for each byte of the block at hand, set for a marked line's newline */
    uint64_t last_line; /* one more than the latest key of line_marks_add_last() */
};

static inline void line_marks_fini(struct line_marks *marks)
{
    buffer_fini(&marks->bits);
}

static inline void line_marks_clear(struct line_marks *marks)
{
    marks->count = marks->last_line = 0;
    if (marks->bits.failed)
        buffer_fini(&marks->bits);
}

static inline void line_marks_begin_block(struct line_marks *marks)
{
    buffer_truncate(&marks->bits, 0);
}

/* Marks a line of the block at hand, other than its last. False when out of memory. */
static inline bool line_marks_add(struct line_marks *marks, size_t newline)
{
    if (newline / 8 >= marks->bits.size) {
        size_t more = newline / 8 - marks->bits.size + KIB;
        uint8_t *room = buffer_reserve(&marks->bits, more);
        if (!room)
            return false;
        memset(room, 0, more);
        buffer_commit(&marks->bits, more);
    }
    uint8_t *byte = &marks->bits.data[newline / 8], bit = (uint8_t)(1 << newline % 8);
    marks->count += !(*byte & bit);
    *byte |= bit;
    return true;
}

/* Marks a block's last line, which may be of any length and may go on in later blocks. `key` is the offset of
 * one of its bytes, and is the same each time. */
static inline void line_marks_add_last(struct line_marks *marks, uint64_t key)
{
    marks->count += marks->last_line != key + 1;
    marks->last_line = key + 1;
}

#endif
