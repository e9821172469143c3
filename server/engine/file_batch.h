/* A few scans that begin together. Small files are opened, read, counted and reported a step at a time for
 * all of them, which takes one submission for their reads and keeps each step's code in the CPU's caches. */
#ifndef HAYRAKE_ENGINE_FILE_BATCH_H
#define HAYRAKE_ENGINE_FILE_BATCH_H

#include "server/engine/scan.h"

struct file_batch {
    struct task task;
    struct scan *scans[READER_MAX_HEADS];
    size_t count;
    size_t next; /* the first that has not begun */
};

/* An empty batch, whose task frees it. NULL when out of memory. */
struct file_batch *file_batch_new(void);

#endif
