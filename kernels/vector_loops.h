/* The counting loops of every vector tier. A tier's file includes this once, after it has defined:
 *
 *     vector           a GCC vector of uint8_t, on which ==, &, + and - work lane by lane
 *     VECTOR_TARGET    the attribute that enables the tier's instructions in one function
 *     vector_sum       the sum of a vector's lanes
 *     vector_spaces    0xff in each lane that holds a space, \t, \n, \v, \f or \r, and 0 in the others
 *
 * A comparison gives -1 in each lane that counts. Subtracting it from an accumulator adds one to that lane,
 * and the lanes are summed before any can pass 255. */
#ifndef HAYRAKE_KERNELS_VECTOR_LOOPS_H
#define HAYRAKE_KERNELS_VECTOR_LOOPS_H

#include "kernels/vector_basics.h"

#define LINE_BYTES 64
#define LINES_BEFORE_OVERFLOW (UINT8_MAX / (LINE_BYTES / sizeof(vector)))

/* Four distant parts of the data are read in turn, which keeps more loads from memory in flight. On Zen 3
 * that counts a mapped file at 27 GB/s a core, against 21 for one stream. Eight streams gave no more, and
 * both four adjacent pages and software prefetch were slower than one stream. In cache the order makes no
 * difference. */
#define STREAMS 4

/* Keeps the streams off each other's cache sets when the size is a power of two. */
#define STREAM_SKEW_BYTES 256

/* Half of the smallest first-level cache in use, so that every value but the first is counted from it. */
#define SEVERAL_VALUES_BLOCK_BYTES ((size_t)16 * 1024)

/* On Zen 3, one histogram costs as much as 48 AVX2 passes over a block in cache, or 24 of SSE2. */
#define VALUES_WORTH_A_HISTOGRAM (sizeof(vector) * 3 / 2)

/* Gives -1 in the lane of each byte that counts, from `at` on. */
typedef vector marker(const uint8_t *at, vector wanted);

VECTOR_TARGET static inline vector mark_equal(const uint8_t *at, vector wanted)
{
    return (vector)(vector_load(at) == wanted);
}

/* Reads the byte before `at` too. */
VECTOR_TARGET static inline vector mark_word_starts(const uint8_t *at, vector unused)
{
    (void)unused;
    return vector_spaces(vector_load(at - 1)) & ~vector_spaces(vector_load(at));
}

INLINED vector mark_line(marker *mark, const uint8_t *line, vector wanted)
{
    vector marks = {0};
#pragma GCC unroll 4
    for (size_t offset = 0; offset < LINE_BYTES; offset += sizeof(vector))
        marks += mark(line + offset, wanted);
    return marks;
}

/* Counts `lines` cache lines of each stream. The accumulators are named because GCC 12 keeps an array of them
 * in memory. */
INLINED uint64_t count_streams(marker *mark, const uint8_t *at, size_t stride, size_t lines, vector wanted)
{
    vector first = {0}, second = {0}, third = {0}, fourth = {0};
    for (const uint8_t *end = at + lines * LINE_BYTES; at < end; at += LINE_BYTES) {
        first -= mark_line(mark, at, wanted);
        second -= mark_line(mark, at + stride, wanted);
        third -= mark_line(mark, at + 2 * stride, wanted);
        fourth -= mark_line(mark, at + 3 * stride, wanted);
    }
    return vector_sum(first) + vector_sum(second) + vector_sum(third) + vector_sum(fourth);
}

static inline size_t stream_stride(size_t size)
{
    size_t stride = size / STREAMS / LINE_BYTES * LINE_BYTES;
    return stride > 0 && stride % 4096 == 0 ? stride - STREAM_SKEW_BYTES : stride;
}

/* `size` is a whole number of vectors. */
INLINED uint64_t count_marks(marker *mark, const uint8_t *data, size_t size, vector wanted)
{
    size_t stride = stream_stride(size);
    uint64_t count = 0;
    for (size_t offset = 0; offset < stride; offset += LINES_BEFORE_OVERFLOW * LINE_BYTES) {
        size_t lines = (stride - offset) / LINE_BYTES;
        lines = lines < LINES_BEFORE_OVERFLOW ? lines : LINES_BEFORE_OVERFLOW;
        count += count_streams(mark, data + offset, stride, lines, wanted);
    }

    _Static_assert(STREAMS * (STREAM_SKEW_BYTES + LINE_BYTES) / sizeof(vector) <= UINT8_MAX,
                   "what the streams leave must fit one accumulator");
    vector rest = {0};
    for (size_t offset = STREAMS * stride; offset < size; offset += sizeof(vector))
        rest -= mark(data + offset, wanted);
    return count + vector_sum(rest);
}

VECTOR_TARGET static uint64_t vector_count_byte(const uint8_t *data, size_t size, uint8_t value)
{
    size_t tail = size % sizeof(vector);
    if (size == tail)
        return scalar_count_byte(data, size, value);
    uint64_t count = count_marks(mark_equal, data, size - tail, (vector){0} + value);
    return count + scalar_count_byte(data + size - tail, tail, value);
}

VECTOR_TARGET static uint64_t vector_count_words(const uint8_t *data, size_t size, bool in_word)
{
    if (size <= sizeof(vector))
        return scalar_count_words(data, size, in_word);
    /* Each vector needs the byte before it, so they start at the second. */
    size_t end = size - (size - 1) % sizeof(vector);
    uint64_t count = count_marks(mark_word_starts, data + 1, end - 1, (vector){0});
    return count + scalar_count_words(data, 1, in_word) +
           scalar_count_words(data + end, size - end, kernel_is_word_byte(data[end - 1]));
}

/* A pass for each value over a block in cache is as fast as comparing one load with them all: the comparisons
 * are the bound, not the loads. */
static void vector_count_bytes(const uint8_t *data, size_t size, const uint8_t *values, size_t value_count,
                               uint64_t *counts)
{
    if (value_count >= VALUES_WORTH_A_HISTOGRAM) {
        uint64_t all[256] = {0};
        striped_histogram(data, size, all);
        for (size_t i = 0; i < value_count; i++)
            counts[i] += all[values[i]];
        return;
    }
    size_t block_bytes = value_count == 1 ? size : SEVERAL_VALUES_BLOCK_BYTES;
    for (size_t offset = 0; offset < size; offset += block_bytes) {
        size_t left = size - offset;
        for (size_t i = 0; i < value_count; i++)
            counts[i] += vector_count_byte(data + offset, left < block_bytes ? left : block_bytes, values[i]);
    }
}

static void vector_install_counts(struct kernels *kernels)
{
    kernels->count_byte = vector_count_byte;
    kernels->count_bytes = vector_count_bytes;
    kernels->count_words = vector_count_words;
    kernels->histogram = striped_histogram;
}

#endif
