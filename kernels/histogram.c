/* The histogram, with neighbouring bytes counted in different tables: in one table, a value that repeats
 * waits for its own last store. */
#include <string.h>

#include "kernels/tiers.h"

/* On Zen 3, eight tables hold 3.0 GB/s (a store in every cycle) on text, on random bytes and on a four-letter
 * alphabet. Four tables fall to 2.7, and one to 1.5. */
#define STRIPES 8

#define STEP_BYTES (2 * sizeof(uint64_t))

/* Clearing and adding up the tables takes about 800 cycles, and they save 1.4 cycles on each byte of text. */
#define FEWEST_BYTES 1024

/* Keeps the 32-bit counters, and their sum, from overflowing. */
#define MOST_BYTES ((size_t)1 << 30)

struct stripes {
    /* The padding keeps a value's counters from lying 4 KiB apart, which the CPU takes for one address. */
    uint32_t counts[STRIPES][256 + 8];
};

static inline void add_word(struct stripes *stripes, uint64_t word)
{
#pragma GCC unroll 4
    for (size_t stripe = 0; stripe < STRIPES; stripe += 2, word >>= 16) {
        stripes->counts[stripe][word & 0xff]++;
        stripes->counts[stripe + 1][word >> 8 & 0xff]++;
    }
}

static inline bool is_one_value(uint64_t first, uint64_t second)
{
    return first == second && first == (first << 8 | first >> 56);
}

static inline void add_stripes(const struct stripes *stripes, uint64_t counts[256])
{
    for (size_t value = 0; value < 256; value++) {
        uint32_t sum = 0;
#pragma GCC unroll 8
        for (size_t stripe = 0; stripe < STRIPES; stripe++)
            sum += stripes->counts[stripe][value];
        counts[value] += sum;
    }
}

static void count_steps(const uint8_t *data, size_t size, uint64_t counts[256])
{
    struct stripes stripes = {0};
    for (const uint8_t *end = data + size; data < end; data += STEP_BYTES) {
        uint64_t first, second;
        memcpy(&first, data, sizeof first);
        memcpy(&second, data + sizeof first, sizeof second);
        /* Runs, such as the holes of a sparse file, go six times as fast for this. */
        if (is_one_value(first, second)) {
            stripes.counts[0][first & 0xff] += STEP_BYTES;
            continue;
        }
        add_word(&stripes, first);
        add_word(&stripes, second);
    }
    add_stripes(&stripes, counts);
}

void striped_histogram(const uint8_t *data, size_t size, uint64_t counts[256])
{
    while (size >= FEWEST_BYTES) {
        size_t part = size < MOST_BYTES ? size - size % STEP_BYTES : MOST_BYTES;
        count_steps(data, part, counts);
        data += part;
        size -= part;
    }
    scalar_histogram(data, size, counts);
}
