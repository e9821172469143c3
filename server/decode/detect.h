/* Tells a format from its first bytes. Safe on any thread. */
#ifndef HAYRAKE_DECODE_DETECT_H
#define HAYRAKE_DECODE_DETECT_H

#include "server/decode/codec.h"
#include "server/decode/unpack.h"

/* Detection looks at no more than this. */
#define DETECT_HEAD_BYTES UNPACK_HEAD_BYTES
#define TAR_BLOCK_BYTES 512

/* zstd and lz4 share a frame that holds no content: a magic number, and the length of what follows. */
#define SKIPPABLE_HEADER_BYTES 8

enum format_kind {
    KIND_PLAIN,
    KIND_COMPRESSED,
    KIND_ENCODED_TEXT, /* has a codec, and nothing further inside */
    KIND_TAR,
    KIND_ZIP,
    KIND_UNSUPPORTED
};

struct format {
    const char *name;
    enum format_kind kind;
    const struct codec *codec;
};

/* What a name says about the formats that have no magic number. */
enum name_hint {
    HINT_NONE,
    HINT_LZMA,
    HINT_BROTLI
};

enum name_hint detect_hint(struct bytes name);

/* `head` is DETECT_HEAD_BYTES or more, or all that there is. */
const struct format *detect_format(struct bytes head, enum name_hint hint);

/* The codec of a stream that follows another, even one that ends inside its magic number; else NULL. */
const struct codec *detect_next_stream(struct bytes head);

/* Whether `head` starts with the magic number of a skippable frame. */
bool detect_skippable(struct bytes head);

#endif
