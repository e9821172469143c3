/* Packs rows: the status, the three strings, and the encoded aggregate after its size. Runs on any worker. */
#include "server/engine/rows.h"

#include <endian.h>

enum {
    HAS_MEMBER = 1,
    IS_MEASURED = 2
};

static void add_string(struct buffer *packed, const char *text)
{
    wire_add_bytes(packed, (struct bytes){(const uint8_t *)text, strlen(text) + 1});
}

static const char *take_string(struct wire *wire)
{
    struct bytes text = wire_take_bytes(wire, SIZE_MAX);
    wire->failed |= text.size == 0 || text.data[text.size - 1] != 0;
    return (const char *)text.data;
}

/* Its size has a fixed width, so that it can be filled in afterwards. */
static void add_state(struct buffer *packed, const struct aggregate *aggregate)
{
    uint64_t size = 0;
    buffer_add(packed, (struct bytes){(const uint8_t *)&size, sizeof size});
    size_t start = packed->size;
    if (aggregate)
        aggregate_encode(aggregate, packed);
    size = htole64(packed->size - start);
    if (!packed->failed)
        memcpy(packed->data + start - sizeof size, &size, sizeof size);
}

static bool take_state(struct bytes *packed, struct bytes *state)
{
    uint64_t size;
    if (packed->size < sizeof size)
        return false;
    memcpy(&size, packed->data, sizeof size);
    *state = bytes_first(bytes_after(*packed, sizeof size), le64toh(size));
    *packed = bytes_after(*packed, sizeof size + state->size);
    return state->size == le64toh(size);
}

void rows_pack(struct buffer *packed, const struct row *row, const struct aggregate *aggregate)
{
    size_t start = packed->size;
    wire_add_number(packed, row->status);
    add_string(packed, row->format);
    add_string(packed, row->detail);
    wire_add_number(packed, (row->member.data ? HAS_MEMBER : 0) | (row->measured.size > 0 ? IS_MEASURED : 0));
    if (row->member.data)
        wire_add_bytes(packed, row->member);
    if (row->measured.size > 0)
        wire_add_bytes(packed, row->measured);
    add_state(packed, aggregate);
    if (packed->failed)
        buffer_truncate(packed, start);
}

bool rows_unpack(struct bytes *packed, struct row *row)
{
    if (packed->size == 0)
        return false;
    struct wire wire = {.rest = *packed};
    row->status = (enum status)wire_take_at_most(&wire, STATUS_COUNT - 1);
    row->format = take_string(&wire);
    row->detail = take_string(&wire);
    uint64_t parts = wire_take_at_most(&wire, HAS_MEMBER | IS_MEASURED);
    row->member = parts & HAS_MEMBER ? wire_take_bytes(&wire, SIZE_MAX) : (struct bytes){0};
    row->measured = parts & IS_MEASURED ? wire_take_bytes(&wire, SIZE_MAX) : (struct bytes){0};
    *packed = wire.rest;
    return !wire.failed && take_state(packed, &row->state);
}

/* A problem is graver the less it says about how much of the content the counts cover. */
static int gravity(const struct outcome *outcome)
{
    switch (outcome_is_shortage(outcome) ? STATUS_UNREADABLE : outcome->status) {
    case STATUS_OK:
        return 0;
    case STATUS_LIMIT: /* counting may have gone on past it, and met any of the others */
        return 1;
    default: /* the content itself is at fault, and may only seem so because of those below */
        return 2;
    case STATUS_CHANGED:
    case STATUS_UNREADABLE:
        return 3;
    case STATUS_CANCELLED:
        return 4;
    }
}

void ranked_outcome_add(struct ranked_outcome *ranked, const struct outcome *outcome, uint64_t offset)
{
    int lead = gravity(outcome) - gravity(&ranked->outcome);
    if (outcome->status != STATUS_OK && (lead > 0 || (lead == 0 && offset < ranked->offset)))
        *ranked = (struct ranked_outcome){*outcome, offset};
}
