/* Counts the rows of a stream, whose bytes come in order, on as many workers as are idle. The whole lines of
 * a block may go to a helper, which counts them where they lie. The stream's own tally counts all the rest in
 * order, so a line that crosses blocks is joined there, however long it is.
 *
 * For each piece of a row, call stream_counter_give(), and then stream_counter_step() while it is behind.
 * After the last, call stream_counter_drain() until it is true, and then stream_counter_end_row().
 */
#ifndef HAYRAKE_ENGINE_STREAM_COUNTER_H
#define HAYRAKE_ENGINE_STREAM_COUNTER_H

#include "server/engine/rows.h"
#include "server/engine/scan.h"

#define STREAM_BLOCK_BYTES (256 * KIB)

struct stream_counter;

/* `helpers` may be NULL. NULL when out of memory. */
struct stream_counter *stream_counter_new(struct scan *scan, struct helpers *helpers);
void stream_counter_free(struct stream_counter *counter);

/* Memory into which to decode the next bytes, since a helper can take them from there without a copy. It
 * changes from one call to the next. */
struct output_buffer stream_counter_output(const struct stream_counter *counter);

/* The stream's own tally, to name a row's content and to ask for its profile. */
struct tally *stream_counter_tally(const struct stream_counter *counter);
/* The row's next bytes, which lie at `offset` in its text. They must stay as they are for as long as the
 * counter is behind. */
void stream_counter_give(struct stream_counter *counter, uint64_t offset, struct bytes data);
bool stream_counter_is_behind(const struct stream_counter *counter);
/* Counts for about a turn, or hands a block to the helpers. */
void stream_counter_step(struct stream_counter *counter);

/* One short step towards the end of what the helpers were given. True when they have nothing left. */
bool stream_counter_drain(struct stream_counter *counter);
/* Adds the row's counts to the scan's aggregate and its problems to `ranked`, which says how the content
 * ended. The next bytes start another row. */
void stream_counter_end_row(struct stream_counter *counter, struct ranked_outcome *ranked);

#endif
