/* --max-memory for a run that scans nothing, and only reads results: from daemons, or for --merge. */
#ifndef HAYRAKE_CLI_RESULT_MEMORY_H
#define HAYRAKE_CLI_RESULT_MEMORY_H

#include "server/engine/group_quota.h"

struct result_memory {
    struct quota quota;
    struct allowance allowance; /* draws on `quota`, and has no limit of its own */

    /* Private. */
    struct group_quota charge;
};

/* `limit_bytes` is 0 for the default. It stays in its place, and outlives all that draws on it. */
void result_memory_init(struct result_memory *memory, uint64_t limit_bytes);
void result_memory_fini(struct result_memory *memory);

#endif
