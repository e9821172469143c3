/* The multi-literal search for a small list: a kernel finds the fingerprints of their keys. */
#ifndef HAYRAKE_MATCH_FEW_LITERALS_H
#define HAYRAKE_MATCH_FEW_LITERALS_H

#include "kernels/fingerprints.h"
#include "server/match/literal_list.h"

/* With more than two to a bucket, too many places fit by chance. */
#define FEW_LITERALS_MAX (2 * (size_t)FINGERPRINT_BUCKETS)
#define FEW_LITERALS_SLOT_BITS 10

/* Entry i of the list is in bucket i % FINGERPRINT_BUCKETS. */
struct few_literals {
    struct fingerprints fingerprints;
    struct kernels kernels;
    /* A bit for each entry, by the hash of its key. Keys that are shorter than a fingerprint are all cut to
     * the size of the shortest. */
    uint16_t by_whole_key[1 << FEW_LITERALS_SLOT_BITS], by_short_key[1 << FEW_LITERALS_SLOT_BITS];
    uint32_t short_key_mask;
};

/* Whether this search can take the list, and is the fastest for it. */
bool few_literals_suit(const struct literal_list *list, const struct kernels *kernels);
/* Chooses the list's keys. */
void few_literals_init(struct few_literals *few, struct literal_list *list, const struct kernels *kernels);
/* LITERAL_KEY_BYTES readable bytes follow the text. */
void few_literals_scan(const struct few_literals *few, const struct literal_scan *scan);

#endif
