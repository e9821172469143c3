/* Places from which a gzip file can be decoded. Runs on the thread that holds the list. */
#include "server/decode/resume_points.h"

#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/base/hash.h"
#include "proto/base/wire.h"

/* It covers the codecs' saved states too. */
#define ENCODING_VERSION 1
#define DIGEST_BYTES 8
/* A point's three numbers, and a share of the list's own that would do for a list of one. */
#define POINT_OVERHEAD_BYTES (7 * WIRE_MAX_NUMBER_BYTES + DIGEST_BYTES)
#define LARGEST_STATE_BYTES (64 * KIB)

static uint64_t cost_of(const struct resume_point *point)
{
    return point->state.size + POINT_OVERHEAD_BYTES;
}

void resume_points_fini(struct resume_points *points)
{
    for (size_t i = 0; i < points->count && !points->encoding.data; i++)
        free((void *)points->items[i].state.data);
    buffer_fini(&points->encoding);
    free(points->items);
    *points = (struct resume_points){0};
}

static bool add(struct resume_points *points, struct resume_point point)
{
    if (!ARRAY_RESERVE(points->items, points->capacity, points->count + 1))
        return false;
    points->items[points->count++] = point;
    points->encoded_bytes += cost_of(&point);
    return true;
}

static bool add_copy(struct resume_points *points, struct resume_point point)
{
    uint8_t *state = NULL;
    if (point.state.size > 0) {
        if (!(state = malloc(point.state.size)))
            return false;
        memcpy(state, point.state.data, point.state.size);
    }
    point.state.data = state;
    if (add(points, point))
        return true;
    free(state);
    return false;
}

static void drop_every_second(struct resume_points *points)
{
    size_t kept = 0;
    for (size_t i = 0; i < points->count; i++) {
        if (i % 2 == 1) {
            points->items[kept++] = points->items[i];
        } else {
            points->encoded_bytes -= cost_of(&points->items[i]);
            free((void *)points->items[i].state.data);
        }
    }
    points->count = kept;
    points->thinnings++;
}

bool resume_points_are_due(const struct resume_points *points, uint64_t content_offset)
{
    return content_offset >= RESUME_SPACING_BYTES && content_offset >= points->due_offset;
}

/* Where the content will have paid for one more point like this one. */
static uint64_t affordable_offset(const struct resume_points *points, const struct resume_point *point)
{
    return (points->encoded_bytes + cost_of(point)) * RESUME_CONTENT_PER_BYTE << points->thinnings;
}

void resume_points_offer(struct resume_points *points, struct resume_point point)
{
    uint64_t gap = RESUME_SPACING_BYTES << points->thinnings;
    bool is_added = point.content_offset >= affordable_offset(points, &point) && add_copy(points, point);
    if (points->encoded_bytes > RESUME_POINTS_MAX_BYTES)
        drop_every_second(points);
    /* The next may be a little larger, and one that is refused has cost its making. */
    uint64_t affordable = affordable_offset(points, &point) + gap / 8;
    uint64_t spaced = point.content_offset + (is_added ? gap : gap / 8);
    points->due_offset = affordable > spaced ? affordable : spaced;
}

void resume_points_finish(struct resume_points *points, uint64_t content_bytes, enum text_fault tail_fault)
{
    points->is_usable = true;
    points->content_bytes = content_bytes;
    points->tail_fault = tail_fault;
}

const struct resume_point *resume_points_find(const struct resume_points *points, uint64_t content_offset)
{
    size_t low = 0, high = points->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (points->items[middle].content_offset <= content_offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &points->items[low - 1] : NULL;
}

/* A span looks at the byte before it, so the cheapest start is one byte past a point. */
uint64_t resume_points_span_end(const struct resume_points *points, uint64_t from, uint64_t bytes)
{
    if (bytes >= points->content_bytes - from)
        return points->content_bytes;
    const struct resume_point *point = resume_points_find(points, from + bytes);
    size_t index = !point ? 0 : (size_t)(point - points->items) + (point->content_offset < from);
    bool is_inside = index < points->count && points->items[index].content_offset < points->content_bytes;
    return is_inside ? points->items[index].content_offset + 1 : points->content_bytes;
}

static void write_digest(struct bytes all, uint8_t digest[DIGEST_BYTES])
{
    uint64_t value = hash_of(all, ENCODING_VERSION);
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        digest[i] = (uint8_t)(value >> 8 * i);
}

void resume_points_encode(const struct resume_points *points, struct buffer *out)
{
    size_t start = out->size;
    wire_add_number(out, ENCODING_VERSION);
    wire_add_number(out, points->content_bytes);
    wire_add_number(out, points->tail_fault);
    wire_add_number(out, points->count);
    for (const struct resume_point *point = points->items; point != points->items + points->count; point++) {
        wire_add_number(out, point->stored_offset);
        wire_add_number(out, point->content_offset);
        wire_add_bytes(out, point->state);
    }
    uint8_t digest[DIGEST_BYTES];
    write_digest(bytes_after(buffer_bytes(out), start), digest);
    buffer_add(out, (struct bytes){digest, sizeof digest});
}

static bool take_points(struct resume_points *points, struct wire *wire)
{
    struct resume_point last = {0};
    points->content_bytes = wire_take_at_most(wire, INT64_MAX);
    points->tail_fault = (enum text_fault)wire_take_at_most(wire, TEXT_IS_PACKED);
    for (uint64_t count = wire_take_number(wire); count > 0; count--) {
        struct resume_point point;
        point.stored_offset = wire_take_at_most(wire, INT64_MAX);
        point.content_offset = wire_take_at_most(wire, points->content_bytes);
        point.state = wire_take_bytes(wire, LARGEST_STATE_BYTES);
        if (wire->failed || point.stored_offset <= last.stored_offset ||
            point.content_offset <= last.content_offset || !add(points, point))
            return false;
        last = point;
    }
    return !wire->failed && wire->rest.size == 0;
}

bool resume_points_decode(struct resume_points *points, struct buffer *encoded)
{
    if (encoded->size < DIGEST_BYTES)
        return false;
    struct wire wire = {.rest = bytes_first(buffer_bytes(encoded), encoded->size - DIGEST_BYTES)};
    uint8_t digest[DIGEST_BYTES];
    write_digest(wire.rest, digest);
    if (memcmp(digest, encoded->data + wire.rest.size, sizeof digest) != 0 ||
        wire_take_number(&wire) != ENCODING_VERSION || !take_points(points, &wire)) {
        free(points->items);
        *points = (struct resume_points){0};
        return false;
    }
    points->is_usable = true;
    points->encoding = *encoded;
    *encoded = (struct buffer){0};
    return true;
}
