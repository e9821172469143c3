/* The searches of every vector tier. A tier's file includes this once, after it has defined what
 * vector_loops.h needs, and:
 *
 *     vector_or_excess     misses | (a - b) in each lane, where a difference below 0 is 0
 *     vector_gather_bits   a bit for each lane of 64 bytes, of which each is 0 or 0xff
 *
 * A search tests a few of the needle's places at 64 starts at once, and judges in full only the starts at
 * which they all agree. All of it is inlined, so that each use becomes one loop with its probes in registers.
 */
#ifndef HAYRAKE_KERNELS_VECTOR_SEARCHES_H
#define HAYRAKE_KERNELS_VECTOR_SEARCHES_H

#include "kernels/class_sequence.h"
#include "kernels/vector_loops.h"

#define MAX_PROBES 4
#define STARTS_PER_STEP 64
/* On Zen 3 this saves a tenth of the time over a mapped file; 512 saved less. A prefetch cannot fault. */
#define PREFETCH_BYTES 3072
/* Judging may cost this many comparisons for each byte passed, before the scalar search takes over. */
#define COMPARISONS_PER_BYTE 8

/* How many probes there are, and which of their fields are in use. */
struct probing {
    size_t count;
    bool folds, spans;
};

/* Bit i tells whether the probes all agree for the start data + i. */
INLINED uint64_t test_probes(const struct probe *probes, struct probing how, const uint8_t *data)
{
    vector agreeing[STARTS_PER_STEP / sizeof(vector)];
#pragma GCC unroll 4
    for (size_t i = 0; i < STARTS_PER_STEP / sizeof(vector); i++) {
        vector misses = {0};
#pragma GCC unroll 4
        for (size_t p = 0; p < how.count; p++) {
            vector bytes = vector_load(data + i * sizeof(vector) + probes[p].place);
            vector below = probes[p].highest - (how.folds ? bytes | probes[p].fold : bytes);
            if (how.spans)
                misses = vector_or_excess(misses, below, (vector){0} + probes[p].span);
            else
                misses |= below;
        }
        agreeing[i] = (vector)(misses == 0);
    }
    return vector_gather_bits(agreeing);
}

/* Whether the needle is at `start`. If not, it adds its cost to `comparisons`. */
typedef bool probes_judge_fn(const void *needle, const uint8_t *data, size_t size, size_t start,
                             size_t *comparisons);

/* For data with at least STARTS_PER_STEP starts for a needle of `width` bytes. True with the first start from
 * `*from` on, or LITERAL_NONE, in `*from`. False if the data is too hostile to go on from there. */
INLINED bool probes_search(const struct probe *probes, struct probing how, probes_judge_fn *judge,
                           const void *needle, size_t width, const uint8_t *data, size_t size, size_t *from)
{
    /* Read before the loop, or GCC 12 loads and broadcasts the probes again in every step. */
    struct probe own[MAX_PROBES];
#pragma GCC unroll 4
    for (size_t p = 0; p < how.count; p++)
        own[p] = probes[p];

    size_t first = *from, last_step = size - width + 1 - STARTS_PER_STEP, comparisons = 0;
    for (size_t at = first; at < last_step + STARTS_PER_STEP; at += STARTS_PER_STEP) {
        uint64_t starts = 0;
        for (; at <= last_step; at += STARTS_PER_STEP) {
            __builtin_prefetch(data + at + PREFETCH_BYTES);
            if ((starts = test_probes(own, how, data + at)))
                break;
        }
        if (at > last_step && at - last_step < STARTS_PER_STEP)
            starts = test_probes(own, how, data + last_step) >> (at - last_step);

        for (; starts; starts &= starts - 1) {
            size_t start = at + (size_t)__builtin_ctzll(starts);
            bool found = judge(needle, data, size, start, &comparisons);
            if (found || comparisons > COMPARISONS_PER_BYTE * (start - first + width)) {
                *from = start;
                return found;
            }
        }
    }
    *from = LITERAL_NONE;
    return true;
}

INLINED bool probes_fit(size_t width, size_t size)
{
    return width > 0 && size >= width + STARTS_PER_STEP - 1;
}

/* The literal's size if all of it is at `data`, else about the number of bytes compared, which is less. */
INLINED size_t agreeing_bytes(const struct literal *literal, const uint8_t *data)
{
    size_t i = 0;
    for (; i + sizeof(uint64_t) <= literal->size; i += sizeof(uint64_t)) {
        if ((literal_word_at(data + i) | literal_word_at(literal->folds + i)) !=
            literal_word_at(literal->bytes + i))
            return i;
    }
    while (i < literal->size && (data[i] | literal->folds[i]) == literal->bytes[i])
        i++;
    return i;
}

INLINED bool judge_literal(const void *needle, const uint8_t *data, size_t size, size_t start,
                           size_t *comparisons)
{
    const struct literal *literal = needle;
    size_t agreeing = agreeing_bytes(literal, data + start);
    *comparisons += agreeing;
    return agreeing == literal->size &&
           (!literal->whole_word || literal_is_whole_word(data, size, start, start + agreeing));
}

INLINED bool search_literal(bool folds, const struct literal *literal, const uint8_t *data, size_t size,
                            size_t *from)
{
    struct probing how = {LITERAL_PROBES, .folds = folds};
    return probes_search(literal->probes, how, judge_literal, literal, literal->size, data, size, from);
}

VECTOR_TARGET static size_t vector_find_literal(const struct literal *literal, const uint8_t *data,
                                                size_t size, size_t from)
{
    if (probes_fit(literal->size, size) &&
        (literal->caseless ? search_literal(true, literal, data, size, &from)
                           : search_literal(false, literal, data, size, &from)))
        return from;
    return scalar_find_literal(literal, data, size, from);
}

INLINED bool judge_class_sequence(const void *needle, const uint8_t *data, size_t size, size_t start,
                                  size_t *comparisons)
{
    (void)size;
    const struct class_sequence *sequence = needle;
    size_t place = 0;
    while (place < sequence->size && sequence->places[data[start + place]] >> place & 1)
        place++;
    /* These comparisons are a byte each, and end in a branch that is hard to predict. */
    *comparisons += COMPARISONS_PER_BYTE * (place + 1);
    return place == sequence->size;
}

INLINED bool search_class_sequence(bool folds, const struct class_sequence *sequence, const uint8_t *data,
                                   size_t size, size_t *from)
{
    struct probing how = {CLASS_SEQUENCE_PROBES, .folds = folds, .spans = true};
    return probes_search(sequence->probes, how, judge_class_sequence, sequence, sequence->size, data, size,
                         from);
}

VECTOR_TARGET static size_t vector_find_class_sequence(const struct class_sequence *sequence,
                                                       const uint8_t *data, size_t size, size_t from)
{
    if (probes_fit(sequence->size, size) &&
        (sequence->folds ? search_class_sequence(true, sequence, data, size, &from)
                         : search_class_sequence(false, sequence, data, size, &from)))
        return from;
    return scalar_find_class_sequence(sequence, data, size, from);
}

static void vector_install_searches(struct kernels *kernels)
{
    kernels->find_literal = vector_find_literal;
    kernels->find_class_sequence = vector_find_class_sequence;
}

#endif
