/* One tar, cpio or zip archive, from its first header to its last, read by libarchive from a lookahead. All
 * that is particular to that library stays behind this header. */
#ifndef HAYRAKE_DECODE_ARCHIVES_ARCHIVE_READER_H
#define HAYRAKE_DECODE_ARCHIVES_ARCHIVE_READER_H

#include "proto/base/error.h"
#include "server/decode/codecs/decoder_quota.h"
#include "server/decode/codecs/lookahead.h"
#include "server/system/stop.h"

enum reader_kind {
    READER_TAR,
    READER_CPIO,
    READER_ZIP_STREAM,
    READER_ZIP_FILE /* read by its directory; the lookahead can seek, and is where its offsets count from */
};

/* Valid until the next entry. */
struct member_header {
    struct bytes name;    /* data is NULL if it cannot be read */
    const char *obstacle; /* why it is `unsupported`, or NULL */
    bool is_regular, has_size;
    bool is_sparse;     /* it may have holes, up to `size` */
    bool size_may_wrap; /* `size` may be only the low 32 bits */
    uint64_t size;
    int64_t mtime;         /* in seconds since 1970, or 0 if it is not known */
    uint64_t memory_bytes; /* that libarchive may use for it, beyond a few MiB */
};

/* Valid until the next call. What lies before `offset`, and was not given, is a hole. */
struct member_extent {
    struct bytes data;
    uint64_t offset;
};

enum reader_result {
    READER_FOUND,
    READER_END,
    READER_ENTRY_FAILED, /* `outcome` says why; the next entry may still be read, unless the reader is spent
                          */
    READER_FAILED        /* `outcome` says why; only archive_reader_free() may follow */
};

struct archive_reader;

/* "tar", "cpio" or "zip". */
const char *archive_reader_format(enum reader_kind kind);

static inline bool reader_kind_is_zip(enum reader_kind kind)
{
    return kind == READER_ZIP_STREAM || kind == READER_ZIP_FILE;
}

bool archive_reader_load(struct error *error);

/* Borrows everything. NULL, with `outcome` set, on failure. */
struct archive_reader *archive_reader_new(enum reader_kind kind, struct lookahead *input,
                                          struct file_memory *file_memory, struct stop *stop,
                                          struct outcome *outcome);
void archive_reader_free(struct archive_reader *reader);

/* libarchive's reads cannot yield: they pull until there is input, or a stop. This does that pulling
 * beforehand where it can. While the result is pending, the caller returns and tries again. */
enum fill archive_reader_prepare(struct archive_reader *reader);

/* After READER_END from a stream, the lookahead is just past a tar's end marker, or before a zip's directory.
 */
enum reader_result archive_reader_next_entry(struct archive_reader *reader, struct member_header *entry,
                                             struct outcome *outcome);

/* After a tar's READER_END: the length of the zero blocks that ended it. */
uint64_t archive_reader_marker_bytes(const struct archive_reader *reader);

enum reader_result archive_reader_read(struct archive_reader *reader, struct member_extent *extent,
                                       struct outcome *outcome);

/* Whether a zip's reader cannot go past this entry, though a new reader may find the later ones. A stream's
 * lookahead is then somewhere in the entry's data. */
bool archive_reader_is_spent(const struct archive_reader *reader);

#endif
