/* Marks the places in a text where the key of one of many literals may start. Built by one thread, then only
 * read.
 *
 * The keys are spread over eight buckets, and a place is marked if it fits all the tests of one bucket. For a
 * short list those test single bytes, many places at a time (kernels/fingerprints.h). For a longer one they
 * test grams, which are runs of a few bytes that are looked up by their hash, as in the shift-or search. */
#ifndef HAYRAKE_MATCH_KEY_FILTER_H
#define HAYRAKE_MATCH_KEY_FILTER_H

#include "kernels/fingerprints.h"
#include "server/match/literal_list.h"

/* A text is filtered in parts. A part is a whole number of steps, and the slack after it must be readable. */
#define KEY_FILTER_PART_BYTES FINGERPRINT_MAX_STARTS
#define KEY_FILTER_STEP_BYTES ((size_t)64)
#define KEY_FILTER_SLACK_BYTES 16

/* One pass over the text, for the keys of a range of sizes. */
struct gram_pass {
    size_t gram_size, stride;
    uint64_t multiplier; /* a gram's slot is the top of its product with this */
    unsigned shift;
    uint8_t *table;
};

struct key_filter {
    struct kernels kernels;
    bool caseless;     /* some literal is */
    bool skips_ascii;  /* no key is all ASCII, so a part that is needs no filter */
    size_t pass_count; /* 0 if it uses the fingerprints */
    struct fingerprints fingerprints;
    struct gram_pass passes[LITERAL_KEY_BYTES];
    uint8_t sizes[256]; /* for each set of buckets that a place does not fit: the key sizes of the others */
    size_t table_bytes;
};

struct key_candidate {
    uint16_t start; /* in the part */
    uint8_t sizes;  /* bit i stands for keys of i + 1 bytes */
};

/* Chooses the keys of `list`. False when out of memory; key_filter_fini() follows either way. */
bool key_filter_init(struct key_filter *filter, struct literal_list *list, const struct kernels *kernels);
void key_filter_fini(struct key_filter *filter);

/* Lists the candidates in order, and returns their number. `candidates` has room for one more than the part
 * has bytes. */
size_t key_filter_run(const struct key_filter *filter, struct bytes part, struct key_candidate *candidates);

#endif
