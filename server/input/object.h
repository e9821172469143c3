/* What is counted. An object has a size, a time, an identity, and a read at an offset, and the code above
 * this folder knows no more of it. A walk lists the places of objects, and place.h opens them. Several
 * workers may read a sized object at once. */
#ifndef HAYRAKE_INPUT_OBJECT_H
#define HAYRAKE_INPUT_OBJECT_H

#include <time.h>

#include "server/input/source.h"

#define OBJECT_SAMPLE_BYTES 256

/* It stays the same while the object grows or is renamed. A later object may get it again. */
struct object_id {
    uint64_t device, inode;
};

struct object_status {
    struct object_id id;
    uint64_t size;
    struct timespec modified; /* as its writer says */
    struct timespec changed;  /* moves at every change, even a rename, and cannot be put back */
    bool is_regular, is_deleted;
};

/* A zeroed object is closed. */
struct object {
    bool is_open;
    /* A sized object is read at offsets, up to `size`, which its holder may lower. Any other, such as a pipe
     * or a file of /proc, is read in order until it ends. */
    bool is_sized;
    bool is_whole; /* it is sized, and is not just the rest of standard input */
    /* It is fetched over the network, so see prefetch.h. It is one version, which never changes or grows. */
    bool is_remote;
    uint64_t size;
    struct object_status status; /* when it was opened */

    /* Some of its bytes, which show whether it was emptied and has grown back. */
    uint8_t sample[OBJECT_SAMPLE_BYTES];
    size_t sample_size;
    uint64_t sample_offset;

    /* Private to this folder. */
    struct local_file {
        int descriptor;
        uint64_t start; /* where the object's first byte lies in the file */
        bool is_standard_input, is_directory, is_sparse, is_borrowed;
        bool is_direct; /* reads must be aligned */
        bool is_mapped; /* readers map it */
    } local;
    struct remote_object *remote;
};

void object_close(struct object *object);

/* Fills `room` from `offset`. Fewer bytes come only with `outcome` set. This is for samples. A worker's
 * reader is faster for long ranges. */
struct bytes object_read(const struct object *object, uint64_t offset, struct output_buffer room,
                         struct outcome *outcome);

static inline bool object_id_equal(struct object_id a, struct object_id b)
{
    return a.device == b.device && a.inode == b.inode;
}

/* The latest time at which it may have been written to before it was opened, or 0 if that is not known. */
int64_t object_last_write_s(const struct object *object);
bool object_is_untouched(const struct object *object, const struct object_status *now);
/* `head` is the first bytes that were read of it. */
void object_keep_sample(struct object *object, struct bytes head, struct outcome *outcome);
/* After the last read of a sized object: sets `changed` if it has shrunk or was rewritten. Returns whether it
 * is wholly untouched, so that its result would hold next time. */
bool object_verify(const struct object *object, struct outcome *outcome);
void object_set_shrunk(struct outcome *outcome);

/* The end of the NULs that start at `from`, as `copytruncate` leaves them if the writer keeps its offset. It
 * stops early if a read fails, or if they take more reading than fits a short step. */
uint64_t object_skip_nuls(const struct object *object, uint64_t from, struct outcome *outcome);
/* Whether it starts with random bytes or a fill pattern, as shred writes. A compressed file passes for random
 * bytes, so rule that out first. NULs count only if it does not end in text, since they are then a hole. */
bool object_is_wiped(const struct object *object);

/* ---- What only a local file can do. Callers work without each of these. ---- */

struct reading_options {
    bool bypasses_cache; /* unless the file is cached */
    bool maps_all, maps_cached;
};
/* Chooses how readers read a sized object. */
void object_choose_reading(struct object *object, const struct reading_options *options);
/* The end of the NULs from `from`, as far as that is known without a read; else `from`. */
uint64_t object_skip_hole(const struct object *object, uint64_t from);

/* ---- These are not for a remote object. ---- */

/* A copy that is valid while `object` is open, and whose closing leaves that open. */
struct object object_borrow(const struct object *object);
/* Takes its status and its size anew, as if it had just been opened. It is not for standard input, whose
 * offset the opening has moved. */
bool object_refresh(struct object *object, struct outcome *outcome);
/* When it was made, or 0 if that is not recorded. */
int64_t object_birth_ns(const struct object *object);
bool object_current_status(const struct object *object, struct object_status *now, struct outcome *outcome);
/* For a library that reads files by itself. The caller closes it. -1 on failure, with errno set. */
int object_new_descriptor(const struct object *object);

#endif
