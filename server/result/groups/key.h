/* A group's key: one part for each --by, joined so that equal keys are equal bytes on every machine. A part
 * is its size plus one as a number of wire.h, or 0 for null, and then its bytes. */
#ifndef HAYRAKE_RESULT_GROUPS_KEY_H
#define HAYRAKE_RESULT_GROUPS_KEY_H

#include <endian.h>

#include "proto/base/number.h"
#include "proto/base/wire.h"
#include "proto/time/period.h"

/* Of one part, and of one value of --distinct. Servers refuse a URL or a header of an eighth of this. */
#define KEY_MAX_PART_BYTES (64 * KIB)
#define KEY_TIME_BYTES 8

/* Writes a part at `to`, which has room for WIRE_MAX_NUMBER_BYTES more than the text. Returns its end. A part
 * whose `data` is NULL is null. */
static inline uint8_t *key_put_part(uint8_t *to, struct bytes part)
{
    to = wire_put_number(to, part.data ? part.size + 1 : 0);
    if (part.data)
        short_copy(to, part);
    return to + part.size;
}

static inline void key_add_part(struct buffer *key, struct bytes part)
{
    uint8_t *room = buffer_reserve(key, WIRE_MAX_NUMBER_BYTES + part.size);
    if (room)
        buffer_commit(key, (size_t)(key_put_part(room, part) - room));
}

/* Takes the first part off `key`; its `data` is NULL if it is null. False if there is none. */
static inline bool key_take_part(struct bytes *key, struct bytes *part)
{
    struct wire wire = {.rest = *key};
    uint64_t size = wire_take_at_most(&wire, KEY_MAX_PART_BYTES + 1);
    *part = (struct bytes){0};
    if (wire.failed || size > wire.rest.size + 1)
        return false;
    if (size > 0)
        *part = bytes_first(wire.rest, size - 1);
    *key = bytes_after(wire.rest, part->size);
    return true;
}

/* By the bytes of each part, with null last. */
static inline int key_compare(struct bytes a, struct bytes b)
{
    int order = 0;
    for (struct bytes left, right; order == 0 && key_take_part(&a, &left) && key_take_part(&b, &right);)
        order = left.data && right.data ? bytes_compare(left, right) : !left.data - !right.data;
    return order;
}

/* A time in nanoseconds since the epoch as a part, whose byte order is the order of time. */
static inline struct bytes key_part_of_time(int64_t time_ns, uint8_t storage[KEY_TIME_BYTES])
{
    uint64_t ordered = htobe64((uint64_t)time_ns ^ UINT64_C(1) << 63);
    memcpy(storage, &ordered, KEY_TIME_BYTES);
    return (struct bytes){storage, KEY_TIME_BYTES};
}

/* False if the part is null, or no time. */
static inline bool key_part_to_time(struct bytes part, int64_t *time_ns)
{
    uint64_t ordered;
    if (part.size != KEY_TIME_BYTES)
        return false;
    memcpy(&ordered, part.data, KEY_TIME_BYTES);
    *time_ns = (int64_t)(be64toh(ordered) ^ UINT64_C(1) << 63);
    return true;
}

/* State from outside may hold any number where a time should be. A period may start a little before the first
 * time that can be read. */
static inline int64_t key_clamp_time(int128 time_ns)
{
    const int64_t margin_s = 20 * 366 * DAY_S;
    const int64_t first_ns = (CIVIL_FIRST_S - margin_s) * SECOND_NS,
                  last_ns = (CIVIL_END_S + DAY_S) * SECOND_NS;
    return time_ns < first_ns ? first_ns : time_ns > last_ns ? last_ns : (int64_t)time_ns;
}

#endif
