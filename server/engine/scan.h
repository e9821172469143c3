/* One entry of a job's walk, from opening it to its last row. A small plain file is counted on the spot; a
 * larger one goes on as spans, and anything else as a stream. */
#ifndef HAYRAKE_ENGINE_SCAN_H
#define HAYRAKE_ENGINE_SCAN_H

#include "server/engine/state.h"

#define SCAN_PLAIN_FORMAT "plain"
#define SCAN_NO_FORMAT "none" /* of a row whose content was never seen */

struct scan {
    struct task task;
    struct job *job;
    struct slot *slot;
    struct place place;
    bool is_spent;
    bool is_shared; /* other shards may count parts of it */
    struct file file;

    /* The row being counted. */
    uint64_t *counts;
    struct outcome outcome;

    struct buffer rows; /* packed: those not yet in the window, after those that are kept for the cache */
    size_t sent_size;
    bool is_cacheable;
    struct cache_key key;
};

/* Its task is ready to run. NULL when out of memory. */
struct scan *scan_new(struct job *job, const struct walk_entry *entry, uint64_t order, bool is_shared);

/* NULL when out of memory, which goes to `outcome`. */
struct tally *scan_new_tally(const struct scan *scan, struct outcome *outcome);

/* Makes a row of `counts` and `outcome`, and clears them for the next. */
void scan_end_row(struct scan *scan, struct bytes member, const char *format);
/* Passes the rows so far on, without waiting for the file's end. */
void scan_send_rows(struct scan *scan);
/* Passes the rest on, and frees the scan. */
void scan_finish(struct scan *scan);

#endif
