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
