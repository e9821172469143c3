/* Raw deflate data, as gzip and zlib wrap it. It reads no byte past the end of the data, and it can pause
 * between two blocks and go on from there later. One thread uses an inflater at a time. */
#ifndef HAYRAKE_DECODE_INFLATER_H
#define HAYRAKE_DECODE_INFLATER_H

#include <isa-l/igzip_lib.h>

#include "server/decode/codec.h"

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

/* All that the next block needs of what came before it. */
struct block_start {
    uint8_t bits, bit_count; /* of the last byte that was read, the part that belongs to the block */
    struct bytes window;
};

enum inflater_step {
    INFLATER_MORE,
    INFLATER_PAUSED, /* inflater_block_start() is valid until the next call */
    INFLATER_END,
    INFLATER_INVALID
};

bool inflater_load(struct error *error);

/* Either readies an inflater whose memory is in any state. */
void inflater_start(struct inflater *inflater);
void inflater_resume(struct inflater *inflater, struct block_start start);

/* Moves `flow` on, and gives what it wrote in `written`. */
enum inflater_step inflater_run(struct inflater *inflater, struct flow *flow, struct bytes *written);

struct block_start inflater_block_start(const struct inflater *inflater);

#endif
