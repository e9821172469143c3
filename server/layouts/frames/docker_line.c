/* Reads Docker's usual line. One thread at a time. */
#include "server/layouts/frames/docker_line.h"

#include "proto/base/digits.h"
#include "server/layouts/json/json_shapes.h"
#include "server/layouts/syntax/escapes.h"

/* Text between two escapes is copied in one move of this size if it is no longer. */
#define MOVE_BYTES 32
/* The marks are taken this many at a time, which leaves room in a word for the length of an escape. */
#define WINDOW_BYTES 56
#define BEFORE_STREAM "\",\"stream\":\""
#define BEFORE_TIME "\",\"time\":\""

_Static_assert(MOVE_BYTES <= JSON_SHAPE_SLACK_BYTES, "a move stays within the payload's room");

/* Docker writes <, > and & so. Gives 0 for any escape but that of an ASCII character. */
static uint8_t ascii_of_unicode_escape(const uint8_t *at)
{
    unsigned high = digit_value(at[4]), low = digit_value(at[5]);
    return memcmp(at, "\\u00", 4) == 0 && high < 8 && low != NOT_A_DIGIT ? (uint8_t)(high << 4 | low) : 0;
}

/* Decodes the string that starts `rest` into `out`, and takes it off, up to its closing quote. Gives the end
 * of what it wrote, or NULL. */
static uint8_t *take_payload(struct marks_view marks, struct bytes *rest, uint8_t *out)
{
    const uint8_t *text = marks.start;
    size_t from = (size_t)(rest->data - text), end = from + rest->size;
    for (size_t window = from; window < end; window += WINDOW_BYTES) {
        uint64_t bits = marks_from(marks, window) & ((UINT64_C(1) << WINDOW_BYTES) - 1);
        for (bits &= UINT64_MAX << (from > window ? from - window : 0); bits;
             bits &= UINT64_MAX << (from - window)) {
            size_t at = window + (unsigned)__builtin_ctzll(bits), plain = at - from;
            if (at >= end)
                return NULL;
            if (LIKELY(plain <= MOVE_BYTES))
                memcpy(out, text + from, MOVE_BYTES);
            else
                memcpy(out, text + from, plain);
            out += plain;
            if (text[at] != '\\') {
                *rest = bytes_between(text + at, text + end);
                return out;
            }
            uint8_t meaning = json_short_escapes[text[at + 1]];
            from = at + (LIKELY(meaning) ? strlen("\\n") : strlen("\\u003c"));
            if (!meaning && !(meaning = ascii_of_unicode_escape(text + at)))
                return NULL;
            *out++ = meaning;
        }
    }
    return NULL;
}

static bool read_stream_and_time(struct marks_view marks, struct bytes rest, struct docker_line *line)
{
    if (!bytes_take_prefix(&rest, BEFORE_STREAM))
        return false;
    line->stream = bytes_first(rest, strlen("stdout"));
    if (!(bytes_take_prefix(&rest, "stdout" BEFORE_TIME) || bytes_take_prefix(&rest, "stderr" BEFORE_TIME)))
        return false;
    const uint8_t *quote = marks_next(marks, rest.data);
    line->time = bytes_between(rest.data, quote);
    return end_of(rest) - quote == 2 && memcmp(quote, "\"}", 2) == 0;
}

bool docker_line_read(struct scanner *scanner, struct bytes text, struct docker_line *line)
{
    struct bytes rest = text;
    if (!bytes_take_prefix(&rest, DOCKER_START) || scanner->readable_end - end_of(text) < MOVE_BYTES ||
        !marks_cover(&scanner->frame_quotes, text, scanner->readable_end))
        return false;
    struct marks_view marks = marks_view(&scanner->frame_quotes);
    uint8_t *room = text_arena_reserve(&scanner->arena, rest.size + JSON_SHAPE_SLACK_BYTES);
    uint8_t *end = room ? take_payload(marks, &rest, room) : NULL;
    if (!end || end == room || end[-1] != '\n' || !read_stream_and_time(marks, rest, line))
        return false;
    memset(end, 0, JSON_SHAPE_SLACK_BYTES);
    line->payload = bytes_between(room, end);
    (void)text_arena_commit(&scanner->arena, line->payload.size + JSON_SHAPE_SLACK_BYTES);
    return true;
}
