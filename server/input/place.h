/* Where a walk found an object, and how to open it later, on any thread, without looking its path up again.
 */
#ifndef HAYRAKE_INPUT_PLACE_H
#define HAYRAKE_INPUT_PLACE_H

#include "server/input/directory.h"
#include "server/input/fetcher.h"
#include "server/input/object.h"
#include "server/input/roots.h"
#include "server/input/s3/s3_client.h"

struct place {
    const char *path;
    struct directory *directory; /* NULL for a path that was named */
    size_t name_offset;          /* in `path`, of the name within `directory` */
    uint64_t listed_inode;
    struct snapshot_entry *noted; /* or NULL */
    bool is_link;                 /* to be followed; anything else that has become a link fails to open */
    bool is_standard_input;

    struct fetching *fetching; /* NULL unless the object is remote */
    struct s3_version version; /* that was listed; private to this folder */
};

/* What tells the version that was listed from others of the same size; 0 for a local file. */
uint64_t place_version_digest(const struct place *place);

/* Below, `roots` may be NULL, and failure sets `outcome`. */

/* Opens an object that is zeroed, unless reader_open_objects() has begun that. It must be a regular file if
 * it was listed or if `refuses_pipes`, and must be the one that was listed. object_close() follows either
 * way. */
bool place_open_object(const struct place *place, const struct roots *roots, bool refuses_pipes,
                       struct object *object, struct outcome *outcome);

/* The rest is for local files. This opens whatever `path` is now. */
bool place_open_path(const char *path, const struct roots *roots, struct object *object,
                     struct outcome *outcome);
/* Opens nothing for reading, so a FIFO or a device is left undisturbed. */
bool place_status(const struct place *place, const struct roots *roots, struct object_status *status,
                  struct outcome *outcome);
/* As object_birth_ns(). It is 0 too if the object that is there now has another `id`. */
int64_t place_birth_ns(const struct place *place, const struct roots *roots, struct object_id id);

/* For this folder alone. The first gives a descriptor, or -1. */
struct stat;
int place_open(const struct place *place, const struct roots *roots, int flags, struct outcome *outcome);
bool place_stat(const struct place *place, const struct roots *roots, struct stat *status,
                struct outcome *outcome);

#endif
