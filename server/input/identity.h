/* How an object is known again. Safe on any thread. */
#ifndef HAYRAKE_INPUT_IDENTITY_H
#define HAYRAKE_INPUT_IDENTITY_H

#include "server/input/object.h"

/* It is hashed as bytes, so it has no padding. */
struct object_identity {
    struct object_id id;
    int64_t born_ns; /* tells a reused id, where that is recorded */
    uint64_t size;
    struct timespec modified, changed;
    uint64_t digest;
};

/* An identity that any change to the object alters. If the object is trusted only to grow or be rotated, a
 * rename does not alter it. False for an object that is not whole, or that changed so lately that another
 * change might leave its timestamps as they are. */
bool object_identity_unchanged(struct object_identity *identity, const struct object *object,
                               bool is_append_only);
/* An identity that lasts while a local object grows. It needs object_digest() beside it. False for an object
 * that is not whole. */
bool object_identity_growing(struct object_identity *identity, const struct object *object);

/* A digest of samples of the object's first `size` bytes: their start, their end, and some places between.
 * False if they cannot be read. */
bool object_digest(const struct object *object, uint64_t size, uint64_t *digest);

#endif
