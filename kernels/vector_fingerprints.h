/* The search for fingerprints, in the tiers that can look bytes up in a table. A tier's file includes this
 * once, after it has defined what vector_searches.h needs, and:
 *
 *     vector_table         a table of 16 bytes, in the form that vector_narrow takes
 *     vector_narrow        the bits that are also in the table's entry for each lane, whose value is below 16
 */
#ifndef HAYRAKE_KERNELS_VECTOR_FINGERPRINTS_H
#define HAYRAKE_KERNELS_VECTOR_FINGERPRINTS_H

#include "kernels/fingerprints.h"
#include "kernels/vector_searches.h"

#define FINGERPRINT_STEP_VECTORS (STARTS_PER_STEP / sizeof(vector))

/* Bit i tells whether a fingerprint starts at data + i. */
INLINED uint64_t test_fingerprints(bool is_strict, const vector *low, const vector *high, const uint8_t *data)
{
    vector misses[FINGERPRINT_STEP_VECTORS];
#pragma GCC unroll 4
    for (size_t i = 0; i < FINGERPRINT_STEP_VECTORS; i++) {
        vector buckets = ~(vector){0};
#pragma GCC unroll 4
        for (size_t place = 0; place < FINGERPRINT_BYTES; place++) {
            vector bytes = vector_load(data + i * sizeof(vector) + place);
            buckets = vector_narrow(buckets, low[place], bytes & 15);
            if (is_strict || place % 2 == 0)
                buckets = vector_narrow(buckets, high[place], bytes >> 4);
        }
        misses[i] = (vector)(buckets == 0);
    }
    return ~vector_gather_bits(misses);
}

INLINED uint64_t mark_fingerprints(bool is_strict, const struct fingerprints *set, const uint8_t *data,
                                   size_t starts, uint64_t *masks)
{
    vector low[FINGERPRINT_BYTES], high[FINGERPRINT_BYTES];
#pragma GCC unroll 4
    for (size_t place = 0; place < FINGERPRINT_BYTES; place++) {
        low[place] = vector_table(set->low[place]);
        high[place] = vector_table(set->high[place]);
    }
    uint64_t marked = 0;
    for (size_t step = 0; step < starts / STARTS_PER_STEP; step++, data += STARTS_PER_STEP) {
        __builtin_prefetch(data + PREFETCH_BYTES);
        masks[step] = test_fingerprints(is_strict, low, high, data);
        marked |= (uint64_t)(masks[step] != 0) << step;
    }
    return marked;
}

VECTOR_TARGET static uint64_t vector_mark_fingerprints(const struct fingerprints *set, const uint8_t *data,
                                                       size_t starts, uint64_t *masks)
{
    return set->is_strict ? mark_fingerprints(true, set, data, starts, masks)
                          : mark_fingerprints(false, set, data, starts, masks);
}

#endif
