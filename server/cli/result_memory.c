/* Sets up the quota of a run with no engine. Runs on the main thread. */
#include "server/cli/result_memory.h"

#include "server/system/memory.h"

void result_memory_init(struct result_memory *memory, uint64_t limit_bytes)
{
    *memory = (struct result_memory){.allowance.limit = UINT64_MAX};
    quota_init_top(&memory->quota, limit_bytes ? limit_bytes : memory_available(), 0);
    group_quota_init(&memory->charge, &memory->allowance, &memory->quota);
}

void result_memory_fini(struct result_memory *memory)
{
    group_quota_fini(&memory->charge);
    quota_fini(&memory->quota);
}
