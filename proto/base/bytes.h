/* A borrowed run of bytes, and the size units. */
#ifndef HAYRAKE_BASE_BYTES_H
#define HAYRAKE_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

struct bytes {
    const uint8_t *data; /* may be NULL when size is 0 */
    size_t size;
};

/* Offsets in a file or a text. */
struct byte_range {
    uint64_t from, to;
};

static inline uint64_t byte_range_size(struct byte_range range)
{
    return range.to - range.from;
}

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Whether the first `word` bytes agree, and the last. */
__attribute__((always_inline)) static inline bool have_same_ends(struct bytes a, struct bytes b, size_t word)
{
    return memcmp(a.data, b.data, word) == 0 &&
           memcmp(a.data + a.size - word, b.data + a.size - word, word) == 0;
}

/* As bytes_equal(), but with no call for up to 32 bytes. */
__attribute__((always_inline)) static inline bool short_bytes_equal(struct bytes a, struct bytes b)
{
    size_t size = a.size;
    if (size != b.size || size > 32 || size == 0)
        return bytes_equal(a, b);
    if (size > 16)
        return have_same_ends(a, b, 16);
    if (size >= 8)
        return have_same_ends(a, b, 8);
    if (size >= 4)
        return have_same_ends(a, b, 4);
    return a.data[0] == b.data[0] && a.data[size / 2] == b.data[size / 2] &&
           a.data[size - 1] == b.data[size - 1];
}

/* As memcpy(), but with no call for up to 16 bytes. */
__attribute__((always_inline)) static inline void short_copy(uint8_t *to, struct bytes part)
{
    if (part.size > 16 || part.size == 0) {
        memcpy(to, part.data, part.size);
    } else if (part.size >= 8) {
        memcpy(to, part.data, 8);
        memcpy(to + part.size - 8, part.data + part.size - 8, 8);
    } else if (part.size >= 4) {
        memcpy(to, part.data, 4);
        memcpy(to + part.size - 4, part.data + part.size - 4, 4);
    } else {
        to[0] = part.data[0];
        to[part.size / 2] = part.data[part.size / 2];
        to[part.size - 1] = part.data[part.size - 1];
    }
}

/* Byte order; a prefix comes first. */
static inline int bytes_compare(struct bytes a, struct bytes b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared == 0 ? 0 : memcmp(a.data, b.data, shared);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* The first `size` bytes, or all of them if there are fewer. */
static inline struct bytes bytes_first(struct bytes all, uint64_t size)
{
    return (struct bytes){all.data, size < all.size ? (size_t)size : all.size};
}

/* What follows the first `size` bytes, which must exist. */
static inline struct bytes bytes_after(struct bytes all, size_t size)
{
    return size == 0 ? all : (struct bytes){all.data + size, all.size - size};
}

static inline bool bytes_start_with(struct bytes all, struct bytes prefix)
{
    return bytes_equal(bytes_first(all, prefix.size), prefix);
}

static inline bool bytes_end_with(struct bytes all, struct bytes suffix)
{
    return all.size >= suffix.size && bytes_equal(bytes_after(all, all.size - suffix.size), suffix);
}

static inline bool bytes_contain(struct bytes all, const char *part)
{
    return all.size > 0 && memmem(all.data, all.size, part, strlen(part));
}

/* False, with `rest` as it was, unless it starts with `prefix`. */
static inline bool bytes_take_prefix(struct bytes *rest, const char *prefix)
{
    bool found = bytes_start_with(*rest, bytes_of(prefix));
    if (found)
        *rest = bytes_after(*rest, strlen(prefix));
    return found;
}

/* NUL is in no set. For a literal set this compiles to comparisons, where strchr() would be a call. */
__attribute__((always_inline)) static inline bool byte_is_one_of(uint8_t byte, const char *set)
{
    size_t size = strlen(set);
#pragma GCC unroll 16
    for (size_t i = 0; i < size; i++)
        if (byte == (uint8_t)set[i])
            return true;
    return false;
}

static inline bool bytes_contain_one_of(struct bytes text, const char *set)
{
    for (size_t i = 0; i < text.size; i++) {
        if (byte_is_one_of(text.data[i], set))
            return true;
    }
    return false;
}

#endif
