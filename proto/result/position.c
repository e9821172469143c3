/* Orders, copies and encodes positions and origins. Runs on any thread. */
#include "proto/result/position.h"

#include <stdlib.h>

#include "proto/base/text.h"

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

int position_compare(struct position a, struct position b)
{
    return a.is_known != b.is_known ? b.is_known - a.is_known : compare_numbers(a.offset, b.offset);
}

void position_encode(struct position position, struct buffer *out)
{
    wire_add_number(out, position.is_known);
    wire_add_number(out, position.offset);
    wire_add_number(out, position.line);
}

struct position position_decode(struct wire *wire)
{
    struct position position = {.is_known = wire_take_at_most(wire, 1)};
    position.offset = wire_take_at_most(wire, INT64_MAX);
    position.line = wire_take_at_most(wire, INT64_MAX);
    return position;
}

int origin_compare(const struct origin *a, const struct origin *b)
{
    int order = compare_numbers(a->order, b->order);
    if (order == 0)
        order = bytes_compare(a->path, b->path);
    return order ? order : compare_numbers(a->sequence, b->sequence);
}

bool origin_copy(struct origin *copy, const struct origin *origin)
{
    if (!origin->path.data) {
        origin_fini(copy);
        return true;
    }
    uint8_t *names = malloc(origin->path.size + origin->member.size + 1);
    if (!names)
        return false;
    origin_fini(copy);
    *copy = *origin;
    copy->path.data = memcpy(names, origin->path.data, origin->path.size);
    if (origin->member.data)
        copy->member.data = memcpy(names + origin->path.size, origin->member.data, origin->member.size);
    return true;
}

void origin_fini(struct origin *copy)
{
    free((void *)copy->path.data);
    *copy = (struct origin){0};
}

void origin_encode(const struct origin *origin, struct buffer *out)
{
    wire_add_number(out, !origin->path.data ? 0 : origin->member.data ? 2 : 1);
    if (!origin->path.data)
        return;
    wire_add_number(out, origin->order);
    wire_add_number(out, origin->sequence);
    wire_add_bytes(out, origin->path);
    if (origin->member.data)
        wire_add_bytes(out, origin->member);
}

struct origin origin_decode(struct wire *wire)
{
    struct origin origin = {0};
    uint64_t name_count = wire_take_at_most(wire, 2);
    if (name_count == 0)
        return origin;
    origin.order = wire_take_number(wire);
    origin.sequence = wire_take_number(wire);
    origin.path = wire_take_bytes(wire, SIZE_MAX);
    if (name_count == 2)
        origin.member = wire_take_bytes(wire, SIZE_MAX);
    return origin;
}

void origin_add_name(struct buffer *out, const struct origin *origin)
{
    text_add_escaped(out, origin->path);
    if (origin->member.data) {
        buffer_add_byte(out, ':');
        text_add_escaped(out, origin->member);
    }
}
