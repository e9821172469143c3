/* How many threads this process can keep busy. */
#ifndef HAYRAKE_SYSTEM_CPUS_H
#define HAYRAKE_SYSTEM_CPUS_H

#include <stdint.h>

/* The CPUs that affinity and the cgroup quota allow; at least 1. Reads /proc and /sys. */
uint64_t cpus_available(void);

/* The tightest quota, in whole CPUs rounded up, on the groups that `membership` (a /proc/PID/cgroup file)
 * names under `mount` and on their ancestors; UINT64_MAX if there is none. */
uint64_t cpus_quota(const char *membership, const char *mount);

#endif
