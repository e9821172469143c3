/* The lead of a cursor, and its encoding. Runs on any thread. */
#include "server/layouts/cursor.h"

/* Of two parts of the lead, the one that is read first. Where they overlap, the other goes on after it. */
static struct byte_range earlier_piece(struct byte_range piece, struct byte_range part, uint64_t position)
{
    part.from = part.from > position ? part.from : position;
    return part.from < part.to && part.from < piece.from ? part : piece;
}

struct byte_range cursor_next_piece(const struct cursor *cursor, uint64_t position)
{
    struct byte_range piece = {position > cursor->offset ? position : cursor->offset, UINT64_MAX};
    piece = earlier_piece(piece, cursor->context, position);
    for (size_t i = 0; i < CURSOR_STREAMS; i++)
        piece = earlier_piece(piece, cursor->streams[i].open_event, position);
    return piece;
}

uint64_t cursor_first_open(const struct cursor *cursor)
{
    struct cursor events = *cursor;
    events.context = (struct byte_range){0};
    return cursor_next_piece(&events, 0).from;
}

void cursor_join(struct cursor *cursor, const struct cursor *other)
{
    struct cursor known = *cursor;
    *cursor = *other;
    if (known.context.to > other->context.to)
        cursor->context = known.context;
    for (size_t i = 0; i < CURSOR_STREAMS; i++) {
        if (other->streams[i].is_unknown)
            cursor->streams[i] = known.streams[i];
    }
}

static void add_range(struct buffer *out, struct byte_range range)
{
    wire_add_number(out, range.from);
    wire_add_number(out, range.to);
}

static struct byte_range take_range(struct wire *in)
{
    struct byte_range range = {.from = wire_take_number(in)};
    range.to = wire_take_number(in);
    return range;
}

void cursor_encode(const struct cursor *cursor, struct buffer *out)
{
    wire_add_number(out, cursor->offset);
    wire_add_number(out, cursor->is_after_document);
    add_range(out, cursor->context);
    for (size_t i = 0; i < CURSOR_STREAMS; i++) {
        add_range(out, cursor->streams[i].open_event);
        wire_add_number(out, cursor->streams[i].is_unfinished);
        wire_add_number(out, cursor->streams[i].is_unknown);
    }
}

struct cursor cursor_decode(struct wire *in)
{
    struct cursor cursor = {.offset = wire_take_number(in)};
    cursor.is_after_document = wire_take_number(in);
    cursor.context = take_range(in);
    for (size_t i = 0; i < CURSOR_STREAMS; i++) {
        cursor.streams[i].open_event = take_range(in);
        cursor.streams[i].is_unfinished = wire_take_number(in);
        cursor.streams[i].is_unknown = wire_take_number(in);
    }
    return cursor;
}
