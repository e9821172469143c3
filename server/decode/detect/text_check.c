/* Whether content looks like text. Runs on any thread. */
#include "server/decode/detect/text_check.h"

#include "proto/base/nul_run.h"
#include "proto/base/utf8.h"
#include "server/decode/detect/encoding_signs.h"

/* A log may hold anything further on. */
#define JUDGED_BYTES 128
/* Compressed data has about one in ten. */
#define BYTES_FOR_EACH_STRAY_CONTROL 100
/* Chinese in UTF-16 can pass for ASCII for a few characters, but hardly for twenty. */
#define CONVINCING_RUN_BYTES 40
/* Before UTF-16, fewer bytes than this may be a first word of its own, outside Latin-1. */
#define LEAST_LINE_BYTES 4
/* A first line is searched this far for a CR, as that of a wide table has it late. */
#define LONG_LINE_BYTES (64 * KIB)
/* If it has one, it is searched this far for the newline that ends a progress bar. */
#define PROGRESS_BAR_BYTES MIB

bool text_starts_binary(struct bytes head)
{
    for (size_t i = 0; i < head.size && i < JUDGED_BYTES; i++) {
        if (encoding_is_control(head.data[i]))
            return true;
    }
    return false;
}

bool text_is_binary(struct bytes head)
{
    head = bytes_first(head, TEXT_HEAD_BYTES);
    size_t controls = 0;
    for (size_t i = 0; i < head.size; i++) {
        if (head.data[i] == 0)
            return true;
        controls += encoding_is_control(head.data[i]);
    }
    return text_starts_binary(head) || controls > head.size / BYTES_FOR_EACH_STRAY_CONTROL;
}

/* In compressed data, nearly half the bytes are no UTF-8, a tenth are controls, and few are NULs. Text has
 * few of the first kind or few of the second, and binary records such as wtmp's are mostly NULs. */
static bool looks_packed(struct bytes data)
{
    if (data.size < TEXT_TAIL_BYTES || encoding_is_ascii(bytes_first(data, TEXT_TAIL_BYTES)))
        return false;
    size_t invalid = 0, controls = 0, nuls = 0;
    for (struct bytes rest = data; rest.size > 0;) {
        uint32_t code = utf8_take(&rest);
        invalid += code == UTF8_INVALID;
        controls += code != 0 && encoding_is_control(code);
        nuls += code == 0;
    }
    return invalid >= data.size / 5 && controls >= data.size / 32 && nuls <= data.size / 3;
}

/* PNG, JPEG, GIF and WebP are compressed, but hide no text. */
static bool is_image(struct bytes head)
{
    return bytes_start_with(head, bytes_of("\x89PNG\r\n")) ||
           bytes_start_with(head, bytes_of("\xff\xd8\xff")) || bytes_start_with(head, bytes_of("GIF8")) ||
           (bytes_start_with(head, bytes_of("RIFF")) && head.size > 8 &&
            bytes_start_with(bytes_after(head, 8), bytes_of("WEBP")));
}

/* Whether `text` is ASCII characters with a NUL after each, as in UTF-16LE. */
static bool is_wide_ascii(struct bytes text)
{
    for (size_t i = 0; i + 1 < text.size; i += 2) {
        if (encoding_is_control(text.data[i]) || text.data[i] >= 0x80 || text.data[i + 1] != 0)
            return false;
    }
    return true;
}

/* `nul` is where the first NUL is. */
static bool turns_to_utf16(struct bytes head, size_t nul)
{
    const uint8_t *line_end = memrchr(head.data, '\n', nul);
    if (!line_end || (size_t)(line_end - head.data) + 1 < LEAST_LINE_BYTES ||
        text_starts_binary(bytes_first(head, nul)))
        return false;
    struct bytes wide = bytes_first(bytes_after(head, nul - 1), 8);
    return wide.size >= 4 && wide.data != line_end && is_wide_ascii(wide);
}

static bool has_nuls_only_before_lines(struct bytes head)
{
    for (const uint8_t *nul; head.size > 0 && (nul = memchr(head.data, 0, head.size));) {
        if (nul > head.data && nul[-1] != '\n')
            return false;
        head = bytes_after(head, (size_t)(nul - head.data) + 1);
        head = bytes_after(head, nul_run_size(head));
    }
    return true;
}

enum text_fault text_check_bytes(struct bytes head, bool skips_nul_runs)
{
    head = bytes_first(head, TEXT_HEAD_BYTES);
    const uint8_t *nul = head.size > 0 ? memchr(head.data, 0, head.size) : NULL;
    /* One stray NUL in a log spoils no count. */
    if (!nul || memrchr(head.data, 0, head.size) == nul)
        return encoding_is_ebcdic(head) ? TEXT_IS_EBCDIC : looks_packed(head) ? TEXT_IS_PACKED : TEXT_SOUND;
    if (is_image(head))
        return TEXT_IS_IMAGE;
    if (turns_to_utf16(head, (size_t)(nul - head.data)))
        return TEXT_IS_MIXED;
    if (encoding_is_wide(head))
        return TEXT_IS_WIDE;
    if (looks_packed(head))
        return TEXT_IS_PACKED;
    return skips_nul_runs && has_nuls_only_before_lines(head) ? TEXT_SOUND : TEXT_HAS_NULS;
}

static bool ends_cell(uint8_t byte)
{
    return byte == '\r' || byte == ',' || byte == ';' || byte == '\t' || byte == '|';
}

