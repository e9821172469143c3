/* What a test sets, in a file that it and the daemon both map. tests/support/faulty.py has the same layout.
 */
#ifndef HAYRAKE_TESTS_FAULTS_SWITCHES_H
#define HAYRAKE_TESTS_FAULTS_SWITCHES_H

#include <stdatomic.h>
#include <stdint.h>

/* Zero is off. */
struct switches {
    _Atomic uint64_t refuse_uring;          /* read at the start alone */
    _Atomic uint64_t fail_first, fail_last; /* the allocations that fail, by their number */
    _Atomic uint64_t spare_libraries;       /* only those that the project makes itself fail */
    _Atomic uint64_t max_read_bytes;        /* a longer read comes back short */
    _Atomic uint64_t bad_offset;            /* a read of this byte of any file gives EIO */
    _Atomic uint64_t pause_offset;          /* a read that reaches this byte waits while it is set */
    _Atomic uint64_t pause_opens;           /* opening PAUSED_NAME waits while it is set */
    _Atomic uint64_t pause_compiles;        /* a compile of patterns waits at its start while it is set */

    /* Counted by the daemon. */
    _Atomic uint64_t allocations, faults, pauses;
};

#define PAUSED_NAME "paused"

extern struct switches *switches;

/* Counts a pause, and waits until the gate is 0. */
void switch_pause_while_set(_Atomic uint64_t *gate);

/* Relaxed, since any stronger order would hide the daemon's races from ThreadSanitizer. */
#define switch_get(name) atomic_load_explicit(&switches->name, memory_order_relaxed)
#define switch_count(name) (atomic_fetch_add_explicit(&switches->name, 1, memory_order_relaxed) + 1)

#endif
