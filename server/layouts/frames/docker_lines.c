/* Decodes the payloads of several lines one after another, so that they can be indexed together. One thread
 * at a time. */
#include "server/layouts/frames/docker_lines.h"

#include "proto/base/digits.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/json_syntax.h"

/* No further line is decoded beyond this, so that the payloads are still in the first-level cache when they
 * are read. */
#define AHEAD_BYTES (7 * KIB)

_Static_assert(STOPS_SLACK_BYTES <= UNQUOTE_SLACK_BYTES, "a decoded payload can be indexed");

/* Docker writes <, > and & so. Gives 0 for any escape but that of an ASCII character. */
static uint8_t ascii_of_unicode_escape(const uint8_t *at)
{
    unsigned high = digit_value(at[4]), low = digit_value(at[5]);
    return memcmp(at, "\\u00", 4) == 0 && high < 8 && low != NOT_A_DIGIT ? (uint8_t)(high << 4 | low) : 0;
}

/* Decodes the string that starts `rest` into `out`, and takes it off, up to its closing quote. Gives the end
 * of what it wrote, or NULL. */
static uint8_t *take_payload(const struct kernels *kernels, struct bytes *rest, uint8_t *out)
{
    for (;;) {
        size_t taken = kernels->unquote(rest->data, rest->size, &out);
        if (taken + strlen("\\u003c") > rest->size)
            return NULL;
        *rest = bytes_after(*rest, taken);
        if (rest->data[0] != '\\')
            return out;
        uint8_t meaning = json_short_escapes[rest->data[1]];
        if (!(*out++ = meaning ? meaning : ascii_of_unicode_escape(rest->data)))
            return NULL;
        *rest = bytes_after(*rest, meaning ? strlen("\\n") : strlen("\\u003c"));
        if (LIKELY(rest->size > 0 && rest->data[0] == '"'))
            return out;
    }
}

/* Takes a line off `rest`, up to its closing brace. Its payload goes to `out`. */
static bool take_docker_line(const struct kernels *kernels, struct bytes *rest, uint8_t *out,
                             struct docker_line *line)
{
    const uint8_t *start = rest->data;
    uint8_t *end = bytes_take_prefix(rest, DOCKER_START) ? take_payload(kernels, rest, out) : NULL;
    if (!end || end == out || end[-1] != '\n' || !bytes_take_prefix(rest, BEFORE_STREAM))
        return false;
    line->stream = bytes_first(*rest, strlen("stdout"));
    if (!(bytes_take_prefix(rest, "stdout" BEFORE_TIME) || bytes_take_prefix(rest, "stderr" BEFORE_TIME)))
        return false;
    const uint8_t *quote = json_string_end(rest->data, end_of(*rest), &(bool){false});
    if (!quote)
        return false;
    line->time = take_first(rest, (size_t)(quote - rest->data));
    line->payload = bytes_between(out, end);
    line->text = bytes_between(start, quote + strlen("\"}"));
    return bytes_take_prefix(rest, "\"}");
}

/* Decodes twice as many lines as were used last time, so little is wasted when a filter skips most lines. */
static void decode_lines(struct scanner *scanner, struct bytes text)
{
    struct docker_lines *lines = &scanner->docker;
    const struct kernels *kernels = &scanner->profile->plan->kernels;
    size_t readable = (size_t)(scanner->readable_end - text.data),
           wanted = 2 * lines->taken + (lines->taken == 0);
    lines->count = lines->next = lines->taken = 0;
    if (!kernels->unquote || readable < text.size + UNQUOTE_SLACK_BYTES)
        return;
    struct bytes rest = bytes_first((struct bytes){text.data, readable - UNQUOTE_SLACK_BYTES},
                                    text.size > AHEAD_BYTES ? text.size : AHEAD_BYTES);
    uint8_t *room = text_arena_reserve(&scanner->arena, rest.size + UNQUOTE_SLACK_BYTES);
    size_t size = 0;
    while (room && lines->count < wanted && lines->count < DOCKER_LINES_AHEAD &&
           take_docker_line(kernels, &rest, room + size, &lines->items[lines->count])) {
        size += lines->items[lines->count++].payload.size;
        if (!bytes_take_prefix(&rest, "\n") && !bytes_take_prefix(&rest, "\r\n"))
            break;
    }
    if (size == 0)
        return;
    memset(room + size, 0, STOPS_SLACK_BYTES);
    lines->readable_end = end_of(text_arena_commit(&scanner->arena, size + STOPS_SLACK_BYTES));
}

const struct docker_line *docker_line_of(struct scanner *scanner, struct bytes text)
{
    struct docker_lines *lines = &scanner->docker;
    if (!bytes_start_with(text, bytes_of(DOCKER_START)))
        return NULL;
    while (lines->next < lines->count && lines->items[lines->next].text.data != text.data)
        lines->next++;
    if (lines->next == lines->count)
        decode_lines(scanner, text);
    if (lines->count == 0 || lines->items[lines->next].text.size != text.size)
        return NULL;
    lines->taken++;
    return &lines->items[lines->next++];
}
