/* Users' bytes as text that is safe to show. Runs on any thread. */
#include "proto/base/text.h"

#include <stdio.h>
#include <sys/param.h>

#include "proto/base/ascii.h"
#include "proto/base/digits.h"
#include "proto/base/utf8.h"

#define HEX_DIGITS "0123456789abcdef"

/* The size of the UTF-8 character that starts `bytes`, or 0 if there is none. mbrtoc32() would depend on
 * the locale, which a daemon or a container seldom has. */
static size_t decode_character(struct bytes bytes, uint32_t *character)
{
    struct bytes rest = bytes;
    *character = utf8_take(&rest);
    return *character == UTF8_INVALID || utf8_is_surrogate(*character) ? 0 : bytes.size - rest.size;
}

static bool is_any(uint32_t character)
{
    (void)character;
    return true;
}

static inline bool is_harmless(uint32_t character)
{
    if (character < 0xa0)
        return character >= 0x20 && character < 0x7f;
    bool reorders = character == 0x61c || character == 0x200e || character == 0x200f ||
                    (character >= 0x2028 && character <= 0x202e) ||
                    (character >= 0x2066 && character <= 0x2069);
    return !reorders;
}

/* The longest prefix of valid characters that all pass `accept`. */
__attribute__((always_inline)) static inline struct bytes accepted_prefix(struct bytes bytes,
                                                                          bool (*accept)(uint32_t))
{
    size_t offset = 0;
    while (offset < bytes.size) {
        uint32_t character = bytes.data[offset];
        size_t size = character < 0x80 ? 1 : decode_character(bytes_after(bytes, offset), &character);
        if (size == 0 || !accept(character))
            break;
        offset += size;
    }
    return bytes_first(bytes, offset);
}

/* The compiler turns its operations into vectors. */
typedef int8_t block __attribute__((vector_size(16)));

static block load_block(const uint8_t *data)
{
    block text;
    memcpy(&text, data, sizeof text);
    return text;
}

static bool has_any(block marks)
{
    uint64_t halves[2];
    memcpy(halves, &marks, sizeof halves);
    return halves[0] | halves[1];
}

static block mark_unprintable(const uint8_t *data)
{
    return (load_block(data) < ' ') | (load_block(data) == 0x7f);
}

/* The size of a start that is all printable ASCII. A step may overlap the one before it. */
static size_t printable_size(struct bytes bytes)
{
    const size_t width = sizeof(block), long_step = 4 * width;
    size_t size = 0;
    while (size < bytes.size && bytes.size >= long_step) {
        const uint8_t *at = bytes.data + MIN(size, bytes.size - long_step);
        if (has_any(mark_unprintable(at) | mark_unprintable(at + width) | mark_unprintable(at + 2 * width) |
                    mark_unprintable(at + 3 * width)))
            break;
        size = (size_t)(at - bytes.data) + long_step;
    }
    while (size < bytes.size && bytes.size >= width &&
           !has_any(mark_unprintable(bytes.data + MIN(size, bytes.size - width))))
        size = MIN(size + width, bytes.size);
    return size;
}

static inline bool is_plain_block(block text, const char *specials)
{
    block marks = (text < ' ') | (text == 0x7f);
#pragma GCC unroll 4
    for (size_t i = 0; i < strlen(specials); i++)
        marks |= text == (int8_t)specials[i];
    return !has_any(marks);
}

/* Whether it is sure to be all printable ASCII, with none of the `specials`, as nearly every key of a result
 * is. A short text is tested in one block, of pieces that overlap, and the very shortest not at all. */
__attribute__((always_inline)) static inline bool is_plain(struct bytes bytes, const char *specials)
{
    if (bytes.size >= sizeof(block)) {
        size_t at = 0;
        while (at < bytes.size &&
               is_plain_block(load_block(bytes.data + MIN(at, bytes.size - sizeof(block))), specials))
            at += sizeof(block);
        return at >= bytes.size;
    }
    typedef uint32_t quarters __attribute__((vector_size(sizeof(block))));
    uint32_t words[4];
    if (bytes.size < sizeof *words)
        return false;
#pragma GCC unroll 4
    for (size_t i = 0; i < LENGTH_OF(words); i++)
        memcpy(&words[i], bytes.data + MIN(i * sizeof *words, bytes.size - sizeof *words), sizeof *words);
    return is_plain_block((block)(quarters){words[0], words[1], words[2], words[3]}, specials);
}

