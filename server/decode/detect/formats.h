/* The table of formats. To add a codec, write its file, and give it a row in formats.c. */
#ifndef HAYRAKE_DECODE_DETECT_FORMATS_H
#define HAYRAKE_DECODE_DETECT_FORMATS_H

#include "server/decode/codecs/codec.h"

#define FORMAT_MAX_MAGICS 4

enum format_kind {
    KIND_PLAIN,
    KIND_COMPRESSED,
    KIND_ENCODED_TEXT, /* its name is an encoding that iconv knows */
    KIND_TAR,
    KIND_CPIO,
    KIND_ZIP,
    KIND_JOURNAL,
    KIND_UNSUPPORTED
};

enum format_trait {
    /* It need not have a magic number, so its suffix on content that is not text is believed. */
    TRAIT_KNOWN_BY_SUFFIX = 1,
    /* It is not decoded, but its stored bytes are worth counting: a query of byte measures takes it as plain.
     */
    TRAIT_COUNTS_AS_BYTES = 2,
    /* It is an archive that is not decoded, so it may hold members that were asked for. */
    TRAIT_HIDES_MEMBERS = 4,
    /* It is not decoded, unless the query names an encoding. */
    TRAIT_NEEDS_ENCODING = 8,
    /* Text may follow its magic number at once. */
    TRAIT_TEXT_FOLLOWS = 16,
    /* Its test is weak, so the name must have its suffix too. */
    TRAIT_NEEDS_SUFFIX = 32
};

struct magic {
    const char *pattern; /* '?' stands for any byte */
    size_t size;
    size_t least_size; /* a file that ends inside the pattern, but no sooner than this, is a cut one */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of the table's columns */
struct format {
    const char *name;
    enum format_kind kind;
    const struct codec *codec; /* for KIND_COMPRESSED */
    struct magic magics[FORMAT_MAX_MAGICS];
    const char *suffixes; /* that claim it, each followed by a space; '#' stands for a digit */
    unsigned traits;
    bool (*recognises)(struct bytes head); /* or NULL; for what a magic number cannot tell */
};

/* The rows that the code names. They come first. */
enum format_id {
    FORMAT_ID_PLAIN,
    FORMAT_ID_TAR,
    FORMAT_ID_ZIP,
    FORMAT_ID_SPLIT_ZIP,
    FORMAT_ID_ZSTD,
    FORMAT_ID_GZIP
};

/* The first row that fits wins. */
extern const struct format formats[];
extern const size_t format_count;

static inline bool format_is_archive(const struct format *format)
{
    return format->kind == KIND_TAR || format->kind == KIND_CPIO || format->kind == KIND_ZIP;
}

#endif
