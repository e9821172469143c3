/* One compressed layer on several cores. It cuts the input into batches of units that decode alone, lets idle
 * workers decode them, and gives out each batch, in order, once all of it has proved sound.
 *
 * It reports no problem. At anything but a sound unit it stops and hands the input back, so that damage is
 * always met by the decoder that works in order, whatever the number of threads. */
#ifndef HAYRAKE_DECODE_SPREAD_H
#define HAYRAKE_DECODE_SPREAD_H

#include "server/decode/budget.h"
#include "server/decode/codec.h"
#include "server/decode/lookahead.h"
#include "server/system/crew.h"

struct spread;

/* `input` is at the start of a unit, and `state` is the codec's. Borrows everything. NULL when out of memory.
 */
struct spread *spread_new(struct lookahead *input, const struct codec *codec, void *state,
                          struct account *account, struct crew *crew);

/* One short step, with the next bytes in `out` as from a source. False when it can go no further. */
bool spread_pull(struct spread *spread, struct output_buffer output, struct bytes *out);

/* Returns to the lookahead all input whose content was not given out. Only spread_free() may follow. */
void spread_hand_back(struct spread *spread);

/* Waits for the workers that are still helping, which takes a few milliseconds at most. */
void spread_free(struct spread *spread);

#endif
