/* Reads and writes numbers. Runs on any thread. */
#include "proto/base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/ascii.h"
#include "proto/base/digits.h"
#include "proto/base/short_number.h"

__extension__ typedef unsigned __int128 uint128;

#define QUINTILLION UINT64_C(1000000000000000000)
#define LARGEST ((int128)(~(uint128)0 >> 1))
#define HUGE_DIGITS 29
/* Any integer of this many digits is a double, as is each power of ten in the table. */
#define PLAIN_DIGITS 15
#define MAX_EXPONENT 9999

static const uint64_t powers_of_ten[] = {
    1,         10,         100,         1000,         10000,         100000,         1000000,        10000000,
    100000000, 1000000000, 10000000000, 100000000000, 1000000000000, 10000000000000, 100000000000000};

/* A decimal without its sign: digits times ten to the exponent. */
struct decimal {
    char digits[NUMBER_MAX_TEXT_BYTES]; /* with no leading zero */
    int count, exponent;
};

/* Whether it was a minus. */
static bool take_sign(struct bytes *text)
{
    return !bytes_take_one_of(text, "+") && bytes_take_one_of(text, "-");
}

static int take_digits(struct bytes *text, struct decimal *decimal)
{
    int taken = 0;
    for (; text->size > 0 && ascii_is_digit(text->data[0]); *text = bytes_after(*text, 1), taken++) {
        if (decimal->count > 0 || text->data[0] != '0')
            decimal->digits[decimal->count++] = (char)text->data[0];
    }
    return taken;
}

static bool take_exponent(struct bytes *text, struct decimal *decimal)
{
    if (!bytes_take_one_of(text, "eE"))
        return true;
    uint64_t size;
    bool negative = take_sign(text), found = digits_take(text, 10, &size);
    decimal->exponent += (negative ? -1 : 1) * (size > MAX_EXPONENT ? MAX_EXPONENT : (int)size);
    return found;
}

static bool take_decimal(struct bytes *text, bool decimal_comma, struct decimal *decimal)
{
    decimal->count = decimal->exponent = 0;
    int whole = take_digits(text, decimal);
    if (bytes_take_one_of(text, ".") || (decimal_comma && bytes_take_one_of(text, ",")))
        decimal->exponent = -take_digits(text, decimal);
    return whole - decimal->exponent > 0 && take_exponent(text, decimal);
}

/* Without a decimal mark, strtod() reads the same in every locale. */
static double real_of(const struct decimal *decimal)
{
    char text[NUMBER_MAX_TEXT_BYTES + 16];
    (void)snprintf(text, sizeof text, "0%.*se%d", decimal->count, decimal->digits, decimal->exponent);
    return strtod(text, NULL);
}

/* The digit that counts ten to the `power`. */
static unsigned digit_at(const struct decimal *decimal, int power)
{
    int index = decimal->count - 1 - (power - decimal->exponent);
    return index >= 0 && index < decimal->count ? (uint8_t)decimal->digits[index] & 0xfU : 0;
}

static void carry(struct number *number, uint64_t rest)
{
    number->billionths += rest / BILLION;
    number->rest = (uint32_t)(rest % BILLION);
}

/* Leaves `real` unset. */
static struct number fixed_of(const struct decimal *decimal)
{
    struct number number = {0};
    int whole_digits = decimal->count > 0 ? decimal->count + decimal->exponent : 0;
    if (whole_digits > HUGE_DIGITS)
        return (struct number){.billionths = LARGEST};
    for (int power = whole_digits - 1; power >= -9; power--)
        number.billionths = number.billionths * 10 + digit_at(decimal, power);
    uint64_t rest = 0;
    for (int power = -10; power >= -18; power--)
        rest = rest * 10 + digit_at(decimal, power);
    carry(&number, rest + (digit_at(decimal, -19) >= 5));
    return number;
}

static void negate(struct number *number)
{
    number->billionths = -number->billionths - (number->rest > 0);
    number->rest = number->rest > 0 ? BILLION - number->rest : 0;
    number->real = 0 - number->real;
}

