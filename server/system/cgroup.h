/* The limits that control groups put on this process, in versions 1 and 2. */
#ifndef HAYRAKE_SYSTEM_CGROUP_H
#define HAYRAKE_SYSTEM_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

#define CGROUP_OWN_MEMBERSHIP "/proc/self/cgroup"
#define CGROUP_MOUNT "/sys/fs/cgroup"

struct cgroup_controller {
    const char *name;
    /* The limit of the group in `directory`, or UINT64_MAX. `is_unified` is true for version 2. */
    uint64_t (*read_limit)(const char *directory, bool is_unified);
};

/* The tightest limit on the groups that `membership` (a /proc/PID/cgroup file) names under `mount`, and on
 * their ancestors; UINT64_MAX if there is none. */
uint64_t cgroup_limit(const struct cgroup_controller *controller, const char *membership, const char *mount);

/* The first two numbers of a group's file; one that is absent or no number ("max") reads as 0. */
void cgroup_read_numbers(const char *directory, const char *name, long long numbers[2]);

#endif
