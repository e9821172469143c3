/* One pass for many UTF-8 literals without regard to case: the text is folded, a part at a time, and searched
 * for the folded literals. */
#ifndef HAYRAKE_MATCH_FOLDED_LITERALS_H
#define HAYRAKE_MATCH_FOLDED_LITERALS_H

#include "server/match/case_folding.h"
#include "server/match/multi_literal.h"
#include "server/match/regex.h"

#define FOLDED_LITERAL_MAX_BYTES 128

/* Zero it, add to it, then compile it. From then on it is only read. */
struct folded_literals {
    struct case_folding *folding;
    struct literal_list list;
    struct buffer sizes;          /* a byte for each id: the size of its folded literal */
    struct multi_literal *search; /* NULL if nothing was added */
};

struct folded_scratch; /* for one thread at a time */

/* Called for each match, in order for one id. False ends the scan. */
typedef bool folded_hit_fn(void *context, uint32_t id, struct match_range match);

void folded_literals_fini(struct folded_literals *literals);
size_t folded_literals_size_bytes(const struct folded_literals *literals);

/* Ids rise. A literal is valid UTF-8, and otherwise as for literal_list_add(). */
bool folded_literals_add(struct folded_literals *literals, uint32_t id, struct bytes text,
                         struct error *error);
bool folded_literals_compile(struct folded_literals *literals, const struct kernels *kernels,
                             struct error *error);

/* For free(). NULL when out of memory. */
struct folded_scratch *folded_scratch_new(void);
size_t folded_scratch_size_bytes(const struct folded_scratch *scratch);

void folded_literals_scan(const struct folded_literals *literals, struct folded_scratch *scratch,
                          struct bytes text, folded_hit_fn *on_hit, void *context);

#endif
