/* One compressed layer on several cores. It cuts the input into batches of units that decode alone, lets idle
 * workers decode them, and gives out each batch, in order, once all of it has proved sound.
 *
 * It reports no problem. At anything but a sound unit it stops and hands the input back, so that damage is
 * always met by the decoder that works in order, whatever the number of threads. */
#ifndef HAYRAKE_DECODE_PARALLEL_DECODE_H
#define HAYRAKE_DECODE_PARALLEL_DECODE_H

#include "server/decode/codecs/codec.h"
#include "server/decode/codecs/decoder_quota.h"
#include "server/decode/codecs/lookahead.h"
#include "server/schedule/fan_out.h"

struct parallel_decode;

/* `input` is at the start of a unit, and `state` is the codec's. Borrows everything. NULL when out of memory.
 */
struct parallel_decode *parallel_decode_new(struct lookahead *input, const struct codec *codec, void *state,
                                            struct file_memory *file_memory, struct helpers *helpers);

/* One short step, with the next bytes in `out` as from a source. False when it can go no further. */
bool parallel_decode_pull(struct parallel_decode *parallel, struct output_buffer output, struct bytes *out);

/* Returns to the lookahead all input whose content was not given out. Only parallel_decode_free() may follow.
 */
void parallel_decode_hand_back(struct parallel_decode *parallel);

/* Waits for the workers that are still helping, which takes a few milliseconds at most. */
void parallel_decode_free(struct parallel_decode *parallel);

#endif
