/* Vectorscan: one pass that reports where any of many literals ends.
 *
 * It is given literals alone. With AVX2, the automata of Vectorscan 5.4.9 miss matches of expressions as
 * plain as
 * -.*\s-, with no anchor and in the middle of the data. */
#ifndef HAYRAKE_MATCH_SIEVE_H
#define HAYRAKE_MATCH_SIEVE_H

#include "proto/base/buffer.h"
#include "proto/base/error.h"

/* Vectorscan runs an automaton even for literals on data under 70 bytes, and some of its builds read past the
 * end. So it is run on half of this many bytes beyond a text, and all of them must be readable. What they
 * hold makes no difference. */
#define SIEVE_SLACK_BYTES 192

#define SIEVE_MAX_COPIES UINT8_MAX

/* What a sieve will look for. Zero it to start; failure is sticky, as in a buffer. */
struct sieve_list {
    struct buffer texts, entries;
    size_t count;
    uint8_t *copies; /* by hash, of the first `counted` entries */
    size_t counted;
};

struct sieve;         /* shared between threads */
struct sieve_scratch; /* for one thread at a time */

/* Called for each end of a match, with the id of its entry: line by line, and in order for one entry. False
 * ends the scan. */
typedef bool sieve_hit_fn(void *context, uint32_t id, size_t end);

/* Whether this CPU can run a sieve. If not, nothing else here that needs Vectorscan may be called. */
bool sieve_is_supported(void);
bool sieve_load(struct error *error);

/* Entries may share an id. A literal is not empty, holds no newline and does not start with NUL. */
void sieve_list_add(struct sieve_list *list, uint32_t id, struct bytes text, bool caseless);
void sieve_list_fini(struct sieve_list *list);

/* About how many entries had this text at the last sieve_list_count_copies(), up to SIEVE_MAX_COPIES. */
unsigned sieve_list_copies(const struct sieve_list *list, struct bytes text);
void sieve_list_count_copies(struct sieve_list *list);

/* Takes what the list holds. NULL, leaving it, if it is empty, Vectorscan refuses it or memory runs out. */
struct sieve *sieve_new(struct sieve_list *list);

void sieve_free(struct sieve *sieve);
size_t sieve_size_bytes(const struct sieve *sieve);

/* NULL when out of memory. */
struct sieve_scratch *sieve_scratch_new(const struct sieve *sieve);
void sieve_scratch_free(struct sieve_scratch *scratch);
size_t sieve_scratch_size_bytes(const struct sieve_scratch *scratch);

/* `text` is smaller than 3 GiB. False if Vectorscan failed. */
bool sieve_scan(const struct sieve *sieve, struct sieve_scratch *scratch, struct bytes text,
                sieve_hit_fn *on_hit, void *context);

#endif
