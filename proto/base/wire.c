/* Writes and reads the portable encoding. Runs on any thread. */
#include "proto/base/wire.h"

enum {
    DIGIT_BITS = 7,
    MORE = 1 << DIGIT_BITS
};

void wire_add_number(struct buffer *out, uint64_t number)
{
    uint8_t digits[WIRE_MAX_NUMBER_BYTES];
    if (number < MORE)
        buffer_add_byte(out, (uint8_t)number);
    else
        buffer_add(out, (struct bytes){digits, (size_t)(wire_put_number(digits, number) - digits)});
}

/* The sign goes in the lowest bit, so that a small negative number is short too. */
void wire_add_signed(struct buffer *out, int64_t number)
{
    wire_add_number(out, number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1);
}

void wire_add_bytes(struct buffer *out, struct bytes bytes)
{
    wire_add_number(out, bytes.size);
    buffer_add(out, bytes);
}

static uint64_t fail(struct wire *wire)
{
    *wire = (struct wire){.failed = true};
    return 0;
}

uint64_t wire_take_long_number(struct wire *wire)
{
    uint64_t number = 0;
    for (size_t i = 0; !wire->failed && i < wire->rest.size; i++) {
        uint8_t digit = wire->rest.data[i];
        if (i == WIRE_MAX_NUMBER_BYTES - 1 && digit > 1)
            break;
        number |= (uint64_t)(digit & (MORE - 1)) << (i * DIGIT_BITS);
        if (digit < MORE) {
            wire->rest = bytes_after(wire->rest, i + 1);
            return number;
        }
    }
    return fail(wire);
}

int64_t wire_take_signed(struct wire *wire)
{
    uint64_t number = wire_take_number(wire);
    return (int64_t)(number & 1 ? ~(number >> 1) : number >> 1);
}

struct bytes wire_take_bytes(struct wire *wire, size_t max_size)
{
    uint64_t size = wire_take_at_most(wire, max_size);
    if (size > wire->rest.size)
        size = fail(wire);
    struct bytes taken = bytes_first(wire->rest, size);
    wire->rest = bytes_after(wire->rest, size);
    return taken;
}
