/* The directory of --state, made private to its user. */
#ifndef HAYRAKE_STORE_STATE_DIRECTORY_H
#define HAYRAKE_STORE_STATE_DIRECTORY_H

#include <limits.h>

#include "proto/base/error.h"

struct state_directory {
    int descriptor; /* the caller's to close */
    char path[PATH_MAX];
};

/* Makes `path` if it is missing. If others may write there, as in a container's volume, a directory of this
 * user's own inside it is used in its place. It is harmless to open the resulting path again. */
bool state_directory_open(struct state_directory *directory, const char *path, struct error *error);

#endif
