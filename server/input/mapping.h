/* A part of a file mapped into memory, which survives the file shrinking: the lost pages turn to zeros, and
 * the mapping remembers it. A thread holds one mapping at a time, and no other thread touches its bytes. */
#ifndef HAYRAKE_INPUT_MAPPING_H
#define HAYRAKE_INPUT_MAPPING_H

#include <signal.h>

#include "server/input/object.h"

#define HUGE_PAGE_BYTES (2 * MIB)

/* A zeroed mapping is closed. */
struct mapping {
    uint8_t *data;
    uint64_t offset; /* of `data` in the file */
    size_t size;
    volatile sig_atomic_t has_faulted;
    uint64_t unmap_ns; /* once closed: the CPU time that that took */
};

/* Maps at least the bytes of the file from `from` up to `to`. False where the file system cannot. */
bool mapping_open(struct mapping *mapping, const struct object *object, uint64_t from, uint64_t to);
/* False, with `outcome` set, if some of the bytes seen may not have been the file's. */
bool mapping_close(struct mapping *mapping, const struct object *object, struct outcome *outcome);

/* Between these two, mappings that a library makes on this thread survive their file shrinking too. The
 * second returns false if the library saw zeros in place of lost pages. */
void mapping_guard_library(void);
bool mapping_end_guard(void);

#endif
