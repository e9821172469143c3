/* The multi-literal search by Vectorscan. It is given literals alone: with AVX2, the automata of
 * version 5.4.9 miss matches of expressions as plain as -.*\s-, with no anchor and in the middle of the data.
 */
#ifndef HAYRAKE_MATCH_VECTORSCAN_H
#define HAYRAKE_MATCH_VECTORSCAN_H

#include "proto/base/error.h"
#include "server/match/literal_list.h"

/* Vectorscan runs an automaton even for literals on data under 70 bytes, and some of its builds read past the
 * end. So it is run on half of this many bytes beyond a text, and all of them must be readable. */
#define VECTORSCAN_SLACK_BYTES 192
/* At the peak of a compile, as measured for version 5.4.9. */
#define VECTORSCAN_COMPILE_BYTES_PER_LITERAL 2800

struct vectorscan;         /* shared between threads */
struct vectorscan_scratch; /* for one thread at a time */

/* Whether this CPU can run it. If not, nothing else here may be called. */
bool vectorscan_is_supported(void);
bool vectorscan_load(struct error *error);

/* After the load. The list's keys have been chosen, and it is put in their order. NULL if Vectorscan refuses
 * the list or memory runs out. */
struct vectorscan *vectorscan_new(struct literal_list *list);
void vectorscan_free(struct vectorscan *search);
size_t vectorscan_size_bytes(const struct vectorscan *search);

/* NULL when out of memory. */
struct vectorscan_scratch *vectorscan_scratch_new(const struct vectorscan *search);
void vectorscan_scratch_free(struct vectorscan_scratch *scratch);
size_t vectorscan_scratch_size_bytes(const struct vectorscan_scratch *scratch);

/* The text is smaller than 3 GiB. False if Vectorscan failed. */
bool vectorscan_scan(const struct vectorscan *search, struct vectorscan_scratch *scratch,
                     const struct literal_scan *scan);

#endif
