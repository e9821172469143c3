/* The separator kernels of every vector tier. A tier's file includes this once, after vector_loops.h and
 * after it has defined:
 *
 *     vector_gather_bits    a bit for each lane of a step's vectors, whose lanes are each 0 or 0xff
 */
#ifndef HAYRAKE_KERNELS_VECTOR_SEPARATORS_H
#define HAYRAKE_KERNELS_VECTOR_SEPARATORS_H

#include <endian.h>

#include "kernels/vector_searches.h"

INLINED uint64_t step_in_set(const uint8_t *step, struct separators set)
{
    vector lanes[VECTORS_PER_STEP];
#pragma GCC unroll 4
    for (size_t i = 0; i < VECTORS_PER_STEP; i++) {
        vector bytes = vector_load(step + i * sizeof(vector));
        lanes[i] = (vector)((bytes == set.values[0]) | (bytes == set.values[1]) | (bytes == set.values[2]) |
                            (bytes < set.below));
    }
    return vector_gather_bits(lanes);
}

INLINED uint64_t step_equal(const uint8_t *step, uint8_t value)
{
    vector lanes[VECTORS_PER_STEP];
#pragma GCC unroll 4
    for (size_t i = 0; i < VECTORS_PER_STEP; i++)
        lanes[i] = (vector)(vector_load(step + i * sizeof(vector)) == value);
    return vector_gather_bits(lanes);
}

/* For fewer bytes than a step, which are copied so that nothing after them is read. */
INLINED uint64_t tail_in_set(const uint8_t *tail, size_t size, struct separators set)
{
    uint8_t step[SEPARATOR_STEP_BYTES] = {0};
    memcpy(step, tail, size);
    return step_in_set(step, set) & ((UINT64_C(1) << size) - 1);
}

INLINED void store_mask(uint8_t *at, uint64_t bits)
{
    bits = htole64(bits);
    memcpy(at, &bits, sizeof bits);
}

VECTOR_TARGET static void vector_mark_separators(const uint8_t *data, size_t size, struct separators set,
                                                 uint8_t *masks)
{
    size_t at = 0;
    for (; at + SEPARATOR_STEP_BYTES <= size; at += SEPARATOR_STEP_BYTES, masks += sizeof(uint64_t))
        store_mask(masks, step_in_set(data + at, set));
    if (at < size)
        store_mask(masks, tail_in_set(data + at, size - at, set));
}

/* The first two places are written whether or not they exist, since a branch on that would be mispredicted
 * about once for each line. */
INLINED size_t add_places(size_t *places, size_t count, size_t base, uint64_t bits)
{
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++) {
        places[count] = base + (size_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
        count += bits != 0;
        bits &= bits - 1;
    }
    for (; __builtin_expect(bits != 0, 0); bits &= bits - 1)
        places[count++] = base + (size_t)__builtin_ctzll(bits);
    return count;
}

/* Goes on while no step has two places, as in most logs, and then needs half the instructions. */
INLINED size_t list_sparse_places(const uint8_t *data, size_t size, uint8_t value, size_t *places,
                                  size_t wanted, size_t *place_count)
{
    size_t at = 0, count = 0;
    for (; at + 2 * SEPARATOR_STEP_BYTES <= size && count < wanted; at += 2 * SEPARATOR_STEP_BYTES) {
        __builtin_prefetch(data + at + PREFETCH_BYTES, 0, 2);
        __builtin_prefetch(data + at + PREFETCH_BYTES + SEPARATOR_STEP_BYTES, 0, 2);
        uint64_t first = step_equal(data + at, value),
                 second = step_equal(data + at + SEPARATOR_STEP_BYTES, value);
        if ((first & (first - 1)) | (second & (second - 1)))
            break;
        places[count] = at + (unsigned)__builtin_ctzll(first | UINT64_C(1) << 63);
        count += first != 0;
        places[count] = at + SEPARATOR_STEP_BYTES + (unsigned)__builtin_ctzll(second | UINT64_C(1) << 63);
        count += second != 0;
    }
    *place_count = count;
    return at;
}

VECTOR_TARGET static size_t vector_list_separators(const uint8_t *data, size_t size, uint8_t value,
                                                   size_t *places, size_t wanted)
{
    size_t count, at = list_sparse_places(data, size, value, places, wanted, &count);
    for (; at + SEPARATOR_STEP_BYTES <= size && count < wanted; at += SEPARATOR_STEP_BYTES)
        count = add_places(places, count, at, step_equal(data + at, value));
    if (at < size && count < wanted) {
        struct separators set = {{value, value, value}, 0};
        count = add_places(places, count, at, tail_in_set(data + at, size - at, set));
    }
    return count < wanted ? count : wanted;
}

static void vector_install_separators(struct kernels *kernels)
{
    kernels->mark_separators = vector_mark_separators;
    kernels->list_separators = vector_list_separators;
}

#endif
