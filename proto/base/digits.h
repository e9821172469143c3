/* Numbers in bytes that need not end in a NUL. strtoull() needs one, and would take a sign and spaces. */
#ifndef HAYRAKE_BASE_DIGITS_H
#define HAYRAKE_BASE_DIGITS_H

#include "proto/base/bytes.h"

#define NOT_A_DIGIT 16U

/* Of a decimal or hexadecimal digit, in either case. */
static inline unsigned digit_value(uint8_t byte)
{
    if (byte >= '0' && byte <= '9')
        return byte - (unsigned)'0';
    unsigned letter = byte | 0x20U;
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : NOT_A_DIGIT;
}

/* `pair` is two hexadecimal digits. */
static inline uint8_t digits_hex_byte(const uint8_t *pair)
{
    return (uint8_t)(digit_value(pair[0]) << 4 | digit_value(pair[1]));
}

/* Stops at UINT64_MAX. */
static inline uint64_t multiply_add(uint64_t number, uint64_t factor, uint64_t addend)
{
    bool overflows =
        __builtin_mul_overflow(number, factor, &number) || __builtin_add_overflow(number, addend, &number);
    return overflows ? UINT64_MAX : number;
}

/* Takes the leading digits off `text`; false if there are none. A number that overflows is UINT64_MAX. */
static inline bool digits_take(struct bytes *text, unsigned base, uint64_t *number)
{
    size_t size = 0;
    *number = 0;
    for (; size < text->size && digit_value(text->data[size]) < base; size++)
        *number = multiply_add(*number, base, digit_value(text->data[size]));
    *text = bytes_after(*text, size);
    return size > 0;
}

/* Writes a decimal that ends at `end`, and gives its start. A result can hold millions of numbers, and
 * printf() takes several times as long. */
static inline uint8_t *digits_put_before(uint8_t *end, uint64_t number)
{
    do
        *--end = (uint8_t)('0' + number % 10);
    while (number /= 10);
    return end;
}

/* -1, 0 or 1, as qsort() takes them. */
static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

#endif
