/* Tells a format from its first bytes. Runs on any thread. */
#include "server/decode/detect.h"

#include <strings.h>

#define TAR_CHECKSUM_OFFSET 148
#define TAR_CHECKSUM_BYTES 8
#define TAR_MAGIC_OFFSET 257
#define JUDGED_BYTES 128

static const struct format plain = {"plain", KIND_PLAIN, NULL};
static const struct format gzip = {"gzip", KIND_COMPRESSED, &codec_gzip};
static const struct format zstd = {"zstd", KIND_COMPRESSED, &codec_zstd};
static const struct format xz = {"xz", KIND_COMPRESSED, &codec_xz};
static const struct format lzma = {"lzma", KIND_COMPRESSED, &codec_lzma};
static const struct format bzip2 = {"bzip2", KIND_COMPRESSED, &codec_bzip2};
static const struct format lz4 = {"lz4", KIND_COMPRESSED, &codec_lz4};
static const struct format lz4_legacy = {"lz4", KIND_COMPRESSED, &codec_lz4_legacy};
static const struct format utf16 = {"utf-16", KIND_ENCODED_TEXT, &codec_utf16};
static const struct format tar = {"tar", KIND_TAR, NULL};
static const struct format zip = {"zip", KIND_ZIP, NULL};
static const struct format utf32 = {"utf-32", KIND_UNSUPPORTED, NULL};
static const struct format compress = {"compress", KIND_UNSUPPORTED, NULL};
static const struct format seven_zip = {"7z", KIND_UNSUPPORTED, NULL};
static const struct format rar = {"rar", KIND_UNSUPPORTED, NULL};
static const struct format lzip = {"lzip", KIND_UNSUPPORTED, NULL};
static const struct format lzop = {"lzop", KIND_UNSUPPORTED, NULL};
static const struct format snappy = {"snappy", KIND_UNSUPPORTED, NULL};
static const struct format brotli = {"brotli", KIND_UNSUPPORTED, NULL};

struct magic {
    const char *pattern; /* '?' stands for any byte */
    size_t size;
    size_t telling_size; /* a file that ends inside the pattern, but no sooner than this, is a cut one */
    const struct format *format;
};

#define PATTERN(text) (text), sizeof(text) - 1

static const struct magic magics[] = {
    {PATTERN("\x1f\x8b\x08"), 2, &gzip},
    {PATTERN("\x28\xb5\x2f\xfd"), 3, &zstd},
    {PATTERN("\xfd\x37zXZ\0"), 3, &xz},
    {PATTERN("BZh?1AY&SY"), 6, &bzip2},
    {PATTERN("BZh?\x17\x72\x45\x38\x50\x90"), 5, &bzip2},
    {PATTERN("\x04\x22\x4d\x18"), 3, &lz4},
    {PATTERN("\x02\x21\x4c\x18"), 3, &lz4_legacy},
    /* No magic number, but what every streaming encoder writes: the usual properties, and an unknown size. */
    {PATTERN("\x5d\0\0??\xff\xff\xff\xff\xff\xff\xff\xff\0"), 13, &lzma},
    {PATTERN("PK\3\4"), 3, &zip},
    {PATTERN("PK\5\6"), 3, &zip},
    {PATTERN("PK\7\10PK\3\4"), 8, &zip},
    {PATTERN("PK00PK\3\4"), 8, &zip},
    {PATTERN("\x1f\x9d"), 2, &compress},
    {PATTERN("7z\xbc\xaf\x27\x1c"), 6, &seven_zip},
    {PATTERN("Rar!\x1a\x07"), 6, &rar},
    {PATTERN("LZIP\1"), 5, &lzip},
    {PATTERN("\x89LZO\0\r\n\x1a\n"), 9, &lzop},
    {PATTERN("\xff\6\0\0sNaPpY"), 10, &snappy},
    {PATTERN("\x82SNAPPY\0"), 8, &snappy},
};

/* Whether `head` and the pattern agree for as long as both last. */
static bool agrees(struct bytes head, const char *pattern, size_t size)
{
    for (size_t i = 0; i < size && i < head.size; i++) {
        if (pattern[i] != '?' && (uint8_t)pattern[i] != head.data[i])
            return false;
    }
    return true;
}

static bool starts_with(struct bytes head, const char *pattern, size_t size)
{
    return head.size >= size && agrees(head, pattern, size);
}

/* Only the start is judged, since a log may hold anything further on. */
static bool has_control_byte(struct bytes bytes)
{
    for (size_t i = 0; i < bytes.size && i < JUDGED_BYTES; i++) {
        uint8_t byte = bytes.data[i];
        if (byte < ' ' && (byte < '\t' || byte > '\r') && byte != '\033')
            return true;
    }
    return false;
}