/* Longer names come before their prefixes. A unit is `factor` times ten to the `exponent` seconds. */
static const struct time_unit {
    const char *name;
    int exponent;
    unsigned factor;
} units[] = {
    {"ms", -3, 1}, {"us", -6, 1},  {"\xc2\xb5s", -6, 1}, {"\xce\xbcs", -6, 1}, {"ns", -9, 1},   {"sec", 0, 1},
    {"s", 0, 1},   {"min", 0, 60}, {"m", 0, 60},         {"h", 0, 3600},       {"d", 0, 86400},
};

static const struct time_unit *take_unit(struct bytes *text)
{
    (void)bytes_take_one_of(text, " ");
    for (size_t i = 0; i < LENGTH_OF(units); i++) {
        if (bytes_take_prefix(text, units[i].name))
            return &units[i];
    }
    return NULL;
}

static uint128 magnitude_of(int128 value)
{
    return value < 0 ? -(uint128)value : (uint128)value;
}

static double real_of_fixed(int128 billionths, uint32_t rest)
{
    if (rest == 0 && magnitude_of(billionths) < UINT64_C(1) << 53)
        return (double)(int64_t)billionths / BILLION;
    return (double)(((long double)billionths * BILLION + rest) / QUINTILLION);
}

/* `text` follows `decimal`, the first term's number. The units must fall, so that an id such as 3d5d is no
 * duration. */
static bool parse_duration(struct bytes text, struct decimal *decimal, bool decimal_comma,
                           struct number *number)
{
    *number = (struct number){0};
    for (uint64_t previous_ns = UINT64_MAX;;) {
        const struct time_unit *unit = take_unit(&text);
        uint64_t unit_ns = unit ? unit->factor * powers_of_ten[9 + unit->exponent] : UINT64_MAX;
        if (unit_ns >= previous_ns)
            return false;
        previous_ns = unit_ns;
        decimal->exponent += unit->exponent;
        struct number term = fixed_of(decimal);
        if (term.billionths > (int128)QUINTILLION * BILLION)
            return false;
        number->billionths += term.billionths * unit->factor;
        carry(number, number->rest + (uint64_t)term.rest * unit->factor);
        number->real = real_of_fixed(number->billionths, number->rest);
        if (text.size == 0)
            return true;
        (void)bytes_take_one_of(&text, " ");
        if (!take_decimal(&text, decimal_comma, decimal))
            return false;
    }
}

static __attribute__((noinline)) bool parse_any(struct bytes text, bool decimal_comma, struct number *number)
{
    struct decimal decimal;
    text = without_blanks(text);
    bool negative = take_sign(&text);
    if (text.size > NUMBER_MAX_TEXT_BYTES || !take_decimal(&text, decimal_comma, &decimal))
        return false;
    if (text.size == 0) {
        *number = fixed_of(&decimal);
        number->real = real_of(&decimal);
    } else if (!parse_duration(text, &decimal, decimal_comma, number)) {
        return false;
    }
    if (negative)
        negate(number);
    return isfinite(number->real);
}

/* A number without its sign: digits over ten to the decimals. */
struct plain {
    uint64_t digits;
    size_t decimals;
};

static bool read_plain(struct bytes text, bool decimal_comma, struct plain *plain)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (ascii_is_digit(byte))
            plain->digits = plain->digits * 10 + (byte & 0xfU);
        else if ((byte == '.' || (byte == ',' && decimal_comma)) && plain->decimals == 0 && i + 1 < text.size)
            plain->decimals = text.size - 1 - i;
        else
            return false;
    }
    return plain->decimals <= 9;
}

/* A few digits, of which at most nine are decimals. */
static bool parse_plain(struct bytes text, bool decimal_comma, struct number *number)
{
    bool negative = bytes_take_one_of(&text, "-");
    struct plain plain = {0};
    if (text.size == 0 || text.size > PLAIN_DIGITS || !read_plain(text, decimal_comma, &plain))
        return false;
    number->billionths = (int128)((uint128)plain.digits * powers_of_ten[9 - plain.decimals]);
    number->real = (double)(int64_t)plain.digits / (double)(int64_t)powers_of_ten[plain.decimals];
    number->rest = 0;
    if (negative)
        negate(number);
    return true;
}

