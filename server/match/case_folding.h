/* Turns the cases of the letters that some literals hold into one, in those literals and in the text. PCRE2
 * says what a letter's cases are. ASCII stays as it is, since the searches fold that themselves. Built by one
 * thread, then only read. */
#ifndef HAYRAKE_MATCH_CASE_FOLDING_H
#define HAYRAKE_MATCH_CASE_FOLDING_H

#include "proto/base/buffer.h"
#include "proto/base/error.h"

#define CASE_FOLDING_BYTES MIB /* about the most that one takes */

struct case_folding;

/* After a letter that became shorter, places in the folded text lag behind by this much in all. */
struct fold_lag {
    uint32_t folded_end, bytes;
};

/* NULL on failure. */
struct case_folding *case_folding_new(struct error *error);
void case_folding_free(struct case_folding *folding);

/* Learns the cases of the letters in `literal`, which is UTF-8. That never changes how earlier ones fold. */
bool case_folding_learn(struct case_folding *folding, struct bytes literal, struct error *error);

/* Writes `text` folded, which is never longer, and returns its size. Bytes that are not UTF-8 stay. `lags`
 * has room for one for every two bytes. */
size_t case_folding_apply(const struct case_folding *folding, struct bytes text, uint8_t *folded,
                          struct fold_lag *lags, size_t *lag_count);

#endif
