/* Cutting a line of ASCII or UTF-8 into its parts, whatever the locale. */
#ifndef HAYRAKE_LAYOUTS_SYNTAX_WORDS_H
#define HAYRAKE_LAYOUTS_SYNTAX_WORDS_H

#include <endian.h>

#include "kernels/sixteen.h"
#include "proto/base/ascii.h"
#include "proto/base/text.h"

/* For the steps of a loop that runs for every event, which GCC would otherwise call. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

#define ESCAPE_BYTE 0x1b
#define EVERY_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static inline struct bytes bytes_between(const uint8_t *start, const uint8_t *end)
{
    return (struct bytes){start, (size_t)(end - start)};
}

static inline const uint8_t *end_of(struct bytes text)
{
    return text.size == 0 ? text.data : text.data + text.size;
}

/* Takes the first `size` bytes, which must exist, off `rest`. */
static inline struct bytes take_first(struct bytes *rest, size_t size)
{
    struct bytes part = {rest->data, size};
    *rest = bytes_after(*rest, size);
    return part;
}

static inline const uint8_t *find_byte(struct bytes text, uint8_t byte)
{
    return text.size > 0 ? memchr(text.data, byte, text.size) : NULL;
}

/* Eight bytes, the first of them lowest. */
static inline uint64_t load_eight(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* The top bit of each of the eight bytes at `at` that is no digit. It is sure up to the first that is not
 * ASCII. */
static inline uint64_t non_digits(const uint8_t *at)
{
    uint64_t values = load_eight(at) ^ EVERY_BYTE('0');
    return ((values + EVERY_BYTE(0x80 - 10)) | values) & EVERY_BYTE(0x80);
}

/* How many of the eight bytes at `at` are digits, before the first that is not. */
static inline size_t leading_digits(const uint8_t *at)
{
    uint64_t others = non_digits(at);
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

/* How many of the eight bytes at `at` come before the first that equals `byte`. */
static inline size_t bytes_before(const uint8_t *at, uint8_t byte)
{
    uint64_t differences = load_eight(at) ^ EVERY_BYTE(byte);
    uint64_t equal = (differences - EVERY_BYTE(1)) & ~differences & EVERY_BYTE(0x80);
    return equal ? (unsigned)__builtin_ctzll(equal) / 8 : 8;
}

static inline const uint8_t *skip_digits(const uint8_t *at, const uint8_t *end)
{
    while (end - at >= 8) {
        size_t count = leading_digits(at);
        at += count;
        if (count < 8)
            return at;
    }
    while (at < end && ascii_is_digit(*at))
        at++;
    return at;
}

static inline const uint8_t *skip_blanks(const uint8_t *at, const uint8_t *end)
{
    while (at < end && ascii_is_blank(*at))
        at++;
    return at;
}

static inline bool is_blank_line(struct bytes line)
{
    return line.size == 0 || (line.data[0] <= ' ' && without_blanks(line).size == 0);
}

static inline struct bytes without_quotes(struct bytes text)
{
    bool is_quoted = text.size >= 2 && text.data[0] == '"' && text.data[text.size - 1] == '"';
    return is_quoted ? (struct bytes){text.data + 1, text.size - 2} : text;
}

static inline struct bytes without_final_newlines(struct bytes text)
{
    while (text.size > 0 && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
        text.size--;
    return text;
}

static inline bool is_dash(struct bytes value)
{
    return value.size == 1 && value.data[0] == '-';
}

/* Without the final CR and newline, and without a byte-order mark before it, or the NULs that a crash left.
 */
ALWAYS_INLINE struct bytes line_text(struct bytes line)
{
    line.size -= line.size > 0 && line.data[line.size - 1] == '\n';
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    while (__builtin_expect(line.size > 0 && line.data[0] == 0, 0))
        line = bytes_after(line, 1);
    bool has_mark =
        line.size >= 3 && line.data[0] == (uint8_t)UTF8_MARK[0] && memcmp(line.data, UTF8_MARK, 3) == 0;
    return LIKELY(!has_mark) ? line : bytes_after(line, 3);
}

/* Takes what comes before the first `separator` off `rest`, with the separator, or else all of it. */
static inline struct bytes take_until(struct bytes *rest, uint8_t separator)
{
    const uint8_t *found = find_byte(*rest, separator);
    struct bytes part = found ? bytes_between(rest->data, found) : *rest;
    *rest = bytes_after(*rest, part.size + (found != NULL));
    return part;
}

static inline struct bytes take_line(struct bytes *rest)
{
    return line_text(take_until(rest, '\n'));
}

static inline struct bytes first_line(struct bytes text)
{
    return take_line(&text);
}

ALWAYS_INLINE sixteen_truths blanks_among(sixteen bytes)
{
    return (bytes == ' ') | (bytes == '\t');
}

/* The first blank from `at` on, or `end`. */
ALWAYS_INLINE const uint8_t *find_blank(const uint8_t *at, const uint8_t *end)
{
    for (; end - at >= 16; at += 16) {
        unsigned blanks = sixteen_bits(blanks_among(sixteen_load(at)));
        if (blanks)
            return at + __builtin_ctz(blanks);
    }
    while (at < end && !ascii_is_blank(*at))
        at++;
    return at;
}

/* Takes the next of awk's words off `rest`. It is empty if there is none. */
static inline struct bytes take_word(struct bytes *rest)
{
    size_t start = 0;
    while (start < rest->size && ascii_is_blank(rest->data[start]))
        start++;
    size_t end =
        start < rest->size ? (size_t)(find_blank(rest->data + start, end_of(*rest)) - rest->data) : start;
    return bytes_after(take_first(rest, end), start);
}

/* Whether `word` is one of `words`, which have spaces between them, in any letter case. */
static inline bool is_among_words(struct bytes word, const char *words)
{
    for (struct bytes rest = bytes_of(words); rest.size > 0;)
        if (equal_in_any_case(word, take_until(&rest, ' ')))
            return true;
    return false;
}

#endif
