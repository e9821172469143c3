/* How much of the machine this process may use, within the limits of its control groups, in versions 1 and 2.
 */
#ifndef HAYRAKE_SYSTEM_MACHINE_H
#define HAYRAKE_SYSTEM_MACHINE_H

#include <stdint.h>

/* The CPUs that affinity and the cgroup quota allow; at least 1. This and the next read /proc and /sys. */
uint64_t cpus_available(void);
/* The cgroup's limit, or three quarters of the machine's memory if that is less. */
uint64_t memory_available(void);

/* The tightest limit on the groups that `membership` (a /proc/PID/cgroup file) names under `mount`, and on
 * their ancestors; UINT64_MAX if there is none. The first is in whole CPUs, rounded up. */
uint64_t cpus_quota(const char *membership, const char *mount);
uint64_t memory_limit(const char *membership, const char *mount);

#endif
