/* jemalloc's controls and stats. A build with a sanitizer has that sanitizer's allocator instead. */
#ifndef HAYRAKE_SYSTEM_ALLOCATOR_H
#define HAYRAKE_SYSTEM_ALLOCATOR_H

#include <stdbool.h>
#include <stdint.h>

/* All zero without jemalloc. */
struct allocator_stats {
    uint64_t allocated_bytes, active_bytes, resident_bytes, mapped_bytes, retained_bytes, metadata_bytes;
    uint64_t background_threads;
};

/* "jemalloc" or "system". */
const char *allocator_name(void);
/* Starts the thread that gives unused memory back to the system while the daemon is idle. */
bool allocator_start_background_thread(void);
/* jemalloc keeps freed pages for ten seconds. This lets the top quota count them, and have them returned at
 * once when memory is short. Call it before any other thread starts. */
void allocator_join_quota(void);
void allocator_read_stats(struct allocator_stats *stats);

#endif
