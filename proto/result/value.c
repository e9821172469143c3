/* Compares, writes and reads values. Runs on any thread. */
#include "proto/result/value.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/digits.h"

enum {
    DECIMALS = 9,
    MAX_DECIMAL_DIGITS = 39, /* of 2^127 */
    REAL_BYTES = 64,
    SURE_REAL_DIGITS = 15, /* any number of this many digits survives a double */
    ALL_REAL_DIGITS = 17
};

double value_to_double(struct value value)
{
    switch (value.type) {
    case VALUE_COUNT:
        return (double)value.count;
    case VALUE_DECIMAL:
        return (double)value.decimal / DECIMAL_SCALE;
    case VALUE_REAL:
        return value.real;
    case VALUE_TIME:
        return (double)value.time_ns / DECIMAL_SCALE;
    case VALUE_NULL:
        break;
    }
    return 0;
}

bool value_is_zero_or_null(struct value value)
{
    return value.type != VALUE_TIME && value_to_double(value) == 0;
}

/* For any but a null or a real. */
static __int128 billionths_of(struct value value)
{
    if (value.type == VALUE_COUNT)
        return (__int128)value.count * DECIMAL_SCALE;
    return value.type == VALUE_DECIMAL ? value.decimal : value.time_ns;
}

int value_compare(struct value a, struct value b)
{
    if (a.type == VALUE_NULL || b.type == VALUE_NULL)
        return (a.type != VALUE_NULL) - (b.type != VALUE_NULL);
    if (a.type == VALUE_REAL || b.type == VALUE_REAL)
        return (value_to_double(a) > value_to_double(b)) - (value_to_double(a) < value_to_double(b));
    return (billionths_of(a) > billionths_of(b)) - (billionths_of(a) < billionths_of(b));
}

static void add_decimal(struct buffer *out, __int128 decimal)
{
    uint8_t room[MAX_DECIMAL_DIGITS + sizeof "-."], *end = room + sizeof room, *start = end;
    unsigned __int128 rest = decimal < 0 ? -(unsigned __int128)decimal : (unsigned __int128)decimal;
    for (int place = 0; rest || place <= DECIMALS; place++, rest /= 10) {
        if (place == DECIMALS && start < end)
            *--start = '.';
        if (rest % 10 || start < end || place >= DECIMALS)
            *--start = (uint8_t)('0' + rest % 10);
    }
    if (decimal < 0)
        *--start = '-';
    buffer_add(out, (struct bytes){start, (size_t)(end - start)});
}

static void add_real(struct buffer *out, double real)
{
    char text[REAL_BYTES];
    for (int digits = SURE_REAL_DIGITS; digits <= ALL_REAL_DIGITS; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, real == 0 ? 0 : real);
        if (strtod(text, NULL) == real)
            break;
    }
    buffer_add_text(out, text);
}

void value_add_number(struct buffer *out, struct value value)
{
    if (value.type == VALUE_COUNT)
        buffer_add_number(out, value.count);
    else if (value.type == VALUE_DECIMAL)
        add_decimal(out, value.decimal);
    else
        add_real(out, value_to_double(value));
}

/* Takes the leading digits off `text`, onto the end of `number`. Returns how many, or -1 on an overflow. */
static int take_digits(struct bytes *text, __int128 *number)
{
    int count = 0;
    for (; text->size && digit_value(text->data[0]) < 10; count++, *text = bytes_after(*text, 1)) {
        if (*number > ((__int128)INT64_MAX << 64) / 10)
            return -1;
        *number = *number * 10 + digit_value(text->data[0]);
    }
    return count;
}

static bool parse_exact(struct bytes text, struct value *value)
{
    bool is_negative = bytes_take_prefix(&text, "-");
    __int128 number = 0;
    if (take_digits(&text, &number) <= 0)
        return false;
    if (text.size == 0 && !is_negative && number <= UINT64_MAX) {
        *value = value_of_count((uint64_t)number);
        return true;
    }
    bool has_point = bytes_take_prefix(&text, ".");
    int decimals = take_digits(&text, &number);
    if (text.size || decimals < has_point || decimals > DECIMALS)
        return false;
    struct bytes zeros = bytes_first(bytes_of("000000000"), (size_t)(DECIMALS - decimals));
    if (take_digits(&zeros, &number) < 0)
        return false;
    *value = (struct value){VALUE_DECIMAL, .decimal = is_negative ? -number : number};
    return true;
}

bool value_parse_number(struct bytes text, struct value *value)
{
    if (text.size == 0 || text.size >= REAL_BYTES)
        return false;
    if (parse_exact(text, value))
        return true;
    char copy[REAL_BYTES] = {0}, *end = NULL;
    memcpy(copy, text.data, text.size);
    *value = (struct value){VALUE_REAL, .real = strtod(copy, &end)};
    return strspn(copy, "+-.0123456789eE") == text.size && *end == 0 && isfinite(value->real);
}
