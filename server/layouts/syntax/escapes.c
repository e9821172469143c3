/* One copying loop, and a function for each kind of escape. Any thread, on its own arena. */
#include "server/layouts/syntax/escapes.h"

#include "proto/base/digits.h"
#include "proto/base/utf8.h"
#include "server/layouts/syntax/words.h"

#define REPLACEMENT_CHARACTER 0xfffdU
#define UNICODE_ESCAPE_BYTES 6

/* Takes the escape off the start of `rest`, which is not empty, and writes no more bytes than it took. */
typedef uint8_t *escape_decoder(struct bytes *rest, uint8_t *out);

/* Copies what comes before the next `lead`. Escapes are often dense, so it takes eight bytes at a time, which
 * is quicker than two calls to the C library. `out` has room for all of `rest`. */
ALWAYS_INLINE size_t copy_until(uint8_t *out, struct bytes rest, uint8_t lead)
{
    size_t size = 0;
    for (; size + 8 <= rest.size; size += 8) {
        size_t plain = bytes_before(rest.data + size, lead);
        memcpy(out + size, rest.data + size, 8);
        if (plain < 8)
            return size + plain;
    }
    for (; size < rest.size && rest.data[size] != lead; size++)
        out[size] = rest.data[size];
    return size;
}

ALWAYS_INLINE struct bytes decode(struct text_arena *arena, struct bytes rest, uint8_t lead,
                                  escape_decoder *decoder)
{
    uint8_t *start = text_arena_reserve(arena, rest.size), *out = start;
    if (!start)
        return (struct bytes){0};
    for (;;) {
        size_t plain = copy_until(out, rest, lead);
        if (plain == rest.size)
            return text_arena_commit(arena, (size_t)(out - start) + plain);
        rest = bytes_after(rest, plain);
        out = decoder(&rest, out + plain);
    }
}

static uint8_t *replace(struct bytes *rest, size_t size, uint8_t *out, uint8_t byte)
{
    *rest = bytes_after(*rest, size);
    *out = byte;
    return out + 1;
}

/* Reads a backslash, `letter`, and that many hexadecimal digits. */
static bool read_hex_escape(struct bytes text, uint8_t letter, size_t digits, uint32_t *code)
{
    if (text.size < 2 + digits || text.data[0] != '\\' || text.data[1] != letter)
        return false;
    *code = 0;
    for (size_t i = 0; i < digits; i++) {
        unsigned digit = digit_value(text.data[2 + i]);
        if (digit == NOT_A_DIGIT)
            return false;
        *code = *code << 4 | digit;
    }
    return true;
}

static uint8_t *decode_unicode(struct bytes *rest, uint8_t *out, uint32_t code)
{
    uint32_t low;
    *rest = bytes_after(*rest, UNICODE_ESCAPE_BYTES);
    if ((code & 0xfc00) == 0xd800 && read_hex_escape(*rest, 'u', 4, &low) && (low & 0xfc00) == 0xdc00) {
        *rest = bytes_after(*rest, UNICODE_ESCAPE_BYTES);
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    }
    return out + utf8_encode(utf8_is_surrogate(code) ? REPLACEMENT_CHARACTER : code, out);
}

const uint8_t json_short_escapes[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                         ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

static uint8_t *decode_json_escape(struct bytes *rest, uint8_t *out)
{
    uint8_t meaning = rest->size > 1 ? json_short_escapes[rest->data[1]] : 0;
    if (meaning)
        return replace(rest, 2, out, meaning);
    uint32_t code;
    if (read_hex_escape(*rest, 'u', 4, &code))
        return decode_unicode(rest, out, code);
    return replace(rest, 1, out, '\\');
}

static uint8_t *decode_log_escape(struct bytes *rest, uint8_t *out)
{
    uint32_t code;
    if (read_hex_escape(*rest, 'x', 2, &code))
        return replace(rest, 4, out, (uint8_t)code);
    if (rest->size > 1 && byte_is_one_of(rest->data[1], "\"\\nrtu"))
        return decode_json_escape(rest, out);
    return replace(rest, 1, out, '\\');
}

static uint8_t *decode_backslash(struct bytes *rest, uint8_t *out)
{
    if (rest->size > 1 && byte_is_one_of(rest->data[1], "nrt"))
        return decode_json_escape(rest, out);
    bool is_escape = rest->size > 1 && !ascii_is_alnum(rest->data[1]);
    return is_escape ? replace(rest, 2, out, rest->data[1]) : replace(rest, 1, out, '\\');
}

static uint8_t *decode_doubled_quote(struct bytes *rest, uint8_t *out)
{
    return replace(rest, rest->size > 1 && rest->data[1] == '"' ? 2 : 1, out, '"');
}

static uint8_t *decode_carriage_return(struct bytes *rest, uint8_t *out)
{
    bool ends_line = rest->size > 1 && rest->data[1] == '\n';
    return ends_line ? replace(rest, 2, out, '\n') : replace(rest, 1, out, '\r');
}

/* ECMA-48: the escape, a bracket, parameter and intermediate bytes, and one final byte. */
static uint8_t *decode_colour(struct bytes *rest, uint8_t *out)
{
    size_t size = 2;
    if (rest->size <= size || rest->data[1] != '[')
        return replace(rest, 1, out, ESCAPE_BYTE);
    while (size < rest->size - 1 && rest->data[size] >= ' ' && rest->data[size] < '@')
        size++;
    if (rest->data[size] < '@' || rest->data[size] > '~')
        return replace(rest, 1, out, ESCAPE_BYTE);
    *rest = bytes_after(*rest, size + 1);
    return out;
}

__attribute__((flatten)) struct bytes decode_json_escapes(struct text_arena *arena, struct bytes text)
{
    return decode(arena, text, '\\', decode_json_escape);
}

struct bytes decode_log_escapes(struct text_arena *arena, struct bytes text)
{
    return decode(arena, text, '\\', decode_log_escape);
}

struct bytes decode_backslashes(struct text_arena *arena, struct bytes text)
{
    return decode(arena, text, '\\', decode_backslash);
}

struct bytes decode_doubled_quotes(struct text_arena *arena, struct bytes text)
{
    return without_carriage_returns(arena, decode(arena, text, '"', decode_doubled_quote));
}

struct bytes without_colours(struct text_arena *arena, struct bytes text)
{
    return find_byte(text, ESCAPE_BYTE) ? decode(arena, text, ESCAPE_BYTE, decode_colour) : text;
}

struct bytes without_carriage_returns(struct text_arena *arena, struct bytes text)
{
    return find_byte(text, '\r') ? decode(arena, text, '\r', decode_carriage_return) : text;
}
