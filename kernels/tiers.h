/* What the tiers offer to the dispatch table and to each other. Each `_install` overwrites the entries that
 * it improves, and may be called only on a CPU that has its instructions. */
#ifndef HAYRAKE_KERNELS_TIERS_H
#define HAYRAKE_KERNELS_TIERS_H

#include "kernels/kernels.h"

void scalar_install(struct kernels *kernels);
void sse2_install(struct kernels *kernels);
void avx2_install(struct kernels *kernels);
void avx512_install(struct kernels *kernels);
void neon_install(struct kernels *kernels);

/* For the bytes that do not fill a vector. */
uint64_t scalar_count_byte(const uint8_t *data, size_t size, uint8_t value);
uint64_t scalar_count_words(const uint8_t *data, size_t size, bool in_word);
void scalar_histogram(const uint8_t *data, size_t size, uint64_t counts[256]);

/* For short data, and for data on which a vector search would be slower. */
size_t scalar_find_literal(const struct literal *literal, const uint8_t *data, size_t size, size_t from);
size_t scalar_find_class_sequence(const struct class_sequence *sequence, const uint8_t *data, size_t size,
                                  size_t from);

/* The histogram of every tier above scalar: none of them has an instruction that helps. */
void striped_histogram(const uint8_t *data, size_t size, uint64_t counts[256]);

#endif
