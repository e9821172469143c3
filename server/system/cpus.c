/* How many threads this process can keep busy. Runs on any thread. */
#include "server/system/cpus.h"

#include <sched.h>

#include "server/system/cgroup.h"

static uint64_t quota_of_group(const char *directory, bool unified)
{
    long long quota[2], period[2];
    cgroup_read_numbers(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (quota[0] <= 0)
        return UINT64_MAX;
    if (unified)
        period[0] = quota[1];
    else
        cgroup_read_numbers(directory, "cpu.cfs_period_us", period);
    return period[0] > 0 ? (uint64_t)((quota[0] - 1) / period[0] + 1) : UINT64_MAX;
}

uint64_t cpus_quota(const char *membership, const char *mount)
{
    return cgroup_limit(&(struct cgroup_controller){"cpu", quota_of_group}, membership, mount);
}

uint64_t cpus_available(void)
{
    cpu_set_t sets[8]; /* room for the 8,192 CPUs that Linux supports */
    if (sched_getaffinity(0, sizeof sets, sets) != 0)
        return 1;
    uint64_t allowed = (uint64_t)CPU_COUNT_S(sizeof sets, sets);
    uint64_t quota = cpus_quota(CGROUP_OWN_MEMBERSHIP, CGROUP_MOUNT);
    return quota < allowed ? quota : allowed;
}
