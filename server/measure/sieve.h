/* Vectorscan: one pass that reports where any of many literals, or of many plain expressions, ends. */
#ifndef HAYRAKE_MEASURE_SIEVE_H
#define HAYRAKE_MEASURE_SIEVE_H

#include "proto/buffer.h"
#include "proto/error.h"

/* Vectorscan 5.4 can miss a match that ends with its data, and read past the end. So it is run on half of
 * this many bytes beyond a text, and all of them must be readable. What they hold makes no difference. */
#define SIEVE_SLACK_BYTES 128

/* What a sieve will look for. Zero it to start; failure is sticky, as in a buffer. */
struct sieve_list {
    struct buffer texts, entries;
    size_t count;
};

struct sieve;         /* shared between threads */
struct sieve_scratch; /* for one thread at a time */

/* Called for each end of a match, with the id of its entry. False ends the scan. */
typedef bool sieve_hit_fn(void *context, uint32_t id, size_t end);

bool sieve_load(struct error *error);
/* Whether this CPU can run a sieve; after sieve_load(). */
bool sieve_is_supported(void);

/* Entries may share an id. A literal is not empty and does not start with NUL. */
void sieve_list_add(struct sieve_list *list, uint32_t id, struct bytes text, bool caseless);
void sieve_list_fini(struct sieve_list *list);

/* NULL if the list is empty, Vectorscan refuses it or memory runs out. */
struct sieve *sieve_of_literals(const struct sieve_list *list);
struct sieve *sieve_of_expressions(const struct sieve_list *list);
void sieve_free(struct sieve *sieve);
size_t sieve_size_bytes(const struct sieve *sieve);

/* Makes `*scratch`, which starts as NULL, fit this sieve too. False when out of memory. */
bool sieve_scratch_fit(struct sieve_scratch **scratch, const struct sieve *sieve);
void sieve_scratch_free(struct sieve_scratch *scratch);

/* `text` is smaller than 3 GiB. False if Vectorscan failed. */
bool sieve_scan(const struct sieve *sieve, struct sieve_scratch *scratch, struct bytes text,
                sieve_hit_fn *on_hit, void *context);

#endif
