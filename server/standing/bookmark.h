/* How far a log has been counted, with hashes by which that text is known again in any file. */
#ifndef HAYRAKE_STANDING_BOOKMARK_H
#define HAYRAKE_STANDING_BOOKMARK_H

#include "server/standing/last_lines.h"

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
    bool needs_start;    /* what follows can be read only after all that comes before */
    bool is_verbatim;    /* it comes from a saved state of version 1, and lies in the verbatim text */

    /* Whether it is the end of a record in JSON that has no lines, with the lead of its record_place. */
    bool ends_record;
    uint64_t lead_from, lead_to;
};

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
bool bookmark_fits_file(const struct bookmark *bookmark, int descriptor);
/* The `head` of a bookmark at `offset`. */
uint64_t bookmark_head_hash(const struct log_text *text, uint64_t offset);
/* Whether the text, which may be shorter, has the same sample at its start. */
bool bookmark_fits_head(const struct bookmark *bookmark, const struct log_text *text);
bool bookmark_fits_opening(const struct bookmark *bookmark, const struct log_text *text);

#endif
