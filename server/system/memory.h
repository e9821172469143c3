/* How much memory this process may use. */
#ifndef HAYRAKE_SYSTEM_MEMORY_H
#define HAYRAKE_SYSTEM_MEMORY_H

#include <stdint.h>

/* The cgroup's limit, or three quarters of the machine's memory if that is less. Reads /proc and /sys. */
uint64_t memory_available(void);

/* The tightest limit in bytes, with the arguments of cgroup_limit(); UINT64_MAX if there is none. */
uint64_t memory_limit(const char *membership, const char *mount);

#endif
