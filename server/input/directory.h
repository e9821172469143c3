/* A local directory, and the names in it. */
#ifndef HAYRAKE_INPUT_DIRECTORY_H
#define HAYRAKE_INPUT_DIRECTORY_H

#include <stdatomic.h>
#include <time.h>

#include "proto/base/buffer.h"
#include "proto/base/status.h"

#define LISTING_MAX_BYTES (1 * GIB) /* some 30 million names */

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

/* The names, in byte order. A zeroed listing is empty. */
struct listing {
    struct buffer records; /* each an inode number, a DT_ byte, a name and a NUL */
    const char **names;    /* into the records, once all are read */
    size_t count;
    struct reservation memory; /* for `names` */
};

/* Reads one batch, and after the last sorts them all. False when there is no more; after a
 * problem, which goes to `outcome`, the listing holds what could be read. */
bool listing_read(struct listing *listing, int descriptor, struct outcome *outcome);
void listing_fini(struct listing *listing);

/* Reads the directory anew, and tells whether it still lists `name` with that inode number. */
bool listing_has_entry(int descriptor, const char *name, uint64_t inode);

/* DT_REG, DT_DIR and so on; DT_UNKNOWN where the file system does not tell. */
static inline unsigned char listing_type(const struct listing *listing, size_t index)
{
    return (unsigned char)listing->names[index][-1];
}

static inline uint64_t listing_inode(const struct listing *listing, size_t index)
{
    uint64_t inode;
    memcpy(&inode, listing->names[index] - 1 - sizeof inode, sizeof inode);
    return inode;
}

#endif
