/* How a file is known again. Safe on any thread. */
#ifndef HAYRAKE_STORE_FILE_IDENTITY_H
#define HAYRAKE_STORE_FILE_IDENTITY_H

#include "server/input/file.h"

/* It is hashed as bytes, so it has no padding. */
struct file_identity {
    uint64_t device, inode;
    int64_t born[2]; /* tells a reused inode, where the file system records it */
    uint64_t size;
    int64_t modified[2], changed[2];
    uint64_t digest;
};

/* An identity that any change to the file alters. If the file is trusted only to grow or be rotated, a rename
 * does not alter it. False for a file that is not sized, or that changed so lately that another change might
 * leave its timestamps as they are. */
bool file_identity_unchanged(struct file_identity *identity, const struct file *file, bool is_append_only);
/* An identity that lasts while the file grows. It needs file_digest() beside it. False for a file that is not
 * sized. */
bool file_identity_growing(struct file_identity *identity, const struct file *file);

/* A digest of samples of the file's first `size` bytes: their start, their end, and some places between.
 * False if they cannot be read. */
bool file_digest(const struct file *file, uint64_t size, uint64_t *digest);

#endif
