/* The integers and texts of an encoded table, which read the same on every machine. */
#ifndef HAYRAKE_GROUPS_WIRE_H
#define HAYRAKE_GROUPS_WIRE_H

#include <endian.h>

#include "proto/base/buffer.h"

#define WIRE_MAX_VARINT_BYTES 10

/* Seven bits to a byte, the lowest first; the top bit says that more follow. Returns the end. */
static inline uint8_t *wire_put_varint(uint8_t *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

static inline void wire_add_varint(struct buffer *out, uint64_t number)
{
    uint8_t *room = buffer_reserve(out, WIRE_MAX_VARINT_BYTES);
    if (room)
        buffer_commit(out, (size_t)(wire_put_varint(room, number) - room));
}

static inline void wire_add_text(struct buffer *out, struct bytes text)
{
    wire_add_varint(out, text.size);
    buffer_add(out, text);
}

/* Refuses a padded spelling, so that a number has only one. */
static inline bool wire_take_varint(struct bytes *in, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < in->size && i < WIRE_MAX_VARINT_BYTES; i++) {
        uint8_t byte = in->data[i];
        *number |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80) {
            *in = bytes_after(*in, i + 1);
            return (byte != 0 || i == 0) && (byte <= 1 || i + 1 < WIRE_MAX_VARINT_BYTES);
        }
    }
    return false;
}

static inline bool wire_take(struct bytes *in, uint64_t size, struct bytes *taken)
{
    if (size > in->size)
        return false;
    *taken = bytes_first(*in, size);
    *in = bytes_after(*in, taken->size);
    return true;
}

static inline bool wire_take_text(struct bytes *in, struct bytes *text)
{
    uint64_t size;
    return wire_take_varint(in, &size) && wire_take(in, size, text);
}

#endif
