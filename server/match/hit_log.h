/* Which patterns matched which lines of one block. One thread uses a log at a time. */
#ifndef HAYRAKE_MATCH_HIT_LOG_H
#define HAYRAKE_MATCH_HIT_LOG_H

#include "proto/base/bytes.h"

struct logged_hit {
    uint32_t newline; /* the line's, in the block */
    uint32_t id, count;
};

struct hit_log {
    struct logged_hit *hits, *spare;
    size_t count, capacity, max_count;
    uint32_t *latest; /* for each pattern, where its latest hit may be */
    bool overflowed;  /* hits were dropped, past `max_count` */
    bool failed;      /* hits were dropped, for want of memory */
};

/* One line never overflows it. False when out of memory; hit_log_fini() follows either way. */
bool hit_log_init(struct hit_log *log, size_t pattern_count);
void hit_log_fini(struct hit_log *log);
size_t hit_log_size_bytes(const struct hit_log *log);

void hit_log_clear(struct hit_log *log);
/* One pattern's hits come in the order of the lines, and those of one line are added up. */
void hit_log_add(struct hit_log *log, struct logged_hit hit);
/* Puts the hits in the order of the lines. */
void hit_log_sort(struct hit_log *log);

#endif
