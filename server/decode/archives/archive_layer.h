/* An archive layer: the regular members of a tar, cpio or zip archive, and of any more that follow it, each
 * as a source. It reads its input to the end, since an outer checksum comes last. */
#ifndef HAYRAKE_DECODE_ARCHIVES_ARCHIVE_LAYER_H
#define HAYRAKE_DECODE_ARCHIVES_ARCHIVE_LAYER_H

#include "server/decode/codecs/decoder_quota.h"
#include "server/decode/codecs/lookahead.h"
#include "server/decode/detect/detect.h"
#include "server/system/stop.h"

enum archive_step {
    ARCHIVE_STEP_FOUND,
    ARCHIVE_STEP_AGAIN, /* nothing yet, so that one call stays short */
    ARCHIVE_STEP_WAIT,  /* for memory */
    ARCHIVE_STEP_END
};

/* Valid until the next step. */
struct archive_member {
    struct bytes name;
    int64_t mtime;          /* in seconds since 1970; 0 if the archive does not say */
    struct source *content; /* it lends */
};

struct archive_layer;

/* Borrows everything. `kind` is that of an archive. `input` is at the start of its source, or past a stub.
 * NULL when out of memory. */
struct archive_layer *archive_layer_new(struct lookahead *input, enum format_kind kind,
                                        struct file_memory *file_memory, struct stop *stop);
void archive_layer_free(struct archive_layer *archive);

/* Moves towards the next member, past whatever is unread of the last. */
enum archive_step archive_layer_next(struct archive_layer *archive, const struct archive_member **member);

/* After ARCHIVE_STEP_END: how the archive itself ended. */
const struct outcome *archive_layer_outcome(const struct archive_layer *archive);

#endif
