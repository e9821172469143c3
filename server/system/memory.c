/* How much memory this process may use. Runs on any thread. */
#include "server/system/memory.h"

#include <unistd.h>

#include "proto/base/bytes.h"
#include "server/system/cgroup.h"

/* Version 1 writes "no limit" as a number just under 2^63. */
#define NO_LIMIT_FROM (INT64_MAX / 2)

static uint64_t read_limit(const char *directory, bool is_unified)
{
    long long limit[2];
    cgroup_read_numbers(directory, is_unified ? "memory.max" : "memory.limit_in_bytes", limit);
    return limit[0] > 0 && limit[0] < NO_LIMIT_FROM ? (uint64_t)limit[0] : UINT64_MAX;
}

uint64_t memory_limit(const char *membership, const char *mount)
{
    return cgroup_limit(&(struct cgroup_controller){"memory", read_limit}, membership, mount);
}

uint64_t memory_available(void)
{
    uint64_t machine =
        (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4 * 3 / MIB * MIB;
    uint64_t limit = memory_limit(CGROUP_OWN_MEMBERSHIP, CGROUP_MOUNT);
    return limit < machine ? limit : machine;
}
