/* Tells some encodings from UTF-8, and from binary data. Runs on any thread. */
#include "server/decode/detect/encoding_signs.h"

#include "proto/base/nul_run.h"
#include "proto/base/text.h"
#include "proto/base/utf8.h"
#include "server/decode/codecs/codec.h"

#define CHARACTERS_FOR_EACH_STRAY 100
/* Even a log in Chinese has so many in its times and numbers. */
#define CHARACTERS_FOR_EACH_IN_A_WORD 64
/* Two may be a length and a tag, as in Java's class files. */
#define LEAST_WORD_CHARACTERS 3
/* Latin, Greek, Cyrillic, Hebrew and Arabic lie below this, where the high byte is no text on its own. */
#define ALPHABETS_END 0x900
#define LAST_CODE_POINT 0x10ffff

/* A log in UTF-8 may have this many lines with stray bytes, if they are also few among its lines. */
#define MOST_STRAY_LINES 5
#define LINES_FOR_EACH_STRAY 10

#define EBCDIC_SPACE 0x40
#define EBCDIC_NEXT_LINE 0x15
#define EBCDIC_NEWLINE 0x25

/* Text has words from one alphabet, which names that are parted by NULs do not. Binary records have many
 * small numbers, which are control characters. */
static bool reads_as_text(struct bytes head, size_t width, uint64_t (*number)(const uint8_t *, size_t))
{
    size_t count = 0, strays = 0, word = 0, in_words = 0;
    for (uint32_t previous = UINT32_MAX; head.size >= width; head = bytes_after(head, width), count++) {
        uint32_t code = (uint32_t)number(head.data, width);
        if (code == 0 && nul_run_size(head) == head.size)
            break;
        bool is_stray = encoding_is_control(code) || code > LAST_CODE_POINT;
        strays += is_stray;
        word = is_stray || code >= ALPHABETS_END ? 0 : code >> 8 == previous >> 8 ? word + 1 : 1;
        in_words += word >= LEAST_WORD_CHARACTERS;
        previous = code;
    }
    return in_words > count / CHARACTERS_FOR_EACH_IN_A_WORD && strays <= count / CHARACTERS_FOR_EACH_STRAY;
}

bool encoding_is_wide(struct bytes head)
{
    head = bytes_after(head, nul_run_size(head));
    for (size_t width = 2; width <= 4; width *= 2) {
        for (size_t skipped = 0; skipped < width && skipped < head.size; skipped++) {
            struct bytes rest = bytes_after(head, skipped);
            if (reads_as_text(rest, width, little_endian) || reads_as_text(rest, width, big_endian))
                return true;
        }
    }
    return false;
}

/* EBCDIC has them in the first ten places of each row of 16. */
static bool is_ebcdic_alphanumeric(uint8_t byte)
{
    return byte >= 0x80 && byte >> 4 != 0xb && (byte & 0xf) <= 9;
}

/* ASCII's space and newline are control characters there. */
bool encoding_is_ebcdic(struct bytes head)
{
    if (head.size == 0 || memchr(head.data, '\n', head.size) || memchr(head.data, ' ', head.size))
        return false;
    size_t breaks = 0, alphanumerics = 0;
    for (size_t i = 0; i < head.size; i++) {
        uint8_t byte = head.data[i];
        breaks += byte == EBCDIC_SPACE || byte == EBCDIC_NEXT_LINE || byte == EBCDIC_NEWLINE;
        alphanumerics += is_ebcdic_alphanumeric(byte);
    }
    return breaks > 0 && alphanumerics > 0 && 2 * (breaks + alphanumerics) > head.size && !text_is_utf8(head);
}

bool encoding_is_ascii(struct bytes text)
{
    uint64_t all = 0, word;
    for (; text.size >= sizeof word; text = bytes_after(text, sizeof word)) {
        memcpy(&word, text.data, sizeof word);
        all |= word;
    }
    for (size_t i = 0; i < text.size; i++)
        all |= text.data[i];
    return !(all & UINT64_C(0x8080808080808080));
}

struct non_ascii {
    size_t valid_bytes, invalid_bytes, invalid_lines;
};

/* A line with a control character holds binary data, such as a TLS handshake that came to a plain port. */
static void add_line(struct non_ascii *sum, struct bytes line)
{
    size_t valid = 0, invalid = 0;
    while (line.size > 0) {
        uint32_t code = utf8_take(&line);
        if (encoding_is_control(code))
            return;
        if (code == UTF8_INVALID)
            invalid++;
        else if (code >= 0x80)
            valid += utf8_size_of(code);
    }
    sum->valid_bytes += valid;
    sum->invalid_bytes += invalid;
    sum->invalid_lines += invalid > 0;
}

bool encoding_is_legacy(struct bytes head, bool is_cut)
{
    while (is_cut && head.size > 0 && head.data[head.size - 1] >= 0x80)
        head.size--;
    if (encoding_is_ascii(head))
        return false;
    struct non_ascii sum = {0};
    size_t lines = 0;
    for (; head.size > 0; lines++) {
        const uint8_t *newline = memchr(head.data, '\n', head.size);
        struct bytes line = bytes_first(head, newline ? (size_t)(newline + 1 - head.data) : head.size);
        if (!encoding_is_ascii(line))
            add_line(&sum, line);
        head = bytes_after(head, line.size);
    }
    return sum.invalid_bytes > sum.valid_bytes &&
           (sum.invalid_lines > MOST_STRAY_LINES || sum.invalid_lines * LINES_FOR_EACH_STRAY > lines);
}
