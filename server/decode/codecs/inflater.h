/* Raw deflate data, as gzip and zlib wrap it. It reads no byte past the end of the data, and it can pause
 * between two blocks and go on from there later. One thread uses an inflater at a time. */
#ifndef HAYRAKE_DECODE_CODECS_INFLATER_H
#define HAYRAKE_DECODE_CODECS_INFLATER_H

#include <isa-l/igzip_lib.h>

#include "server/decode/codecs/codec.h"

/* How far back deflate data can refer. */
#define INFLATER_WINDOW_BYTES (32 * KIB)

struct inflater {
    struct inflate_state isal;
    bool wants_pause; /* the owner may set it at any time; the pause clears it */

    /* Private to inflater.c. */
    bool is_pausing;
    size_t window_size;
    uint8_t window[INFLATER_WINDOW_BYTES]; /* the latest output, while it may be needed */
};

enum inflater_step {
    INFLATER_MORE,
    INFLATER_PAUSED, /* between two blocks */
    INFLATER_END,
    INFLATER_INVALID
};

bool inflater_load(struct error *error);

/* Its memory may be in any state. */
void inflater_start(struct inflater *inflater);

/* Moves `flow` on, and gives what it wrote in `written`. */
enum inflater_step inflater_run(struct inflater *inflater, struct flow *flow, struct bytes *written);

/* After INFLATER_PAUSED: adds all that the next block needs of those before it, in a portable form. */
void inflater_save(const struct inflater *inflater, struct buffer *out);
/* In place of inflater_start(). False if `saved` is not what inflater_save() writes. */
bool inflater_restore(struct inflater *inflater, struct bytes saved);

#endif
