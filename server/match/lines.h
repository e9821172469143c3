/* Gives a span's lines to a matcher. A line that is too long to hold goes in overlapping windows, in which
 * literals are still counted. One thread uses it at a time. */
#ifndef HAYRAKE_MATCH_LINES_H
#define HAYRAKE_MATCH_LINES_H

#include "server/match/line_cutter.h"
#include "server/match/matcher.h"

struct lines {
    const struct patterns *patterns;
    struct matcher *matcher;
    struct line_cutter cutter; /* its open line is the latest window, if there are windows */
    bool may_start_bom;        /* the next line is the content's first */
    bool in_windows;           /* the open line is too long to hold */
    uint64_t line_offset;      /* of that line, if so */
};

/* `patterns` outlives it. False when out of memory; lines_fini() follows either way. */
bool lines_init(struct lines *lines, const struct patterns *patterns);
void lines_fini(struct lines *lines);
/* Gives back the memory that a long line took. */
void lines_shrink(struct lines *lines);
size_t lines_size_bytes(const struct lines *lines);

/* `previous` is the byte before the span, or negative at the start of the content. */
void lines_begin(struct lines *lines, int previous, uint64_t max_line_bytes, struct stop *stop);
void lines_feed(struct lines *lines, struct bytes data);
bool lines_is_open(const struct lines *lines);
/* Takes bytes up to the end of the open line, if there is one. */
void lines_overrun(struct lines *lines, struct bytes data);
void lines_end(struct lines *lines);

#endif
