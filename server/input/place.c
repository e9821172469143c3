/* Opens what a walk has found. Runs on any worker. */
#include "server/input/place.h"

#include <errno.h>
#include <unistd.h>

#include "proto/base/hash.h"
#include "server/input/local_file.h"
#include "server/input/remote_object.h"
#include "server/system/clock.h"

uint64_t place_version_digest(const struct place *place)
{
    return place->fetching ? hash_of(bytes_of(place->version.etag), hash_of(bytes_of(place->path), 0)) : 0;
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
    if (roots && follows_links(place) && !place->is_standard_input)
        return roots_reopen(roots, place->path, flags, outcome); /* the walk began with place_stat() */
    flags |= O_CLOEXEC | (follows_links(place) ? 0 : O_NOFOLLOW);
    int descriptor = place->is_standard_input
                         ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : openat(parent_of(place), place->path + place->name_offset, flags);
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

bool place_status(const struct place *place, const struct roots *roots, struct object_status *status,
                  struct outcome *outcome)
{
    struct stat found;
    if (!place_stat(place, roots, &found, outcome))
        return false;
    *status = file_status_of(&found);
    return true;
}

int64_t place_birth_ns(const struct place *place, const struct roots *roots, struct object_id id)
{
    int descriptor = place_open(place, roots, O_PATH, &(struct outcome){0});
    if (descriptor < 0)
        return 0;
    struct stat opened;
    int64_t born_ns =
        fstat(descriptor, &opened) == 0 && opened.st_ino == id.inode ? file_birth_ns(descriptor) : 0;
    close(descriptor);
    return born_ns;
}

/* A log rotation in mid-walk gives a listed name to another file, and would have some files counted twice and
 * others missed. But overlays, FUSE and mounted files also list other inode numbers than they open. So a
 * difference only raises the question, and the directory's own entry answers it. */
static bool was_replaced(const struct place *place, const struct object_status *opened)
{
    if (follows_links(place) || opened->id.inode == place->listed_inode)
        return false;
    const struct directory *directory = place->directory;
    struct stat now;
    return clock_compare(opened->changed, directory->changed) >= 0 &&
           fstat(directory->descriptor, &now) == 0 && clock_compare(now.st_ctim, directory->changed) != 0 &&
           !listing_has_entry(directory->descriptor, place->path + place->name_offset, place->listed_inode);
}

static bool take_descriptor(struct object *object, int descriptor, struct outcome *outcome)
{
    object->local.descriptor = descriptor;
    object->is_open = descriptor >= 0;
    return object->is_open && object_refresh(object, outcome);
}

bool place_open_object(const struct place *place, const struct roots *roots, bool refuses_pipes,
                       struct object *object, struct outcome *outcome)
{
    if (place->fetching)
        return remote_open(place, object, outcome);
    int descriptor =
        object->is_open ? object->local.descriptor : place_open(place, roots, FILE_OPEN_FLAGS, outcome);
    object->local.is_standard_input = place->is_standard_input;
    if (!take_descriptor(object, descriptor, outcome))
        return false;
    if (object->local.is_directory)
        outcome_set_errno(outcome, EISDIR);
    else if (!object->status.is_regular && (refuses_pipes || place->directory))
        outcome_set(outcome, STATUS_UNREADABLE, "it is no longer a regular file");
    else if (was_replaced(place, &object->status))
        outcome_set(outcome, STATUS_CHANGED, "another file took its name after its directory was listed");
    return outcome->status == STATUS_OK;
}

bool place_open_path(const char *path, const struct roots *roots, struct object *object,
                     struct outcome *outcome)
{
    *object = (struct object){0};
    return take_descriptor(object, roots_open(roots, path, FILE_OPEN_FLAGS, outcome), outcome);
}
