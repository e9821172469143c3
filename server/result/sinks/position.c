/* Orders, copies and encodes positions and origins. Runs on any thread. */
#include "server/result/sinks/position.h"

#include <stdlib.h>

#include "proto/base/digits.h"
#include "proto/base/text.h"

/* An origin's order has the daemon's place above this many bits, which hold the file's. */
#define FILE_ORDER_BITS 44

/* An encoded origin starts with 0 for the row in hand, and otherwise with 1 and these. */
enum {
    HAS_MEMBER = 1,
    HAS_SERVER = 2
};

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
    uint8_t *names = malloc(origin->path.size + origin->member.size + origin->server.size + 1);
    if (!names)
        return false;
    struct origin made = *origin;
    made.path.data = memcpy(names, origin->path.data, origin->path.size);
    names += origin->path.size;
    if (origin->member.data)
        made.member.data = memcpy(names, origin->member.data, origin->member.size);
    if (origin->server.data)
        made.server.data = memcpy(names + origin->member.size, origin->server.data, origin->server.size);
    origin_fini(copy);
    *copy = made;
    return true;
}

bool origin_set_server(struct origin *copy, struct bytes server, size_t place)
{
    struct origin named = *copy;
    named.server = server;
    named.order = (uint64_t)place << FILE_ORDER_BITS | (copy->order & ((UINT64_C(1) << FILE_ORDER_BITS) - 1));
    return origin_copy(copy, &named);
}

void origin_fini(struct origin *copy)
{
    free((void *)copy->path.data);
    *copy = (struct origin){0};
}

void origin_encode(const struct origin *origin, struct buffer *out)
{
    int names = (origin->member.data ? HAS_MEMBER : 0) | (origin->server.data ? HAS_SERVER : 0);
    wire_add_number(out, origin->path.data ? 1 + (uint64_t)names : 0);
    if (!origin->path.data)
        return;
    wire_add_number(out, origin->order);
    wire_add_number(out, origin->sequence);
    wire_add_bytes(out, origin->path);
    if (origin->member.data)
        wire_add_bytes(out, origin->member);
    if (origin->server.data)
        wire_add_bytes(out, origin->server);
}

struct origin origin_decode(struct wire *wire)
{
    struct origin origin = {0};
    uint64_t names = wire_take_at_most(wire, 1 + HAS_MEMBER + HAS_SERVER);
    if (names-- == 0)
        return origin;
    origin.order = wire_take_number(wire);
    origin.sequence = wire_take_number(wire);
    origin.path = wire_take_bytes(wire, SIZE_MAX);
    if (names & HAS_MEMBER)
        origin.member = wire_take_bytes(wire, SIZE_MAX);
    if (names & HAS_SERVER)
        origin.server = wire_take_bytes(wire, SIZE_MAX);
    return origin;
}

void origin_add_name(struct buffer *out, const struct origin *origin)
{
    if (origin->server.data && !bytes_equal(origin->server, origin->path)) {
        text_add_escaped(out, origin->server);
        buffer_add_byte(out, ':');
    }
    text_add_escaped(out, origin->path);
    if (origin->member.data) {
        buffer_add_byte(out, ':');
        text_add_escaped(out, origin->member);
    }
}
