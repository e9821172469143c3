/* The multi-literal search for a small list: a kernel finds the fingerprints of their keys. */
#ifndef HAYRAKE_MATCH_FEW_LITERALS_H
#define HAYRAKE_MATCH_FEW_LITERALS_H

#include "kernels/fingerprints.h"
#include "server/match/literal_list.h"

/* With more than two to a bucket, too many places fit by chance. */
#define FEW_LITERALS_MAX (2 * (size_t)FINGERPRINT_BUCKETS)

/* Entry i of the list is in bucket i % FINGERPRINT_BUCKETS. */
struct few_literals {
    struct fingerprints fingerprints;
    struct kernels kernels;
    /* An entry can be there only if the word that starts with its key, with the `ignored` bits set, is
     * `wanted`. */
    struct {
        uint64_t ignored, wanted;
    } words[FEW_LITERALS_MAX];
};

/* Whether this search can take the list, and is the fastest for it. */
bool few_literals_suit(const struct literal_list *list, const struct kernels *kernels);
/* Chooses the list's keys. */
void few_literals_init(struct few_literals *few, struct literal_list *list, const struct kernels *kernels);
/* LITERAL_KEY_BYTES readable bytes follow the text. */
void few_literals_scan(const struct few_literals *few, const struct literal_scan *scan);

#endif
