/* The classes of ASCII characters, whatever the locale, and small steps through a text. */
#ifndef HAYRAKE_BASE_ASCII_H
#define HAYRAKE_BASE_ASCII_H

#include "proto/base/bytes.h"

static inline bool ascii_is_digit(uint8_t byte)
{
    return (unsigned)(byte - '0') < 10;
}

static inline bool ascii_is_upper(uint8_t byte)
{
    return (unsigned)(byte - 'A') < 26;
}

static inline bool ascii_is_letter(uint8_t byte)
{
    return (unsigned)((byte | 0x20) - 'a') < 26;
}

static inline bool ascii_is_alnum(uint8_t byte)
{
    return ascii_is_letter(byte) || ascii_is_digit(byte);
}

static inline bool ascii_is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

static inline uint8_t ascii_lower(uint8_t byte)
{
    return ascii_is_upper(byte) ? byte | 0x20 : byte;
}

static inline bool equal_in_any_case(struct bytes a, struct bytes b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (ascii_lower(a.data[i]) != ascii_lower(b.data[i]))
            return false;
    return true;
}

static inline struct bytes after_blanks(struct bytes text)
{
    while (text.size > 0 && ascii_is_blank(text.data[0]))
        text = bytes_after(text, 1);
    return text;
}

static inline struct bytes without_blanks(struct bytes text)
{
    text = after_blanks(text);
    while (text.size > 0 && ascii_is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* Takes the first byte off `rest` if it is in `set`. */
__attribute__((always_inline)) static inline bool bytes_take_one_of(struct bytes *rest, const char *set)
{
    bool is_found = rest->size > 0 && byte_is_one_of(rest->data[0], set);
    if (is_found)
        *rest = bytes_after(*rest, 1);
    return is_found;
}

#endif
