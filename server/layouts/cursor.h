/* A place in a text that may grow, with all that is needed to read on from there as if the text had been read
 * from its start. It holds only offsets: a few earlier lines, its lead, are read again. Safe on any thread.
 */
#ifndef HAYRAKE_LAYOUTS_CURSOR_H
#define HAYRAKE_LAYOUTS_CURSOR_H

#include "proto/base/wire.h"

/* A container's stdout and stderr. Any other layout has only the first. */
#define CURSOR_STREAMS 2

/* A zeroed one is at the start. */
struct cursor {
    uint64_t offset;        /* at the start of a line, or at the end of a record */
    bool is_after_document; /* all that was read after it closes the brackets around the records */

    /* What later events depend on: W3C's latest #Fields line, or the text that opens the arrays around the
     * records. Its own events are not given again. */
    struct byte_range context;

    struct cursor_stream {
        /* From the first to the last line of the event that a later line may continue, or empty. Lines of the
         * other stream may lie between them. */
        struct byte_range open_event;
        bool is_unfinished; /* more of it is due, as after a partial line or an open quote */
        bool is_unknown;    /* the reading began after the stream's last line */
    } streams[CURSOR_STREAMS];
};

/* The next bytes to read, from `position` on: a part of the lead, or else all that follows the cursor. */
struct byte_range cursor_next_piece(const struct cursor *cursor, uint64_t position);
/* Where the first open event starts; else its offset. */
uint64_t cursor_first_open(const struct cursor *cursor);
/* Adds what another span knows of the same place. */
void cursor_join(struct cursor *cursor, const struct cursor *other);

void cursor_encode(const struct cursor *cursor, struct buffer *out);
struct cursor cursor_decode(struct wire *in);

#endif
