/* Vectorscan: one pass that reports where any of many literals ends.
 *
 * It is given literals alone. With AVX2, the automata of Vectorscan 5.4.9 miss matches of expressions as
 * plain as
 * -.*\s-, with no anchor and in the middle of the data. */
#ifndef HAYRAKE_MATCH_MULTI_LITERAL_H
#define HAYRAKE_MATCH_MULTI_LITERAL_H

#include "proto/base/buffer.h"
#include "proto/base/error.h"

/* Vectorscan runs an automaton even for literals on data under 70 bytes, and some of its builds read past the
 * end. So it is run on half of this many bytes beyond a text, and all of them must be readable. What they
 * hold makes no difference. */
#define MULTI_LITERAL_SLACK_BYTES 192

#define LITERAL_LIST_MAX_COPIES UINT8_MAX

/* What a multi-literal search will look for. Zero it to start; failure is sticky, as in a buffer. */
struct literal_list {
    struct buffer texts, entries;
    size_t count;
    uint8_t *copies; /* by hash, of the first `counted` entries */
    size_t counted;
};

struct multi_literal;         /* shared between threads */
struct multi_literal_scratch; /* for one thread at a time */

/* Called for each end of a match, with the id of its entry: line by line, and in order for one entry. False
 * ends the scan. */
typedef bool multi_literal_hit_fn(void *context, uint32_t id, size_t end);

/* Whether this CPU can run a multi-literal search. If not, nothing else here that needs Vectorscan may be
 * called. */
bool multi_literal_is_supported(void);
bool multi_literal_load(struct error *error);

/* Entries may share an id. A literal is not empty, holds no newline and does not start with NUL. */
void literal_list_add(struct literal_list *list, uint32_t id, struct bytes text, bool caseless);
void literal_list_fini(struct literal_list *list);
size_t literal_list_size_bytes(const struct literal_list *list);
/* About the most memory that multi_literal_new() takes beside the list. */
size_t literal_list_compile_bytes(const struct literal_list *list);

/* About how many entries had this text at the last literal_list_count_copies(), up to
 * LITERAL_LIST_MAX_COPIES. */
unsigned literal_list_copies(const struct literal_list *list, struct bytes text);
void literal_list_count_copies(struct literal_list *list);

/* Takes what the list holds. NULL, leaving it, if it is empty, Vectorscan refuses it or memory runs out. */
struct multi_literal *multi_literal_new(struct literal_list *list);

void multi_literal_free(struct multi_literal *multi_literal);
size_t multi_literal_size_bytes(const struct multi_literal *multi_literal);

/* NULL when out of memory. */
struct multi_literal_scratch *multi_literal_scratch_new(const struct multi_literal *multi_literal);
void multi_literal_scratch_free(struct multi_literal_scratch *scratch);
size_t multi_literal_scratch_size_bytes(const struct multi_literal_scratch *scratch);

/* `text` is smaller than 3 GiB. False if Vectorscan failed. */
bool multi_literal_scan(const struct multi_literal *multi_literal, struct multi_literal_scratch *scratch,
                        struct bytes text, multi_literal_hit_fn *on_hit, void *context);

#endif
