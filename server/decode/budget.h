/* The memory that all decoders may hold together. Safe on any thread. */
#ifndef HAYRAKE_DECODE_BUDGET_H
#define HAYRAKE_DECODE_BUDGET_H

#include <stdatomic.h>
#include <stdint.h>

/* Zeroed, apart from `limit_bytes`, before first use. */
struct budget {
    uint64_t limit_bytes; /* --decoder-budget */
    _Atomic uint64_t used_bytes;
};

#endif
