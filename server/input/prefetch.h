/* Waiting for a remote object without holding a worker. A read of any object works without these calls, but
 * then its thread waits. For a local object, a call answers at once that all is at hand, unless it is marked
 * "Remote only".
 *
 * A waiter waits for one thing at a time. After a stop nothing more is fetched, and nothing is waited for. */
#ifndef HAYRAKE_INPUT_PREFETCH_H
#define HAYRAKE_INPUT_PREFETCH_H

#include "proto/base/wait_list.h"
#include "server/input/object.h"

/* The windows of one reader. At 30 ms a request, two cores stood idle for a third of the time with one, and
 * three were no faster than two. */
#define PREFETCH_MAX_DEPTH 2
#define PREFETCH_MAX_PARTS 12
/* The first part of a large object, which holds all that a scan looks at first, and the most for a sample. */
#define PREFETCH_SMALL_BYTES (256 * KIB)

struct fetch_plan {
    bool needs_only_start; /* most likely */
    bool is_urgent; /* other objects may be waiting for this one, so it must not wait for their memory */
};

/* Remote only. The first call for an open object that is not empty: takes memory for one reader, and fetches
 * its start. False if `waiter` has to wait first. */
bool prefetch_start(const struct object *object, struct fetch_plan plan, struct waiter *waiter);
/* Remote only. After that has failed: whether it waits for memory, and not for the store. */
bool prefetch_lacks_memory(const struct object *object);
/* After it has succeeded: whether there is memory for so many readers at once. It stays the object's until it
 * is closed.
 */
bool prefetch_admits_readers(const struct object *object, size_t count);
/* Remote only. Lets those readers fetch further ahead, as far as there is memory. */
void prefetch_deepen(const struct object *object, size_t readers);
/* How much can be read on in the time that it takes to begin at another place. */
uint64_t prefetch_seek_bytes(const struct object *object);

/* What one reader has fetched ahead. It is zeroed at first, and one thread uses it at a time. */
struct prefetch {
    struct remote_object *remote;
    struct part *parts[PREFETCH_MAX_PARTS]; /* in order, with no gaps */
    size_t count;
    struct waiter *waiter; /* that waits for the first, or NULL */
};

/* Says what the reader will read next, and lets go of what lies before that. Returns the offset up to which
 * it can now read, which may lie past the range. If that is the range's start, `waiter` has to wait. Without
 * a waiter, the answer includes the part that is still on its way. */
uint64_t prefetch_advance(struct prefetch *prefetch, const struct object *object, struct byte_range range,
                          struct waiter *waiter);
/* Before its object is closed. */
void prefetch_fini(struct prefetch *prefetch);

#endif