bool number_parse(struct bytes text, bool decimal_comma, struct number *number)
{
    return number_parse_short(text, number) || parse_plain(text, decimal_comma, number) ||
           parse_any(text, decimal_comma, number);
}

bool number_is_duration(struct bytes text)
{
    text = without_blanks(text);
    return text.size > 0 && text.data[text.size - 1] > '9';
}

struct number number_in_unit(const struct number *seconds, uint64_t unit_ns)
{
    if (magnitude_of(seconds->billionths) > (uint128)QUINTILLION * BILLION)
        return number_of_real(seconds->real * BILLION / (double)unit_ns);
    return number_of_billionths((seconds->billionths * BILLION + seconds->rest) / (int64_t)unit_ns);
}

struct number number_of_count(uint64_t count)
{
    return (struct number){.billionths = (int128)count * BILLION, .real = (double)count};
}

struct number number_of_billionths(int128 billionths)
{
    return (struct number){.billionths = billionths, .real = real_of_fixed(billionths, 0)};
}

/* The shortest spelling that reads back as `real`. No program of this project sets LC_NUMERIC. */
static struct bytes shortest_text(double real, char text[32])
{
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(text, 32, "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            break;
    }
    return bytes_of(text);
}

/* No two decimals of PLAIN_DIGITS are the same double, so one that gives `real` is its shortest spelling. */
static bool find_plain(double real, struct number *number)
{
    const double bound = (double)(10 * powers_of_ten[PLAIN_DIGITS - 1]);
    size_t decimals = 9;
    while (decimals > 0 && fabs(real) * (double)powers_of_ten[decimals] >= bound)
        decimals--;
    double scale = (double)powers_of_ten[decimals];
    if (!(fabs(real) * scale < bound))
        return false;
    int64_t digits = (int64_t)(real * scale + copysign(0.5, real));
    *number = (struct number){(int128)digits * powers_of_ten[9 - decimals], (double)digits / scale, 0};
    return number->real == real;
}

struct number number_of_real(double real)
{
    char text[32];
    struct number number = {0};
    if (!find_plain(real, &number))
        (void)number_parse(shortest_text(real, text), false, &number);
    return number;
}

bool number_is_huge(const struct number *number)
{
    return magnitude_of(number->billionths) >= (uint128)LARGEST;
}

struct bytes number_text_of_billionths(int128 billionths, uint8_t room[NUMBER_FIXED_BYTES])
{
    uint8_t *end = room + NUMBER_FIXED_BYTES, *at = end;
    uint128 whole = magnitude_of(billionths) / BILLION;
    uint32_t fraction = (uint32_t)(magnitude_of(billionths) - whole * BILLION);
    for (int decimals = 9; decimals > 0 && (fraction > 0 || at < end); decimals--, fraction /= 10)
        if (at < end || fraction % 10 != 0)
            *--at = (uint8_t)('0' + fraction % 10);
    if (at < end)
        *--at = '.';
    for (; whole > UINT64_MAX; whole /= 10)
        *--at = (uint8_t)('0' + whole % 10);
    at = digits_put_before(at, (uint64_t)whole);
    if (billionths < 0)
        *--at = '-';
    return (struct bytes){at, (size_t)(end - at)};
}

struct bytes number_text_of(const struct number *number, uint8_t room[NUMBER_FIXED_BYTES])
{
    bool is_tiny = number->billionths == 0 && number->real != 0;
    if (number->rest == 0 && !is_tiny && !number_is_huge(number))
        return number_text_of_billionths(number->billionths, room);
    return shortest_text(number->real, (char *)room);
}

void number_write(struct buffer *out, const struct number *number)
{
    uint8_t room[NUMBER_FIXED_BYTES];
    buffer_add(out, number_text_of(number, room));
}
