/* Tries a root before and after confinement. Runs on the main thread. */
#include "server/daemon/ops/root_probe.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* So that a huge directory does not slow the start. */
#define MAX_ENTRIES 64

/* 0, or the errno value. */
static int try_open(int root, const char *name)
{
    int file = openat(root, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return errno;
    close(file);
    return 0;
}

static void find_file(struct root_probe *probe, DIR *listing, int root)
{
    const struct dirent *entry;
    for (int i = 0; i < MAX_ENTRIES && !probe->file[0] && (entry = readdir(listing)); i++) {
        if (entry->d_type == DT_REG && try_open(root, entry->d_name) == 0)
            (void)snprintf(probe->file, sizeof probe->file, "%s", entry->d_name);
    }
}

void root_probe_init(struct root_probe *probe, int root)
{
    int directory = openat(root, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    *probe = (struct root_probe){.could_list = directory >= 0};
    if (directory < 0)
        return;
    DIR *listing = fdopendir(directory);
    if (!listing) {
        close(directory);
        return;
    }
    find_file(probe, listing, root);
    closedir(listing);
}

bool root_probe_is_denied(const struct root_probe *probe, int root)
{
    return (probe->could_list && try_open(root, ".") == EACCES) ||
           (probe->file[0] && try_open(root, probe->file) == EACCES);
}
