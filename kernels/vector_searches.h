/* The searches of every vector tier. A tier's file includes this once, after it has defined:
 *
 *     VECTOR_TARGET         the attribute that enables the tier's instructions in one function
 *     vector_test_probes    a probes_test_fn
 */
#ifndef HAYRAKE_KERNELS_VECTOR_SEARCHES_H
#define HAYRAKE_KERNELS_VECTOR_SEARCHES_H

#include <string.h>

#include "kernels/class_sequence.h"
#include "kernels/probes.h"
#include "kernels/tiers.h"

PROBES_INLINE uint64_t load_word(const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

/* The literal's size if all of it is at `data`, else about the number of bytes compared, which is less. */
PROBES_INLINE size_t agreeing_bytes(const struct literal *literal, const uint8_t *data)
{
    size_t i = 0;
    for (; i + sizeof(uint64_t) <= literal->size; i += sizeof(uint64_t)) {
        if ((load_word(data + i) | load_word(literal->folds + i)) != load_word(literal->bytes + i))
            return i;
    }
    while (i < literal->size && (data[i] | literal->folds[i]) == literal->bytes[i])
        i++;
    return i;
}

PROBES_INLINE bool judge_literal(const void *needle, const uint8_t *data, size_t size, size_t start,
                                 size_t *comparisons)
{
    const struct literal *literal = needle;
    size_t agreeing = agreeing_bytes(literal, data + start);
    *comparisons += agreeing;
    return agreeing == literal->size &&
           (!literal->whole_word || literal_is_whole_word(data, size, start, start + agreeing));
}

VECTOR_TARGET PROBES_INLINE bool search_literal(bool folds, const struct literal *literal,
                                                const uint8_t *data, size_t size, size_t *from)
{
    struct probing how = {LITERAL_PROBES, .folds = folds};
    return probes_search(vector_test_probes, literal->probes, how, judge_literal, literal, literal->size,
                         data, size, from);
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

PROBES_INLINE bool judge_class_sequence(const void *needle, const uint8_t *data, size_t size, size_t start,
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

VECTOR_TARGET PROBES_INLINE bool search_class_sequence(bool folds, const struct class_sequence *sequence,
                                                       const uint8_t *data, size_t size, size_t *from)
{
    struct probing how = {CLASS_SEQUENCE_PROBES, .folds = folds, .spans = true};
    return probes_search(vector_test_probes, sequence->probes, how, judge_class_sequence, sequence,
                         sequence->size, data, size, from);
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
