/* Where a file was found, and how to open it later, on any thread, without looking its path up again. */
#ifndef HAYRAKE_INPUT_PLACE_H
#define HAYRAKE_INPUT_PLACE_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "server/input/roots.h"

/* An open directory, closed when the walk and the last of its files have let it go. */
struct directory {
    int descriptor;
    struct timespec changed; /* its ctime before it was listed */
    atomic_size_t references;
};

/* Takes over `descriptor`, and closes it if memory is out. */
struct directory *directory_new(int descriptor);
/* Both accept NULL. */
struct directory *directory_retain(struct directory *directory);
void directory_release(struct directory *directory);

struct place {
    const char *path;
    struct directory *directory; /* NULL for a path that was named */
    size_t name_offset;          /* in `path`, of the name within `directory` */
    uint64_t listed_inode;
    struct sighting *sighting; /* or NULL */
    bool is_link;              /* to be followed; anything else that has become a link fails to open */
    bool is_standard_input;
};

/* A descriptor, or -1 with `outcome` set. `roots` may be NULL. */
int place_open(const struct place *place, const struct roots *roots, int flags, struct outcome *outcome);
/* Opens nothing for reading, so a FIFO or a device is left undisturbed. */
bool place_stat(const struct place *place, const struct roots *roots, struct stat *status,
                struct outcome *outcome);
/* Whether `opened` is not the file that the listing had under this name. A log rotation in mid-walk does
 * that, and would have some files counted twice and others missed. */
bool place_was_replaced(const struct place *place, const struct stat *opened);

#endif