bool text_is_utf8(struct bytes bytes)
{
    if (is_plain(bytes, ""))
        return true;
    bytes = bytes_after(bytes, printable_size(bytes));
    return accepted_prefix(bytes, is_any).size == bytes.size;
}

/* Writes what stands for one character, or for one byte that is not UTF-8. */
typedef void replacer(struct buffer *out, struct bytes refused, uint32_t character);

/* Inlined so that `accept` is too: every name in a result passes through here. */
__attribute__((always_inline)) static inline void add_replacing(struct buffer *out, struct bytes bytes,
                                                                bool (*accept)(uint32_t), replacer *replace)
{
    for (;;) {
        struct bytes run = accepted_prefix(bytes, accept);
        buffer_add(out, run);
        if (run.size == bytes.size)
            return;
        bytes = bytes_after(bytes, run.size);
        uint32_t character = 0;
        size_t size = decode_character(bytes, &character);
        replace(out, bytes_first(bytes, size ? size : 1), size ? character : UTF8_INVALID);
        bytes = bytes_after(bytes, size ? size : 1);
    }
}

static void replace_with_mark(struct buffer *out, struct bytes refused, uint32_t character)
{
    (void)refused, (void)character;
    buffer_add_text(out, "\xef\xbf\xbd");
}

void text_add_repaired(struct buffer *out, struct bytes bytes)
{
    add_replacing(out, bytes, is_any, replace_with_mark);
}

static bool is_white_control(uint32_t character)
{
    return character == '\n' || character == '\r' || character == '\t';
}

static void replace_with_escapes(struct buffer *out, struct bytes refused, uint32_t character)
{
    if (is_white_control(character)) {
        buffer_add_text(out, character == '\n' ? "\\n" : character == '\r' ? "\\r" : "\\t");
        return;
    }
    for (size_t i = 0; i < refused.size; i++) {
        buffer_add_text(out, "\\x");
        text_add_hex(out, (struct bytes){refused.data + i, 1});
    }
}

void text_add_escaped(struct buffer *out, struct bytes bytes)
{
    if (is_plain(bytes, ""))
        buffer_add(out, bytes);
    else
        add_replacing(out, bytes, is_harmless, replace_with_escapes);
}

static inline bool is_harmless_in_lines(uint32_t character)
{
    return is_harmless(character) || character == '\n' || character == '\t';
}

void text_add_escaped_lines(struct buffer *out, struct bytes bytes)
{
    size_t plain = printable_size(bytes);
    buffer_add(out, bytes_first(bytes, plain));
    bytes = bytes_after(bytes, plain);
    for (const uint8_t *end; bytes.size > 0 && (end = memmem(bytes.data, bytes.size, "\r\n", 2));) {
        add_replacing(out, bytes_first(bytes, (size_t)(end - bytes.data)), is_harmless_in_lines,
                      replace_with_escapes);
        bytes = bytes_after(bytes, (size_t)(end - bytes.data) + 1);
    }
    if (bytes.size > 0)
        add_replacing(out, bytes, is_harmless_in_lines, replace_with_escapes);
}

static bool is_plain_in_json(uint32_t character)
{
    return is_harmless(character) && character != '"' && character != '\\';
}

static void replace_in_json(struct buffer *out, struct bytes refused, uint32_t character)
{
    if (character == UTF8_INVALID)
        replace_with_mark(out, refused, character);
    else if (character == '"' || character == '\\')
        buffer_add_text(out, character == '"' ? "\\\"" : "\\\\");
    else if (is_white_control(character))
        replace_with_escapes(out, refused, character);
    else
        buffer_printf(out, "\\u%04x", character);
}

/* A log's line may have a quote in every few bytes, so this takes no branch for them. Returns the rest. */
static struct bytes add_printable_in_json(struct buffer *out, struct bytes bytes)
{
    enum {
        PIECE_BYTES = 1024
    };
    for (size_t size; (size = printable_size(bytes_first(bytes, PIECE_BYTES))) > 0;
         bytes = bytes_after(bytes, size)) {
        uint8_t escaped[2 * PIECE_BYTES];
        size_t used = 0;
        for (size_t at = 0; at < size; at += sizeof(block)) {
            const uint8_t *step = bytes.data + at;
            size_t count = MIN(size - at, sizeof(block));
            if (count == sizeof(block) && !has_any((load_block(step) == '"') | (load_block(step) == '\\'))) {
                memcpy(escaped + used, step, sizeof(block));
                used += sizeof(block);
                continue;
            }
            for (size_t i = 0; i < count; i++) {
                escaped[used] = '\\';
                used += (step[i] == '"') | (step[i] == '\\');
                escaped[used++] = step[i];
            }
        }
        buffer_add(out, (struct bytes){escaped, used});
    }
    return bytes;
}

