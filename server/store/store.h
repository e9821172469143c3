/* What is remembered of files: in memory, and with --state on disk too. Anything may be forgotten at any
 * time, and nothing comes back altered. Safe on any thread; a call may wait for the disk. */
#ifndef HAYRAKE_STORE_STORE_H
#define HAYRAKE_STORE_STORE_H

#include "proto/base/buffer.h"
#include "proto/base/hash.h"

enum store_kind {
    STORE_ROWS,          /* of an unchanged file, for one query */
    STORE_CHECKPOINT,    /* of a growing file, for one query */
    STORE_TIME_INDEX,    /* for any query that reads times in the same way */
    STORE_RESUME_POINTS, /* of an unchanged gzip file, for any query */
    STORE_LAST_SEEN,     /* the state in which a file that is trusted only to grow was last met */
    STORE_WHOLE_RESULT,  /* a daemon's reply, for one query and all its files */
    STORE_QUERY          /* no entry: the digest of a query, as a part of other keys */
};

struct store_settings {
    uint64_t memory_bytes; /* may be 0 */
    const char *directory; /* or NULL; it outlives the store, and is opened at first use */
    uint64_t disk_bytes;
};

struct store_stats {
    uint64_t entries, bytes; /* in memory */
    uint64_t problems;       /* with the disk */
};

/* It changes with any source file that the two programs share, so nobody has to remember that a parser was
 * corrected. */
extern const char source_digest[];

struct store;

/* NULL when out of memory. */
struct store *store_new(const struct store_settings *settings);
void store_free(struct store *store);

/* `name` is all that the entry depends on. Keys depend on a secret too, so that no client can prepare two
 * queries with one key, and on the build, so that a corrected parser is not served old answers. */
struct wide_hash store_key(struct store *store, enum store_kind kind, struct bytes name);
/* A larger value is not kept. */
size_t store_value_limit(const struct store *store);

/* Copies the value to `value`, which is empty, and stays so if false. */
bool store_get(struct store *store, struct wide_hash key, struct buffer *value);
/* Replaces any earlier value. It may not reach the disk before store_flush(). */
void store_put(struct store *store, struct wide_hash key, struct bytes value);
void store_flush(struct store *store);

struct store_stats store_read_stats(struct store *store);
/* Whether the disk is unusable, or has had a problem since there were `problems`; if so, `error` is the
 * latest. */
bool store_has_problem(struct store *store, uint64_t problems, struct error *error);

#endif
