/* The files that a standing query follows, and those that it did. One thread uses them at a time. */
#ifndef HAYRAKE_STANDING_LOGS_H
#define HAYRAKE_STANDING_LOGS_H

#include <sys/queue.h>

#include "proto/base/wire.h"
#include "server/standing/bookmark.h"

#define LOGS_MAX_FILES 100000
#define LOGS_BUCKETS 1024

struct log_inode {
    uint64_t device, number;
};

struct log {
    struct log_inode inode; /* first, as the tree's key */
    bool has_inode;         /* false once the inode holds another text */
    int64_t born_ns;        /* tells a reused inode; 0 where the file system does not record it */
    char *path;             /* where it was last seen */

    struct bookmark bookmark;
    uint64_t lineage;   /* shared by the copies of one text, or 0 */
    bool is_packed;     /* compressed */
    bool was_copied;    /* another file has taken its text over */
    bool was_truncated; /* its text was cut off, perhaps within a line */
    bool is_in_doubt;   /* it may have gone with lines that were not counted */
    int64_t gone_ns;    /* since when it is missing, on the wall clock; or 0 */

    /* Its size and time when last seen, and what there was left to do with it then. */
    uint64_t size;
    int64_t modified_ns;
    uint64_t pending_bytes;
    bool is_read;

    /* The rest is not saved. Its times are on the monotonic clock. */
    int descriptor; /* or -1 */
    bool is_unlinked, has_problem;
    uint64_t seen_pass;
    int64_t found_ns, changed_ns;
    int64_t due_ns; /* when to read it again though it has not changed, or 0 */
    TAILQ_ENTRY(log) link;
    LIST_ENTRY(log) alike; /* those with the same opening are in one bucket, unless nothing was counted */
};

struct logs {
    TAILQ_HEAD(, log) all;
    size_t count, open_count;
    uint64_t last_lineage;

    /* Private. */
    void *tree;
    LIST_HEAD(, log) buckets[LOGS_BUCKETS];
    struct reservation memory;
};

void logs_init(struct logs *logs, struct quota *quota);
void logs_fini(struct logs *logs);

struct log *logs_find(const struct logs *logs, struct log_inode inode);
/* With `inode` NULL, or one that no other has. NULL when out of memory. */
struct log *logs_add(struct logs *logs, const struct log_inode *inode, const char *path);
void logs_remove(struct logs *logs, struct log *log);
/* False when out of memory. */
bool log_set_path(struct log *log, const char *path);

void logs_drop_inode(struct logs *logs, struct log *log);
/* Closes the descriptor that it had. `descriptor`, which it takes over, may be -1. */
void logs_set_descriptor(struct logs *logs, struct log *log, int descriptor);
void logs_set_bookmark(struct logs *logs, struct log *log, struct bookmark bookmark);
/* Goes through those whose bookmark has one of the openings. `after` is NULL at first, and so is the answer
 * at the end. */
struct log *logs_next_alike(const struct logs *logs, struct openings openings, const struct log *after);

void logs_encode(const struct logs *logs, struct buffer *out);
/* Into empty logs, from a saved state of that version. */
void logs_decode(struct logs *logs, struct wire *in, unsigned version);

#endif
