/* Rows packed one after another, as they wait for their order or lie in the cache. A packed row has no path
 * and no place in the walk, since those are the same for all rows of a file. Its counts are NULL if it was
 * never read, so that cancelling many paths costs nothing for each measure. */
#ifndef HAYRAKE_ENGINE_ROWS_H
#define HAYRAKE_ENGINE_ROWS_H

#include "proto/result/result.h"

/* Failure shows in `packed->failed`, and adds nothing. */
void rows_pack(struct buffer *packed, const struct row *row, size_t measure_count);

/* Takes the first row off `packed`, which is aligned as malloc() aligns; `row` then points into it. False
 * when none is left. */
bool rows_unpack(struct bytes *packed, size_t measure_count, struct row *row);

#endif
