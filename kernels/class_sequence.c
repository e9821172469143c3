/* Preparing a class sequence, and its scalar search, which is the specification. Runs on any thread. */
#include "kernels/class_sequence.h"

#include <limits.h>

#include "kernels/tiers.h"

/* A probe that lets about half of all bytes through is not worth a place for its position alone. */
#define MAX_END_PROBE_FREQUENCY (LITERAL_ALL_FREQUENCIES / 2)

void class_sequence_add_place(struct class_sequence *sequence, const bool members[256])
{
    for (size_t byte = 0; byte < 256; byte++)
        sequence->places[byte] |= (uint32_t)members[byte] << sequence->size;
    sequence->size++;
}

/* The narrowest range that holds all that fits at a place. */
static struct probe probe_around(const struct class_sequence *sequence, size_t place, uint8_t fold)
{
    uint8_t lowest = UINT8_MAX, highest = 0;
    for (size_t byte = 0; byte < 256; byte++) {
        uint8_t folded = (uint8_t)byte | fold;
        if (sequence->places[byte] >> place & 1) {
            lowest = folded < lowest ? folded : lowest;
            highest = folded > highest ? folded : highest;
        }
    }
    return (struct probe){place, fold, highest, (uint8_t)(highest - lowest)};
}

static unsigned probe_frequency(struct probe probe)
{
    unsigned frequency = 0;
    for (size_t byte = 0; byte < 256; byte++) {
        if ((uint8_t)(probe.highest - (byte | probe.fold)) <= probe.span)
            frequency += literal_byte_frequency((uint8_t)byte);
    }
    return frequency;
}

/* The bytes of a word come together or not at all, so more of them tell little, and what matters is often the
 * class next to it. So two probes take the rarest places, and the others take the two ends if they can. */
void class_sequence_finish(struct class_sequence *sequence)
{
    struct probe probes[CLASS_SEQUENCE_MAX_BYTES] = {{0}};
    unsigned frequencies[CLASS_SEQUENCE_MAX_BYTES] = {0};
    for (size_t place = 0; place < sequence->size; place++) {
        struct probe plain = probe_around(sequence, place, 0);
        struct probe folded = probe_around(sequence, place, LITERAL_CASE_BIT);
        probes[place] = probe_frequency(folded) < probe_frequency(plain) ? folded : plain;
        frequencies[place] = probe_frequency(probes[place]);
    }
    for (size_t chosen = 0; chosen < CLASS_SEQUENCE_PROBES; chosen++) {
        size_t best = 0, end = chosen == 2 ? sequence->size - 1 : 0;
        for (size_t place = 1; place < sequence->size; place++)
            best = frequencies[place] < frequencies[best] ? place : best;
        if (chosen >= 2 && frequencies[end] <= MAX_END_PROBE_FREQUENCY)
            best = end;
        sequence->probes[chosen] = probes[best];
        sequence->folds |= probes[best].fold != 0;
        frequencies[best] = UINT_MAX;
    }
}

/* Bit i of `fitting` tells whether the first i + 1 places fit the bytes that end here. */
size_t scalar_find_class_sequence(const struct class_sequence *sequence, const uint8_t *data, size_t size,
                                  size_t from)
{
    uint32_t fitting = 0;
    for (size_t end = from + 1; end <= size; end++) {
        fitting = (fitting << 1 | 1) & sequence->places[data[end - 1]];
        if (fitting >> (sequence->size - 1))
            return end - sequence->size;
    }
    return LITERAL_NONE;
}
