/* Rows packed one after another, as they wait for their order or lie in the cache. A packed row has no path
 * and no place in the walk, since those are the same for all rows of a file. The bytes read the same on every
 * machine, except those of a row with `measured` values, which is never cached. */
#ifndef HAYRAKE_ENGINE_ROWS_H
#define HAYRAKE_ENGINE_ROWS_H

#include "server/result/result.h"

/* Packs `row` with `aggregate` as its state, which is NULL if it was never read. Failure shows in
 * `packed->failed`, and adds nothing. */
void rows_pack(struct buffer *packed, const struct row *row, const struct aggregate *aggregate);

/* Takes the first row off `packed`; `row` then points into it. False when none is left. */
bool rows_unpack(struct bytes *packed, struct row *row);

/* Which of a row's problems it reports. Its parts are counted on several workers and end in any order, so the
 * choice depends only on the problems themselves: the gravest, and of equally grave ones the earliest in the
 * content. Zeroed, it is `ok`. */
struct ranked_outcome {
    struct outcome outcome;
    uint64_t offset;
};

/* `offset` is the start of the part in which `outcome` arose, or 0 if it is of the row as a whole. */
void ranked_outcome_add(struct ranked_outcome *ranked, const struct outcome *outcome, uint64_t offset);

#endif
