/* Hashes of the lines before a place in a text, by which that place is found again after the text has been
 * edited and every offset has moved. */
#ifndef HAYRAKE_FOLLOW_LAST_LINES_H
#define HAYRAKE_FOLLOW_LAST_LINES_H

#include "server/follow/log_text.h"

#define LAST_LINES_MAX 16

struct last_lines {
    uint32_t count;
    uint32_t hashes[LAST_LINES_MAX]; /* the latest first; the lowest bit marks a distinctive line */
};

/* Failure shows in the text's outcome, here and below. */
struct last_lines last_lines_before(struct log_text *text, uint64_t offset);

/* How many of them another log is unlikely to have: those that are neither indented nor repeated. */
uint32_t last_lines_distinctive(const struct last_lines *lines);

struct lines_found {
    uint32_t count; /* how many of the distinctive ones, in their order */
    uint64_t end;   /* of the latest line found, be it distinctive or not */
};

/* Reads the whole text for the place that has most of the lines. Of equal ones it takes that nearest to
 * `offset`. */
struct lines_found last_lines_find(const struct last_lines *lines, struct log_text *text, uint64_t offset);

#endif
