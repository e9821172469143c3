/* The directory at the end of a zip, as PKWARE's APPNOTE lays it out. libarchive believes a directory that it
 * can seek to, and stops before one that it cannot, so by itself it would miss members without a word. */
#ifndef HAYRAKE_DECODE_ARCHIVES_ZIP_DIRECTORY_H
#define HAYRAKE_DECODE_ARCHIVES_ZIP_DIRECTORY_H

#include "server/decode/codecs/lookahead.h"

/* libarchive looks no further back than this for the end record. */
#define ZIP_TAIL_BYTES (16 * KIB)

struct zip_end {
    uint64_t entries;
    uint64_t directory_bytes;
    uint64_t start_offset; /* in the file, of the place from which the directory counts its offsets */
    bool is_split;         /* it ends the last of several files, and nothing else here is known */
};

/* Whether `tail`, the end of a file from `offset` on, closes a zip, but for zeros. */
bool zip_find_end(struct bytes tail, uint64_t offset, struct zip_end *end);

/* Consumes the view up to the header of a member or the directory. If it has none, the few bytes that may
 * start one are left. */
bool zip_skip_to_header(struct lookahead *input);

/* Passes over the directory of a zip that is read as a stream. Zeroed before first use. */
struct zip_walk {
    uint64_t entries, links;
    uint64_t skip_bytes;
    bool has_begun, has_seen_end;
};

enum zip_walk_step {
    ZIP_WALK_MORE,
    ZIP_WALK_DONE,
    ZIP_WALK_CUT,
    ZIP_WALK_INVALID
};

#define ZIP_WALK_BYTES 46

/* One record, or part of one. The lookahead's view is ZIP_WALK_BYTES or more, or all that is left. */
enum zip_walk_step zip_walk(struct zip_walk *walk, struct lookahead *input);

#endif
