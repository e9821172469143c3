/* How much memory this process may use. Runs on any thread. */
#include "server/system/memory.h"

#include <unistd.h>

#include "proto/base/bytes.h"
#include "server/system/cgroup.h"

/* Version 1 writes "no limit" as a number just under 2^63. */
#define NO_LIMIT_FROM (INT64_MAX / 2)

static uint64_t read_size(const char *directory, const char *name)
{
    long long size[2];
    cgroup_read_numbers(directory, name, size);
    return size[0] > 0 && size[0] < NO_LIMIT_FROM ? (uint64_t)size[0] : UINT64_MAX;
}

/* Past memory.high nothing is killed, but a process that cannot swap all but stands still. */
static uint64_t read_limit(const char *directory, bool is_unified)
{
    if (!is_unified)
        return read_size(directory, "memory.limit_in_bytes");
    uint64_t max = read_size(directory, "memory.max"), high = read_size(directory, "memory.high");
    return high < max ? high : max;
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
