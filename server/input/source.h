/* Bytes that are pulled: a file, a decompressor or an archive member. Sources stack. One thread uses a source
 * at a time, though not always the same thread. */
#ifndef HAYRAKE_INPUT_SOURCE_H
#define HAYRAKE_INPUT_SOURCE_H

#include "proto/base/status.h"

/* Memory that the caller offers to be written. */
struct output_buffer {
    uint8_t *data;
    size_t size;
};

enum pull {
    PULL_DATA, /* `out` holds bytes; none means "no output yet", so that one call stays short */
    PULL_WAIT, /* a decoder needs memory that others hold: call again later */
    PULL_END   /* no more, now or later; `outcome` tells whether that was all */
};

struct source {
    /* The bytes in `out` are either written to the start of `output`, and then stay the caller's, or lent
     * from the source's own memory until its next call. Files always lend, and ignore `output`. */
    enum pull (*pull)(struct source *source, struct output_buffer output, struct bytes *out);

    /* NULL unless the source is a file of known `size`. The next pull starts at `offset`, even after a clean
     * PULL_END. */
    void (*seek)(struct source *source, uint64_t offset);
    uint64_t size;

    struct outcome outcome;
};

#endif
