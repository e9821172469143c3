/* The daemon's standing queries. Each has a thread that runs its follower, and leaves what a scrape shows.
 * The calls are for the loop's thread. */
#ifndef HAYRAKE_DAEMON_STANDING_H
#define HAYRAKE_DAEMON_STANDING_H

#include "server/follow/queries_file.h"
#include "server/system/stop.h"

struct standing_thread;

/* All that it points to outlives the standing queries. */
struct standing_setup {
    struct engine *engine;
    const struct roots *roots;
    int state_directory; /* or -1 */
    uint64_t max_series;
};

/* Zeroed, there are none. */
struct standing {
    struct queries_file file; /* the caller reads it, before the process is confined */

    /* Private. */
    struct stop stop;
    struct standing_thread *threads;
    size_t count;
};

/* Compiles the queries and restores their counters. After a failure of either call the process must end. */
bool standing_prepare(struct standing *standing, const struct standing_setup *setup, struct error *error);
bool standing_start(struct standing *standing, struct error *error);
/* Stops the threads, which save what they have. False if one is stuck in a read, and nothing was freed. */
bool standing_fini(struct standing *standing);

/* It also asks for an early pass. */
void standing_add_metrics(struct standing *standing, struct buffer *out);

#endif