/* A quote opens at a cell's start, or right after one that closed, which makes a doubled quote. */
static void take_byte(struct line_ends *ends, uint8_t byte)
{
    if (ends->is_in_quotes) {
        ends->is_in_quotes = byte != '"';
        return;
    }
    ends->has_lone_cr |= ends->previous == '\r' && byte != '\r' && byte != '\n';
    ends->has_newline = byte == '\n';
    ends->is_in_quotes = byte == '"' && !ends->may_not_open_quotes;
    ends->may_not_open_quotes = !ends->is_in_quotes && !ends_cell(byte);
    ends->previous = byte;
}

void line_ends_scan(struct line_ends *ends, struct bytes text)
{
    struct line_ends now = *ends;
    for (size_t i = 0; i < text.size && !now.has_newline; i++, now.size++)
        take_byte(&now, text.data[i]);
    *ends = now;
}

void line_ends_translate(struct bytes text, uint8_t *out)
{
    for (size_t i = 0; i < text.size; i++)
        out[i] = text.data[i] == '\r' ? '\n' : text.data[i];
}

static bool holds(struct bytes text, uint8_t byte)
{
    return text.size > 0 && memchr(text.data, byte, text.size);
}

/* Nearly every text is spared the scan, by having no CR before a newline that can be in no cell. */
static struct line_ends line_ends_of(struct bytes text)
{
    const uint8_t *newline = text.size > 0 ? memchr(text.data, '\n', text.size) : NULL;
    struct bytes line = newline ? bytes_first(text, (size_t)(newline - text.data)) : text;
    struct line_ends ends = {0};
    if (holds(holds(line, '"') ? text : line, '\r'))
        line_ends_scan(&ends, text);
    else
        ends.has_newline = newline != NULL;
    return ends;
}

size_t text_line_ends_bytes(struct bytes head)
{
    if (head.size < TEXT_HEAD_BYTES || line_ends_of(bytes_first(head, TEXT_HEAD_BYTES)).has_newline)
        return TEXT_HEAD_BYTES;
    if (head.size < LONG_LINE_BYTES)
        return LONG_LINE_BYTES;
    struct line_ends ends = line_ends_of(bytes_first(head, LONG_LINE_BYTES));
    return ends.has_lone_cr && !ends.has_newline ? PROGRESS_BAR_BYTES : LONG_LINE_BYTES;
}

/* A newline at the very end may be an editor's, and a CR at the very start is the habit of progress bars. */
enum text_fault text_check_line_ends(struct bytes head, size_t size)
{
    head = bytes_first(head, size);
    struct line_ends ends = line_ends_of(head);
    if (!ends.has_lone_cr || (ends.has_newline && (ends.size < head.size || head.size == size)))
        return TEXT_SOUND;
    return ends.has_newline || head.data[0] == '\r' ? TEXT_MAY_HAVE_CR_LINES : TEXT_HAS_CR_LINES;
}

enum text_fault text_check_tail(struct bytes tail)
{
    if (tail.size < 4)
        return TEXT_SOUND;
    struct bytes last = bytes_after(tail, tail.size - 4);
    /* A line of a log may quote binary data, such as a TLS handshake, but a newline follows it. */
    if (last.data[3] != '\n' && tail.size >= TEXT_TAIL_BYTES &&
        looks_packed(bytes_after(tail, tail.size - TEXT_TAIL_BYTES)))
        return TEXT_IS_PACKED;
    if (last.data[3] != 0)
        return memcmp(last.data, "\0\r\0\n", 4) == 0 ? TEXT_IS_MIXED : TEXT_SOUND;
    bool ends_line = last.data[2] == '\n' && is_wide_ascii(last);
    return ends_line || (tail.size >= 8 && is_wide_ascii(bytes_after(tail, tail.size - 8))) ? TEXT_IS_MIXED
                                                                                            : TEXT_SOUND;
}

/* The bytes around the newline at `at` that could be UTF-8 text: ASCII, and lead bytes with their trail. */
static struct bytes narrow_run(struct bytes all, size_t at)
{
    size_t from = at, to = at + 1;
    while (from > 0 && at - from < CONVINCING_RUN_BYTES && !encoding_is_control(all.data[from - 1])) {
        size_t lead = from - 1;
        while (lead > 0 && from - lead < 4 && utf8_is_continuation(all.data[lead]))
            lead--;
        size_t size = from - lead;
        if (size == 1 ? all.data[lead] >= 0x80 : all.data[lead] >> (7 - size) != (0xff >> (7 - size) & 0xfe))
            break;
        from = lead;
    }
    while (to < all.size && to - at < CONVINCING_RUN_BYTES && !encoding_is_control(all.data[to]) &&
           all.data[to] < 0x80)
        to++;
    return (struct bytes){all.data + from, to - from};
}

static bool is_utf8_newline(struct bytes all, size_t at, bool is_last)
{
    if (at == 0 || all.data[at - 1] == 0)
        return false;
    struct bytes run = narrow_run(all, at);
    /* In UTF-16, the bytes CR and LF are never neighbours in any script that is written today. */
    bool has_clear_end = all.data[at - 1] == '\r' || (is_last && at + 1 == all.size);
    return run.size >= (has_clear_end ? LEAST_LINE_BYTES : CONVINCING_RUN_BYTES);
}

bool text_holds_utf8_line(struct bytes utf16, bool is_last)
{
    for (size_t at = 0; at < utf16.size; at++) {
        const uint8_t *newline = memchr(utf16.data + at, '\n', utf16.size - at);
        if (!newline)
            break;
        at = (size_t)(newline - utf16.data);
        bool is_wide = at + 1 < utf16.size ? newline[1] == 0 : !is_last;
        if (!is_wide && is_utf8_newline(utf16, at, is_last))
            return true;
    }
    return false;
}
