/* An archive layer: the regular members of a tar, cpio or zip archive, and of any more that follow it, each
 * as a source. It reads its input to the end, since an outer checksum comes last. */
#ifndef HAYRAKE_DECODE_ARCHIVES_ARCHIVE_LAYER_H
#define HAYRAKE_DECODE_ARCHIVES_ARCHIVE_LAYER_H

#include "server/decode/decoder_quota.h"
#include "server/decode/detect.h"
#include "server/decode/lookahead.h"
#include "server/system/stop.h"

enum archive_step {
    ARCHIVE_STEP_FOUND,
    ARCHIVE_STEP_AGAIN, /* nothing yet, so that one call stays short */
    ARCHIVE_STEP_WAIT,  /* for memory */
    ARCHIVE_STEP_END
};

struct archive_layer;

/* Borrows everything. `kind` is that of an archive. `input` is at the start of its source, or past a stub.
 * NULL when out of memory. */
struct archive_layer *archive_layer_new(struct lookahead *input, enum format_kind kind,
                                        struct file_memory *file_memory, struct stop *stop);
void archive_layer_free(struct archive_layer *archive);

/* Moves towards the next member, past whatever is unread of the last. `name` is valid until the next call. */
enum archive_step archive_layer_next(struct archive_layer *archive, struct bytes *name);

/* Of the member that was found last, in seconds since 1970; 0 if the archive does not say. */
int64_t archive_layer_mtime(const struct archive_layer *archive);

/* The content of the member that was found last. It lends. */
struct source *archive_layer_content(struct archive_layer *archive);

/* After ARCHIVE_STEP_END: how the archive itself ended. */
const struct outcome *archive_layer_outcome(const struct archive_layer *archive);

#endif
