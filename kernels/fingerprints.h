/* Finding where any of a few short runs of bytes may start, by looking up the halves of each byte in tables,
 * as Teddy does. The rules of kernels.h apply. */
#ifndef HAYRAKE_KERNELS_FINGERPRINTS_H
#define HAYRAKE_KERNELS_FINGERPRINTS_H

#include "kernels/kernels.h"

#define FINGERPRINT_BYTES 4
#define FINGERPRINT_BUCKETS 8
/* In one call of the kernel: as many masks as a word has bits. */
#define FINGERPRINT_MASKS 64
#define FINGERPRINT_MAX_STARTS ((size_t)FINGERPRINT_MASKS * 64)

/* Zero it to start. A byte fits a bucket at a place if the entries for both its halves have the bucket's bit.
 * In text the high half tells little, so it is looked up only at every second place, unless `is_strict`. */
struct fingerprints {
    uint8_t low[FINGERPRINT_BYTES][16], high[FINGERPRINT_BYTES][16];
    bool is_strict;
};

static inline void fingerprints_allow(struct fingerprints *set, unsigned bucket, size_t place, uint8_t byte)
{
    set->low[place][byte & 15] |= (uint8_t)(1 << bucket);
    set->high[place][byte >> 4] |= (uint8_t)(1 << bucket);
}

#endif
