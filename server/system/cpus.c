/* How many threads this process can keep busy. Runs on any thread. */
#include "server/system/cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/bytes.h"

/* The first two numbers of a file; one that is absent or no number ("max") reads as 0. */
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

static uint64_t quota_of_group(const char *directory, bool unified)
{
    long long quota[2], period[2];
    read_numbers(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (quota[0] <= 0)
        return UINT64_MAX;
    if (unified)
        period[0] = quota[1];
    else
        read_numbers(directory, "cpu.cfs_period_us", period);
    return period[0] > 0 ? (uint64_t)((quota[0] - 1) / period[0] + 1) : UINT64_MAX;
}

/* A container may have its own group mounted as the top, which the climb then reaches last. */
static uint64_t quota_of_ancestry(const char *mount, char *group, bool unified)
{
    uint64_t least = UINT64_MAX;
    if (strcmp(group, "/") == 0)
        group[0] = 0;
    for (;;) {
        char directory[PATH_MAX];
        (void)snprintf(directory, sizeof directory, "%s%s%s", mount, unified ? "" : "/cpu", group);
        uint64_t quota = quota_of_group(directory, unified);
        least = quota < least ? quota : least;
        char *slash = strrchr(group, '/');
        if (!slash)
            return least;
        *slash = 0;
    }
}

static bool names_cpu(char *controllers)
{
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    }
    return false;
}

uint64_t cpus_quota(const char *membership, const char *mount)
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
        bool unified = controllers[0] == 0;
        uint64_t quota =
            unified || names_cpu(controllers) ? quota_of_ancestry(mount, group, unified) : UINT64_MAX;
        least = quota < least ? quota : least;
    }
    (void)fclose(file);
    return least;
}

uint64_t cpus_available(void)
{
    cpu_set_t sets[8]; /* room for the 8,192 CPUs that Linux supports */
    if (sched_getaffinity(0, sizeof sets, sets) != 0)
        return 1;
    uint64_t allowed = (uint64_t)CPU_COUNT_S(sizeof sets, sets);
    uint64_t quota = cpus_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return quota < allowed ? quota : allowed;
}
