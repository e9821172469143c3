/* How far a log has been counted, with hashes by which that text is known again in any file. */
#ifndef HAYRAKE_FOLLOW_BOOKMARK_H
#define HAYRAKE_FOLLOW_BOOKMARK_H

#include "server/follow/last_lines.h"
#include "server/layouts/cursor.h"

/* Of the text at the start, and of that before the offset. */
#define BOOKMARK_SAMPLE_BYTES KIB
/* Two logs may well share less text than this by chance. */
#define BOOKMARK_DISTINCTIVE_BYTES 128

/* A zeroed one is at the start, and fits any text. */
struct bookmark {
    uint64_t offset;
    uint64_t opening, head, tail;
    struct last_lines last_lines;
    bool is_distinctive; /* another log would hardly start so: it is neither tiny nor one line repeated */
    bool is_verbatim;    /* it comes from a saved state of version 1, and lies in the verbatim text */

    /* How to read on. Without a digest there is no cursor, and all before the offset was counted. */
    uint64_t layout_digest;
    struct cursor cursor;
    unsigned waiting_streams; /* a bit for each whose open event has not been counted */
};

/* Whether more of one text has been counted at `bookmark` than at `other`. */
static inline bool bookmark_is_ahead(const struct bookmark *bookmark, const struct bookmark *other)
{
    return bookmark->offset != other->offset ? bookmark->offset > other->offset
                                             : (other->waiting_streams & ~bookmark->waiting_streams) != 0;
}

/* The `opening` of a bookmark in this text is one of these: the hash of the first line, or, if the bookmark
 * lies within that, of its start. */
struct openings {
    uint64_t line, start;
};
struct openings bookmark_openings(const struct log_text *text);

/* Failure shows in the text's outcome, here and below. */
struct bookmark bookmark_at(struct log_text *text, uint64_t offset);
bool bookmark_fits(const struct bookmark *bookmark, struct log_text *text);
/* Whether the file starts with the bookmark's sample, byte for byte. False for a bookmark at the start. */
bool bookmark_fits_file(const struct bookmark *bookmark, const struct object *object);
/* The `head` of a bookmark at `offset`. */
uint64_t bookmark_head_hash(const struct log_text *text, uint64_t offset);
/* Whether the text, which may be shorter, has the same sample at its start. */
bool bookmark_fits_head(const struct bookmark *bookmark, const struct log_text *text);
bool bookmark_fits_opening(const struct bookmark *bookmark, const struct log_text *text);

#endif
