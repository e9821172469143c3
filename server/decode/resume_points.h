/* Places in a gzip file from which it can be decoded without what comes before them. They are collected while
 * the file is decoded, and their encoding is the same on every machine. One thread changes a list at a time.
 */
#ifndef HAYRAKE_DECODE_RESUME_POINTS_H
#define HAYRAKE_DECODE_RESUME_POINTS_H

#include "proto/base/buffer.h"
#include "server/decode/detect/text_check.h"

/* Points lie at least this far apart in the content, and take at most 0.25% of its size when encoded. */
#define RESUME_SPACING_BYTES (2 * MIB)
#define RESUME_CONTENT_PER_BYTE 400
/* Past this, every second point is dropped. A log reaches it at some 5 GiB. */
#define RESUME_POINTS_MAX_BYTES (16 * MIB)

struct resume_point {
    uint64_t stored_offset;  /* in the file */
    uint64_t content_offset; /* in what it decodes to; as a rule inside a line */
    struct bytes state;      /* the codec's, which the list owns; empty at the start of a stream */
};

/* A zeroed list is empty. */
struct resume_points {
    struct resume_point *items; /* in order; the start of the file is not one */
    size_t count;
    /* Set when the file has turned out wholly sound, and is gzip around plain content and nothing else. */
    bool is_usable;
    /* Of a usable list: what a scan that starts in the middle, or stops there, would not learn. */
    uint64_t content_bytes;
    enum text_fault tail_fault;

    /* Private to resume_points.c. */
    size_t capacity;
    struct buffer encoding; /* of a list that was decoded; its states lie in it */
    uint64_t encoded_bytes; /* at most */
    uint64_t due_offset;
    unsigned thinnings;
};

void resume_points_fini(struct resume_points *points);

/* For the decoder: whether a point is wanted by now. */
bool resume_points_are_due(const struct resume_points *points, uint64_t content_offset);
/* Adds a copy, unless it would take too much, or memory is short. */
void resume_points_offer(struct resume_points *points, struct resume_point point);

/* For the decoder, once the file has turned out sound. */
void resume_points_finish(struct resume_points *points, uint64_t content_bytes, enum text_fault tail_fault);

/* The last point at or before `content_offset`; NULL if that is the start of the file. */
const struct resume_point *resume_points_find(const struct resume_points *points, uint64_t content_offset);
/* Where a span that starts at `from` should end, to be about `bytes` long and to let the next start cheaply.
 */
uint64_t resume_points_span_end(const struct resume_points *points, uint64_t from, uint64_t bytes);

/* For a usable list. Failure shows in `out->failed`. */
void resume_points_encode(const struct resume_points *points, struct buffer *out);
/* Into an empty list, which takes over `encoded` and leaves it empty. Both stay as they are if it is damaged
 * or of another version, or memory is short. No point may be offered afterwards. */
bool resume_points_decode(struct resume_points *points, struct buffer *encoded);

#endif