void text_add_json(struct buffer *out, struct bytes bytes)
{
    buffer_add_byte(out, '"');
    if (is_plain(bytes, "\"\\"))
        buffer_add(out, bytes);
    else
        add_replacing(out, add_printable_in_json(out, bytes), is_plain_in_json, replace_in_json);
    buffer_add_byte(out, '"');
}

static bool is_plain_in_csv(uint32_t character)
{
    return (is_harmless(character) || is_white_control(character)) && character != '"';
}

static void replace_in_csv(struct buffer *out, struct bytes refused, uint32_t character)
{
    if (character == UTF8_INVALID)
        replace_with_mark(out, refused, character);
    else if (character == '"')
        buffer_add_text(out, "\"\"");
    else
        replace_with_escapes(out, refused, character);
}

/* Spreadsheets split at a semicolon in some locales, so it needs quotes as a comma does. */
static bool needs_no_quotes(uint32_t character)
{
    return is_harmless(character) && character != '"' && character != ',' && character != ';';
}

__attribute__((always_inline)) static inline bool starts_with_one_of(struct bytes bytes, const char *starters,
                                                                     const char *passed_over)
{
    while (bytes_take_one_of(&bytes, passed_over))
        continue;
    return bytes_take_one_of(&bytes, starters);
}

static bool is_signed_number(struct bytes rest)
{
    uint64_t unused;
    if (!bytes_take_one_of(&rest, "+-"))
        return false;
    bool has_digits = digits_take(&rest, 10, &unused);
    if (bytes_take_one_of(&rest, "."))
        has_digits = digits_take(&rest, 10, &unused);
    if (has_digits && bytes_take_one_of(&rest, "eE")) {
        (void)bytes_take_one_of(&rest, "+-");
        has_digits = digits_take(&rest, 10, &unused);
    }
    return has_digits && rest.size == 0;
}

/* A spreadsheet may trim white space before it looks. A lone "-", standard input's name, is only text. */
static bool could_be_formula(struct bytes bytes)
{
    return starts_with_one_of(bytes, "=+-@\t\r", " \n") && !bytes_equal(bytes, bytes_of("-")) &&
           !is_signed_number(bytes);
}

/* A spreadsheet that splits at semicolons or tabs does not honour a quote after a comma, so it starts new
 * cells inside the field. */
static void add_csv_cells(struct buffer *out, struct bytes bytes)
{
    while (bytes.size) {
        size_t size = 1;
        while (size < bytes.size && !byte_is_one_of(bytes.data[size - 1], ";\t\r\n"))
            size++;
        add_replacing(out, bytes_first(bytes, size), is_plain_in_csv, replace_in_csv);
        bytes = bytes_after(bytes, size);
        if (starts_with_one_of(bytes, "=+-@", " \""))
            buffer_add_byte(out, '\'');
    }
}

void text_add_csv(struct buffer *out, struct bytes bytes)
{
    bool formula = could_be_formula(bytes);
    if (!formula && (is_plain(bytes, "\",;") || accepted_prefix(bytes, needs_no_quotes).size == bytes.size)) {
        buffer_add(out, bytes);
        return;
    }
    buffer_add_text(out, formula ? "\"'" : "\"");
    add_csv_cells(out, bytes);
    buffer_add_byte(out, '"');
}

void text_add_hex(struct buffer *out, struct bytes bytes)
{
    static const uint8_t digits[] = HEX_DIGITS;
    for (size_t i = 0; i < bytes.size; i++) {
        buffer_add_byte(out, digits[bytes.data[i] >> 4]);
        buffer_add_byte(out, digits[bytes.data[i] & 0xf]);
    }
}

bool text_is_hex(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!byte_is_one_of(text.data[i], HEX_DIGITS))
            return false;
    }
    return text.size % 2 == 0;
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
