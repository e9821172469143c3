/* One tar or zip, from its first header to its last, read by libarchive from a feed. All that is particular
 * to that library stays behind this header. */
#ifndef HAYRAKE_DECODE_VOLUME_H
#define HAYRAKE_DECODE_VOLUME_H

#include "proto/base/error.h"
#include "server/decode/budget.h"
#include "server/decode/feed.h"
#include "server/system/stop.h"

enum volume_kind {
    VOLUME_TAR,
    VOLUME_ZIP_STREAM,
    VOLUME_ZIP_FILE /* read by its directory; the feed is at the start of a file that can seek */
};

/* Valid until the next entry. */
struct entry {
    struct bytes name;    /* data is NULL if it cannot be read */
    const char *obstacle; /* why it is `unsupported`, or NULL */
    bool is_regular, has_size;
    uint64_t size;
    uint64_t memory_bytes; /* that libarchive may use for it, beyond a few MiB */
};

/* Valid until the next call. What lies before `offset`, and was not given, is a hole. */
struct extent {
    struct bytes data;
    uint64_t offset;
};

enum volume_result {
    VOLUME_FOUND,
    VOLUME_END,
    VOLUME_ENTRY_FAILED, /* `outcome` says why; the next entry may still be read */
    VOLUME_FAILED        /* `outcome` says why; only volume_free() may follow */
};

struct volume;

bool volume_load(struct error *error);

/* Borrows everything. NULL, with `outcome` set, on failure. */
struct volume *volume_new(enum volume_kind kind, struct feed *feed, struct account *account,
                          struct stop *stop, struct outcome *outcome);
void volume_free(struct volume *volume);

/* libarchive's reads cannot yield: they pull until there is input, or a stop. This does that pulling
 * beforehand where it can. While the result is pending, the caller returns and tries again. */
enum fill volume_prepare(struct volume *volume);

/* After VOLUME_END from a stream, the feed is just past a tar's end marker, or before a zip's directory. */
enum volume_result volume_next_entry(struct volume *volume, struct entry *entry, struct outcome *outcome);

/* After a tar's VOLUME_END: the length of the zero blocks that ended it. */
uint64_t volume_marker_bytes(const struct volume *volume);

enum volume_result volume_read(struct volume *volume, struct extent *extent, struct outcome *outcome);

#endif
