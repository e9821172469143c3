/* A few scans that begin together. Small files are opened, read, counted and reported a step at a time for
 * all of them, which takes one submission for their reads and keeps each step's code in the CPU's caches. */
#ifndef HAYRAKE_ENGINE_BUNCH_H
#define HAYRAKE_ENGINE_BUNCH_H

#include "server/engine/scan.h"

struct bunch {
    struct task task;
    struct scan *scans[READER_MAX_HEADS];
    size_t count;
    size_t next; /* the first that has not begun */
};

/* An empty bunch, whose task frees it. NULL when out of memory. */
struct bunch *bunch_new(void);

#endif
