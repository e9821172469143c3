/* Finds a directory in which nobody else can plant an answer. Runs on any thread. */
#include "server/store/state_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/text.h"

static bool is_private(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* Those that fail show in the failure to open the last. */
static int make_with_parents(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? 0 : errno;
}

static bool refuse(const char *path, const char *cause, struct error *error)
{
    return error_set(error, "cannot keep state in %s: %s", excerpt_of(bytes_of(path)).text, cause);
}

/* `size` is what snprintf() returned for the path. */
static bool make_and_open(struct state_directory *directory, int size, int flags, struct error *error)
{
    int failure = size < (int)sizeof directory->path ? make_with_parents(directory->path) : ENAMETOOLONG;
    directory->descriptor = failure ? -1 : open(directory->path, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
    return directory->descriptor >= 0 || refuse(directory->path, strerror(failure ? failure : errno), error);
}

bool state_directory_open(struct state_directory *directory, const char *path, struct error *error)
{
    if (!make_and_open(directory, snprintf(directory->path, sizeof directory->path, "%s", path), 0, error))
        return false;
    if (is_private(directory->descriptor))
        return true;
    close(directory->descriptor);
    int size = snprintf(directory->path, sizeof directory->path, "%s/user-%u", path, geteuid());
    if (!make_and_open(directory, size, O_NOFOLLOW, error))
        return false;
    if (is_private(directory->descriptor))
        return true;
    close(directory->descriptor);
    directory->descriptor = -1;
    return refuse(directory->path, "another user owns it or may write to it", error);
}
