/* Opens what a walk has found. Runs on any worker. */
#include "server/input/place.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/input/file.h"
#include "server/input/listing.h"
#include "server/system/clock.h"

struct directory *directory_new(int descriptor)
{
    struct directory *directory = malloc(sizeof *directory);
    if (!directory) {
        close(descriptor);
        return NULL;
    }
    struct stat status;
    directory->descriptor = descriptor;
    directory->changed = fstat(descriptor, &status) == 0 ? status.st_ctim : (struct timespec){0};
    atomic_init(&directory->references, 1);
    return directory;
}

struct directory *directory_retain(struct directory *directory)
{
    if (directory)
        atomic_fetch_add(&directory->references, 1);
    return directory;
}

void directory_release(struct directory *directory)
{
    if (directory && atomic_fetch_sub(&directory->references, 1) == 1) {
        close(directory->descriptor);
        free(directory);
    }
}

static bool follows_links(const struct place *place)
{
    return !place->directory || place->is_link;
}

static int parent_of(const struct place *place)
{
    return place->directory ? place->directory->descriptor : AT_FDCWD;
}

int place_open(const struct place *place, const struct roots *roots, int flags, struct outcome *outcome)
{
    if (place->is_standard_input)
        return file_open_standard_input(outcome);
    if (roots && follows_links(place))
        return roots_reopen(roots, place->path, flags, outcome); /* the walk began with place_stat() */
    flags |= O_CLOEXEC | (follows_links(place) ? 0 : O_NOFOLLOW);
    int descriptor = openat(parent_of(place), place->path + place->name_offset, flags);
    if (descriptor < 0)
        roots_explain_failure(errno, outcome);
    return descriptor;
}

bool place_stat(const struct place *place, const struct roots *roots, struct stat *status,
                struct outcome *outcome)
{
    int failure = 0;
    if (roots && follows_links(place)) {
        int descriptor = roots_open(roots, place->path, O_PATH, outcome);
        if (descriptor < 0)
            return false;
        failure = fstat(descriptor, status) == 0 ? 0 : errno;
        close(descriptor);
    } else if (fstatat(parent_of(place), place->path + place->name_offset, status,
                       follows_links(place) ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
        failure = errno;
    }
    if (failure)
        outcome_set_errno(outcome, failure);
    return !failure;
}

/* Overlays, FUSE and mounted files list other inode numbers than they open. So a difference only raises the
 * question, and the directory's own entry answers it. */
bool place_was_replaced(const struct place *place, const struct stat *opened)
{
    if (follows_links(place) || opened->st_ino == place->listed_inode)
        return false;
    const struct directory *directory = place->directory;
    struct stat now;
    return clock_compare(opened->st_ctim, directory->changed) >= 0 &&
           fstat(directory->descriptor, &now) == 0 && clock_compare(now.st_ctim, directory->changed) != 0 &&
           !listing_has_entry(directory->descriptor, place->path + place->name_offset, place->listed_inode);
}
