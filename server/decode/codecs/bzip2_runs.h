/* Turns a bzip2 block's text into content. In the text, four equal bytes are followed by a count of more. */
#ifndef HAYRAKE_DECODE_CODECS_BZIP2_RUNS_H
#define HAYRAKE_DECODE_CODECS_BZIP2_RUNS_H

#include "server/input/source.h"

#define BZIP2_RUN_BYTES 4
#define BZIP2_LONGEST_RUN_BYTES (BZIP2_RUN_BYTES + UINT8_MAX)

/* Moves `text` on, and returns how much it wrote. It stops at the end of the text, where the output has no
 * room for the longest run, and before a run whose count is missing. It may overwrite all of `out`. */
size_t bzip2_runs_expand(struct bytes *text, struct output_buffer out);

#endif
