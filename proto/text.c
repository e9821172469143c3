/* Users' bytes as text that is safe to show. Runs on any thread. */
#include "proto/text.h"

#include <stdio.h>

/* The size of the UTF-8 character that starts `bytes`, or 0 if there is none. mbrtoc32() would depend on
 * the locale, which a daemon or a container seldom has. */
static size_t decode_character(struct bytes bytes, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = bytes.data[0];
    *character = lead;
    if (lead < 0x80)
        return 1;
    size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc0 || lead > 0xf4 || size > bytes.size)
        return 0;
    uint32_t value = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes.data[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes.data[i] & 0x3fU);
    }
    *character = value;
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value >= smallest[size] && value <= 0x10ffff && !surrogate ? size : 0;
}

static bool is_any(uint32_t character)
{
    (void)character;
    return true;
}

static bool is_harmless(uint32_t character)
{
    bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    bool reorders = character == 0x61c || character == 0x200e || character == 0x200f ||
                    (character >= 0x2028 && character <= 0x202e) ||
                    (character >= 0x2066 && character <= 0x2069);
    return !control && !reorders;
}

/* The longest prefix of valid characters that all pass `accept`. */
static struct bytes accepted_prefix(struct bytes bytes, bool (*accept)(uint32_t))
{
    size_t offset = 0;
    while (offset < bytes.size) {
        uint32_t character = 0;
        size_t size = decode_character(bytes_after(bytes, offset), &character);
        if (size == 0 || !accept(character))
            break;
        offset += size;
    }
    return bytes_first(bytes, offset);
}

bool text_is_utf8(struct bytes bytes)
{
    return accepted_prefix(bytes, is_any).size == bytes.size;
}

static void add_replacing(struct buffer *out, struct bytes bytes, bool (*accept)(uint32_t),
                          void (*replace)(struct buffer *, uint8_t))
{
    for (;;) {
        struct bytes run = accepted_prefix(bytes, accept);
        buffer_add(out, run);
        if (run.size == bytes.size)
            return;
        replace(out, bytes.data[run.size]);
        bytes = bytes_after(bytes, run.size + 1);
    }
}

static void add_replacement_character(struct buffer *out, uint8_t byte)
{
    (void)byte;
    buffer_add_text(out, "\xef\xbf\xbd");
}

static void add_escape(struct buffer *out, uint8_t byte)
{
    if (byte == '\n' || byte == '\r' || byte == '\t')
        buffer_add_text(out, byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t");
    else
        buffer_printf(out, "\\x%02x", byte);
}

void text_add_repaired(struct buffer *out, struct bytes bytes)
{
    add_replacing(out, bytes, is_any, add_replacement_character);
}

void text_add_escaped(struct buffer *out, struct bytes bytes)
{
    add_replacing(out, bytes, is_harmless, add_escape);
}

void text_add_hex(struct buffer *out, struct bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(out, "%02x", bytes.data[i]);
}

struct excerpt excerpt_of(struct bytes bytes)
{
    struct excerpt excerpt;
    struct buffer escaped = {0};
    text_add_escaped(&escaped, bytes_first(bytes, sizeof excerpt.text));
    struct bytes kept = bytes_first(buffer_bytes(&escaped), sizeof excerpt.text - sizeof "...");
    kept = accepted_prefix(kept, is_any);
    (void)snprintf(excerpt.text, sizeof excerpt.text, "%.*s%s", (int)kept.size, buffer_text(&escaped),
                   kept.size < escaped.size || escaped.failed ? "..." : "");
    buffer_fini(&escaped);
    return excerpt;
}

struct excerpt excerpt_of_size(uint64_t size)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    uint64_t scale = 1;
    for (; size / scale >= 1024; scale *= 1024)
        unit++;
    struct excerpt excerpt;
    (void)snprintf(excerpt.text, sizeof excerpt.text, "%.*f %s", size % scale ? 1 : 0,
                   (double)size / (double)scale, units[unit]);
    return excerpt;
}
