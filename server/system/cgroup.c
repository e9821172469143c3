/* Reads the limits of control groups. Runs on any thread. */
#include "server/system/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void cgroup_read_numbers(const char *directory, const char *name, long long numbers[2])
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
static uint64_t limit_of_ancestry(const struct cgroup_controller *controller, const char *mount, char *group,
                                  bool is_unified)
{
    uint64_t least = UINT64_MAX;
    if (strcmp(group, "/") == 0)
        group[0] = 0;
    for (;;) {
        char directory[PATH_MAX];
        (void)snprintf(directory, sizeof directory, "%s/%s%s", mount, is_unified ? "" : controller->name,
                       group);
        uint64_t limit = controller->read_limit(directory, is_unified);
        least = limit < least ? limit : least;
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

uint64_t cgroup_limit(const struct cgroup_controller *controller, const char *membership, const char *mount)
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
        uint64_t limit = is_unified || names(controllers, controller->name)
                             ? limit_of_ancestry(controller, mount, group, is_unified)
                             : UINT64_MAX;
        least = limit < least ? limit : least;
    }
    (void)fclose(file);
    return least;
}