/* Every format here has control bytes soon after its magic number. A few bytes without one may still be a
 * cut header, unless they end a line. */
static bool text_follows(struct bytes head, size_t magic_size)
{
    if (head.size <= magic_size)
        return false;
    struct bytes rest = bytes_after(head, magic_size);
    bool ends_line = rest.data[rest.size - 1] == '\n';
    return !has_control_byte(rest) && (rest.size >= 12 || (ends_line && head.size >= 8));
}

static bool has_tar_checksum(const uint8_t *block)
{
    const uint8_t *field = block + TAR_CHECKSUM_OFFSET;
    long stated = 0;
    size_t i = 0;
    while (i < TAR_CHECKSUM_BYTES && field[i] == ' ')
        i++;
    for (; i < TAR_CHECKSUM_BYTES && field[i] >= '0' && field[i] <= '7'; i++)
        stated = stated * 8 + (field[i] - '0');
    if (stated == 0 || (i < TAR_CHECKSUM_BYTES && field[i] != ' ' && field[i] != 0))
        return false;

    /* The field counts as spaces. Some old programs summed signed bytes. */
    long sum = 0, high_bytes = 0;
    for (i = 0; i < TAR_BLOCK_BYTES; i++) {
        bool in_field = i >= TAR_CHECKSUM_OFFSET && i < TAR_CHECKSUM_OFFSET + TAR_CHECKSUM_BYTES;
        sum += in_field ? ' ' : block[i];
        high_bytes += !in_field && block[i] >= 0x80;
    }
    return stated == sum || stated == sum - 256 * high_bytes;
}

static bool is_tar_header(struct bytes head)
{
    return head.size >= TAR_BLOCK_BYTES && has_tar_checksum(head.data) &&
           memchr(head.data, 0, TAR_BLOCK_BYTES);
}

/* A tar header that is cut or damaged still has its magic number. */
static bool is_broken_tar_header(struct bytes head)
{
    if (head.size <= TAR_MAGIC_OFFSET)
        return false;
    struct bytes magic = bytes_after(head, TAR_MAGIC_OFFSET);
    return starts_with(magic, PATTERN("ustar\00000")) || starts_with(magic, PATTERN("ustar  \0"));
}

/* A zip is found from its end, so its tools accept space left blank before it. */
static bool is_padded_zip(struct bytes head)
{
    size_t zeros = 0;
    while (zeros < head.size && head.data[zeros] == 0)
        zeros++;
    return zeros > 0 && starts_with(bytes_after(head, zeros), PATTERN("PK\3\4"));
}

static const struct format *detect_by_magic(struct bytes head)
{
    if (starts_with(head, PATTERN("\xff\xfe\0\0")) || starts_with(head, PATTERN("\0\0\xfe\xff")))
        return &utf32;
    if (starts_with(head, PATTERN("\xff\xfe")) || starts_with(head, PATTERN("\xfe\xff")))
        return &utf16;
    if (detect_skippable(head) && !text_follows(head, 4))
        return &zstd;
    for (const struct magic *magic = magics; magic < magics + LENGTH_OF(magics); magic++) {
        if (head.size >= magic->telling_size && agrees(head, magic->pattern, magic->size))
            return text_follows(head, magic->size) ? NULL : magic->format;
    }
    return NULL;
}

const struct format *detect_format(struct bytes head, enum name_hint hint)
{
    head = bytes_first(head, DETECT_HEAD_BYTES);
    /* A tar starts with a member's name, which may be anything. */
    if (is_tar_header(head))
        return &tar;
    const struct format *format = detect_by_magic(head);
    if (format)
        return format;
    if (is_broken_tar_header(head))
        return &tar;
    if (is_padded_zip(head))
        return &zip;
    if (hint != HINT_NONE && has_control_byte(head))
        return hint == HINT_LZMA ? &lzma : &brotli;
    return &plain;
}

const struct codec *detect_next_stream(struct bytes head)
{
    for (const struct magic *magic = magics; magic < magics + LENGTH_OF(magics); magic++) {
        if (magic->format->codec && agrees(head, magic->pattern, magic->size))
            return magic->format->codec;
    }
    return NULL;
}

bool detect_skippable(struct bytes head)
{
    return starts_with(head, PATTERN("?\x2a\x4d\x18")) && (head.data[0] & 0xf0) == 0x50;
}

static bool has_suffix(struct bytes name, const char *suffix)
{
    size_t size = strlen(suffix);
    return name.size >= size && strncasecmp((const char *)name.data + name.size - size, suffix, size) == 0;
}

enum name_hint detect_hint(struct bytes name)
{
    if (has_suffix(name, ".lzma") || has_suffix(name, ".tlz"))
        return HINT_LZMA;
    return has_suffix(name, ".br") ? HINT_BROTLI : HINT_NONE;
}
