/* The portable encoding of state that is stored or sent: numbers in LEB128, and strings after their size. */
#ifndef HAYRAKE_BASE_WIRE_H
#define HAYRAKE_BASE_WIRE_H

#include "proto/base/buffer.h"

#define WIRE_MAX_NUMBER_BYTES 10

/* For hot loops: writes a number at `to`, and returns its end. */
static inline uint8_t *wire_put_number(uint8_t *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

/* Failure shows in `out->failed`. */
void wire_add_number(struct buffer *out, uint64_t number);
void wire_add_signed(struct buffer *out, int64_t number);
void wire_add_bytes(struct buffer *out, struct bytes bytes);

/* Reads outside input. Failure is sticky: later reads give 0 or no bytes, so a reader checks `failed` in each
 * loop and at the end. */
struct wire {
    struct bytes rest;
    bool failed;
};

/* For the next two. */
uint64_t wire_take_long_number(struct wire *wire);

static inline uint64_t wire_take_number(struct wire *wire)
{
    if (wire->failed || wire->rest.size == 0 || wire->rest.data[0] >= 0x80)
        return wire_take_long_number(wire);
    wire->rest.size--;
    return *wire->rest.data++;
}

/* Fails on a number above `largest`. */
static inline uint64_t wire_take_at_most(struct wire *wire, uint64_t largest)
{
    uint64_t number = wire_take_number(wire);
    if (number <= largest)
        return number;
    *wire = (struct wire){.failed = true};
    return 0;
}

int64_t wire_take_signed(struct wire *wire);
/* The bytes lie in the input. Fails on more than `max_size` of them. */
struct bytes wire_take_bytes(struct wire *wire, size_t max_size);

#endif
