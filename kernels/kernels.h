/* Counting and searching over memory, in the best instruction set that the CPU has. Kernels do no I/O,
 * allocate nothing, take no locks, accept any alignment and size, and never read outside [data, data + size).
 */
#ifndef HAYRAKE_KERNELS_KERNELS_H
#define HAYRAKE_KERNELS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The tiers of every architecture, each after the ones that it builds on. kernels.c has a row for each. */
#define KERNEL_TIERS(X)                                                                                      \
    X(KERNEL_SCALAR, "scalar")                                                                               \
    X(KERNEL_SSE2, "sse2") X(KERNEL_AVX2, "avx2") X(KERNEL_AVX512, "avx512") X(KERNEL_NEON, "neon")
#define KERNEL_TIER_CONSTANT(constant, name) constant,
#define KERNEL_TIER_CHOICE(constant, name) "|" name

enum kernel_tier {
    KERNEL_AUTO,
    KERNEL_TIERS(KERNEL_TIER_CONSTANT) KERNEL_TIER_END
};
#define KERNEL_TIER_CHOICES "auto" KERNEL_TIERS(KERNEL_TIER_CHOICE)

struct fingerprints;
struct literal;
struct class_sequence;
struct key_prints;
struct key_index;

typedef size_t key_index_kernel(const uint8_t *data, size_t steps, const struct key_prints *prints,
                                const struct key_index *index);

/* Three values, which need not differ, and every value that is less than `below`. */
struct separators {
    uint8_t values[3];
    uint8_t below;
};

/* Separators are marked and listed this many bytes at a time. */
#define SEPARATOR_STEP_BYTES 64

#define UNQUOTE_STEP_BYTES 64
#define UNQUOTE_SLACK_BYTES (2 * UNQUOTE_STEP_BYTES)

struct kernels {
    enum kernel_tier tier; /* the one chosen, so never KERNEL_AUTO */
    const char *name;      /* of the tier */

    uint64_t (*count_byte)(const uint8_t *data, size_t size, uint8_t value);

    /* Adds to counts[i] the number of bytes equal to values[i], for any number of values. */
    void (*count_bytes)(const uint8_t *data, size_t size, const uint8_t *values, size_t value_count,
                        uint64_t *counts);

    /* The words that start here. `in_word` tells whether the byte before `data` belongs to a word. */
    uint64_t (*count_words)(const uint8_t *data, size_t size, bool in_word);

    /* Adds to counts[v] the number of bytes equal to v. */
    void (*histogram)(const uint8_t *data, size_t size, uint64_t counts[256]);

    /* The first start, not before `from`, at which the literal lies wholly in the data; or LITERAL_NONE. The
     * bytes before `from` count for whole words, and both ends of the data are ends of words. */
    size_t (*find_literal)(const struct literal *literal, const uint8_t *data, size_t size, size_t from);

    /* The first start, not before `from`, at which the sequence fits wholly in the data; or LITERAL_NONE. */
    size_t (*find_class_sequence)(const struct class_sequence *sequence, const uint8_t *data, size_t size,
                                  size_t from);

    /* Marks the starts at which FINGERPRINT_BYTES bytes fit some bucket. `starts` is a multiple of 64 and at
     * most FINGERPRINT_MAX_STARTS, and the data has FINGERPRINT_BYTES - 1 bytes more. Bit i of masks[m]
     * stands for the start 64 * m + i, and bit m of the result tells whether masks[m] has any. NULL in the
     * tiers that cannot look bytes up in a table, where another search is faster. */
    uint64_t (*mark_fingerprints)(const struct fingerprints *set, const uint8_t *data, size_t starts,
                                  uint64_t *masks);

    /* Sets bit i % 8 of masks[i / 8] if data[i] is in the set, and clears it if not. Writes a bit for every
     * byte of the last step, and those past `size` are clear. */
    void (*mark_separators)(const uint8_t *data, size_t size, struct separators set, uint8_t *masks);

    /* Lists the places of the first bytes that equal `value`, at most `wanted`, and tells how many they are.
     * `places` has room for `wanted` + SEPARATOR_STEP_BYTES, all of which may be overwritten. */
    size_t (*list_separators)(const uint8_t *data, size_t size, uint8_t value, size_t *places, size_t wanted);

    /* See key_index.h. NULL in the tiers that cannot look bytes up in a table, where the parsers read alone.
     */
    key_index_kernel *index_json, *index_logfmt;

    /* Copies the inside of a JSON string to `*out`, which it advances, with `\"` and `\\` as one byte each.
     * It stops at any other escape, quote or control byte, or else at or after `size` bytes, and tells how
     * many it has taken. Both the data and the room have UNQUOTE_SLACK_BYTES more than `size`. NULL where the
     * two above are. */
    size_t (*unquote)(const uint8_t *data, size_t size, uint8_t **out);
};

static inline bool kernel_is_word_byte(uint8_t byte)
{
    return byte != ' ' && (byte < '\t' || byte > '\r');
}

/* Fills `kernels` with the best tier that this CPU has, up to `cap`. False if `cap` is a tier of another
 * architecture. */
bool kernels_select(struct kernels *kernels, enum kernel_tier cap);

/* As in KERNEL_TIER_CHOICES. */
const char *kernel_tier_name(enum kernel_tier tier);

#endif
