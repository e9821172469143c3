/* One worker's io_uring: a few numbered requests that complete in any order. */
#ifndef HAYRAKE_INPUT_RING_H
#define HAYRAKE_INPUT_RING_H

#include "server/input/source.h"

#define RING_SLOTS 16

struct ring;

/* NULL, with errno set, where io_uring is refused or cannot read. */
struct ring *ring_new(void);
/* No read may be in flight. */
void ring_free(struct ring *ring);

/* Makes `buffer` the slot's fixed buffer, if the kernel and the limit on locked memory allow it. Reads into
 * it work either way. */
void ring_fix_buffer(struct ring *ring, unsigned slot, struct output_buffer buffer);

/* Prepares a read in a free slot, for ring_submit() to start. `room` is the kernel's until ring_finish(). */
void ring_prepare(struct ring *ring, unsigned slot, int descriptor, struct output_buffer room,
                  uint64_t offset);
/* The same for openat() and close(). */
void ring_prepare_open(struct ring *ring, unsigned slot, int directory, const char *name, int flags);
void ring_prepare_close(struct ring *ring, unsigned slot, int descriptor);
void ring_submit(struct ring *ring);
bool ring_is_done(struct ring *ring, unsigned slot);
/* Waits for the read, and frees the slot. Returns what the system call would, with an errno value negated. */
int ring_finish(struct ring *ring, unsigned slot);

#endif
