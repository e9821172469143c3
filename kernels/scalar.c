/* The specification of every kernel: kept obvious, and what the other tiers are tested against. */
#include "kernels/tiers.h"

uint64_t scalar_count_byte(const uint8_t *data, size_t size, uint8_t value)
{
    uint64_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += data[i] == value;
    return count;
}

static void scalar_count_bytes(const uint8_t *data, size_t size, const uint8_t *values, size_t value_count,
                               uint64_t *counts)
{
    for (size_t i = 0; i < value_count; i++)
        counts[i] += scalar_count_byte(data, size, values[i]);
}

uint64_t scalar_count_words(const uint8_t *data, size_t size, bool in_word)
{
    uint64_t count = 0;
    for (size_t i = 0; i < size; i++) {
        bool word_byte = kernel_is_word_byte(data[i]);
        count += word_byte && !in_word;
        in_word = word_byte;
    }
    return count;
}

void scalar_histogram(const uint8_t *data, size_t size, uint64_t counts[256])
{
    for (size_t i = 0; i < size; i++)
        counts[data[i]]++;
}

static void scalar_mark_separators(const uint8_t *data, size_t size, struct separators set, uint8_t *masks)
{
    size_t steps = (size + SEPARATOR_STEP_BYTES - 1) / SEPARATOR_STEP_BYTES;
    for (size_t i = 0; i < steps * SEPARATOR_STEP_BYTES / 8; i++)
        masks[i] = 0;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = data[i];
        if (byte == set.values[0] || byte == set.values[1] || byte == set.values[2] || byte < set.below)
            masks[i / 8] |= (uint8_t)(1U << i % 8);
    }
}

static size_t scalar_list_separators(const uint8_t *data, size_t size, uint8_t value, size_t *places,
                                     size_t wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < size && count < wanted; i++)
        if (data[i] == value)
            places[count++] = i;
    return count;
}

void scalar_install(struct kernels *kernels)
{
    *kernels = (struct kernels){
        .count_byte = scalar_count_byte,
        .count_bytes = scalar_count_bytes,
        .count_words = scalar_count_words,
        .histogram = scalar_histogram,
        .mark_separators = scalar_mark_separators,
        .list_separators = scalar_list_separators,
        .find_literal = scalar_find_literal,
        .find_class_sequence = scalar_find_class_sequence,
    };
}
