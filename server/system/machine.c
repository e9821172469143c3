/* Reads the limits of control groups. Runs on any thread. */
#include "server/system/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/base/bytes.h"

#define OWN_MEMBERSHIP "/proc/self/cgroup"
#define MOUNT "/sys/fs/cgroup"
/* Version 1 writes "no limit" as a number just under 2^63. */
#define NO_LIMIT_FROM (INT64_MAX / 2)

/* The limit of the group in `directory`, or UINT64_MAX. `is_unified` is true for version 2. */
typedef uint64_t limit_reader(const char *directory, bool is_unified);

/* The first two numbers of a group's file; one that is absent or no number ("max") reads as 0. */
static void read_numbers(const char *directory, const char *name, long long numbers[2])
{
    char text[PATH_MAX + 32];
    numbers[0] = numbers[1] = 0;
    (void)snprintf(text, sizeof text, "%s/%s", directory, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return;
    if (fgets(text, sizeof text, file)) {
        char *rest;
        numbers[0] = strtoll(text, &rest, 10);
        numbers[1] = strtoll(rest, NULL, 10);
    }
    (void)fclose(file);
}

/* A container may have its own group mounted as the top, which the climb then reaches last. */
static uint64_t limit_of_ancestry(const char *controller, limit_reader *read_limit, const char *mount,
                                  char *group, bool is_unified)
{
    uint64_t least = UINT64_MAX;
    if (strcmp(group, "/") == 0)
        group[0] = 0;
    for (;;) {
        char directory[PATH_MAX];
        (void)snprintf(directory, sizeof directory, "%s/%s%s", mount, is_unified ? "" : controller, group);
        uint64_t limit = read_limit(directory, is_unified);
        least = MIN(least, limit);
        char *slash = strrchr(group, '/');
        if (!slash)
            return least;
        *slash = 0;
    }
}

static bool names(char *controllers, const char *name)
{
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), name) == 0)
            return true;
    }
    return false;
}

static uint64_t cgroup_limit(const char *controller, limit_reader *read_limit, const char *membership,
                             const char *mount)
{
    uint64_t least = UINT64_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return least;
    char line[PATH_MAX / 2]; /* ID:CONTROLLERS:GROUP, with no controllers in version 2 */
    while (fgets(line, sizeof line, file)) {
        char *group = line;
        line[strcspn(line, "\n")] = 0;
        (void)strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        bool is_unified = controllers[0] == 0;
        uint64_t limit = is_unified || names(controllers, controller)
                             ? limit_of_ancestry(controller, read_limit, mount, group, is_unified)
                             : UINT64_MAX;
        least = MIN(least, limit);
    }
    (void)fclose(file);
    return least;
}

static uint64_t read_cpu_limit(const char *directory, bool is_unified)
{
    long long quota[2], period[2];
    read_numbers(directory, is_unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (quota[0] <= 0)
        return UINT64_MAX;
    if (is_unified)
        period[0] = quota[1];
    else
        read_numbers(directory, "cpu.cfs_period_us", period);
    return period[0] > 0 ? (uint64_t)((quota[0] - 1) / period[0] + 1) : UINT64_MAX;
}

uint64_t cpus_quota(const char *membership, const char *mount)
{
    return cgroup_limit("cpu", read_cpu_limit, membership, mount);
}

uint64_t cpus_available(void)
{
    cpu_set_t sets[8]; /* room for the 8,192 CPUs that Linux supports */
    if (sched_getaffinity(0, sizeof sets, sets) != 0)
        return 1;
    uint64_t allowed = (uint64_t)CPU_COUNT_S(sizeof sets, sets);
    uint64_t quota = cpus_quota(OWN_MEMBERSHIP, MOUNT);
    return quota < allowed ? quota : allowed;
}

static uint64_t read_size(const char *directory, const char *name)
{
    long long size[2];
    read_numbers(directory, name, size);
    return size[0] > 0 && size[0] < NO_LIMIT_FROM ? (uint64_t)size[0] : UINT64_MAX;
}

/* Past memory.high nothing is killed, but a process that cannot swap all but stands still. */
static uint64_t read_memory_limit(const char *directory, bool is_unified)
{
    if (!is_unified)
        return read_size(directory, "memory.limit_in_bytes");
    uint64_t max = read_size(directory, "memory.max"), high = read_size(directory, "memory.high");
    return high < max ? high : max;
}

uint64_t memory_limit(const char *membership, const char *mount)
{
    return cgroup_limit("memory", read_memory_limit, membership, mount);
}

uint64_t memory_available(void)
{
    uint64_t machine =
        (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4 * 3 / MIB * MIB;
    uint64_t limit = memory_limit(OWN_MEMBERSHIP, MOUNT);
    return limit < machine ? limit : machine;
}
