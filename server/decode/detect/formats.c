/* The table of formats. */
#include "server/decode/detect/formats.h"

#include "server/decode/detect/signatures.h"

extern const struct codec codec_gzip, codec_zlib, codec_zstd, codec_xz, codec_lzma, codec_lzip, codec_bzip2,
    codec_lz4, codec_lz4_legacy;

// clang-format off
#define MAGIC(text) {(text), sizeof(text) - 1, sizeof(text) - 1}
#define CUT_MAGIC(text, least_size) {(text), sizeof(text) - 1, (least_size)}
#define COMPRESSED(codec_name) .kind = KIND_COMPRESSED, .codec = &codec_##codec_name
#define UNSUPPORTED(more) .kind = KIND_UNSUPPORTED, .traits = (more)
#define DATA_FILE UNSUPPORTED(TRAIT_KNOWN_BY_SUFFIX | TRAIT_COUNTS_AS_BYTES)

const struct format formats[] = {
    [FORMAT_ID_PLAIN] = {"plain", .kind = KIND_PLAIN},
    [FORMAT_ID_TAR] = {"tar", .kind = KIND_TAR, .recognises = signature_is_broken_tar},
    [FORMAT_ID_ZIP] = {"zip", .kind = KIND_ZIP, .suffixes = ".zip ", .recognises = signature_is_padded_zip,
        .magics = {CUT_MAGIC("PK\3\4", 3), CUT_MAGIC("PK\5\6", 3), MAGIC("PK\7\10PK\3\4"), MAGIC("PK00PK\3\4")}},
    [FORMAT_ID_SPLIT_ZIP] = {"split-zip", .suffixes = ".z## .z### .zip.### ",
        UNSUPPORTED(TRAIT_KNOWN_BY_SUFFIX | TRAIT_COUNTS_AS_BYTES | TRAIT_HIDES_MEMBERS)},
    [FORMAT_ID_ZSTD] = {"zstd", COMPRESSED(zstd), .suffixes = ".zst .zstd .tzst ",
        .magics = {CUT_MAGIC("\x28\xb5\x2f\xfd", 3)}},
    [FORMAT_ID_GZIP] = {"gzip", COMPRESSED(gzip), .suffixes = ".gz .gzip .tgz .bgz ",
        .magics = {CUT_MAGIC("\x1f\x8b\x08", 2)}},

    {"zlib", COMPRESSED(zlib), .suffixes = ".zz .zlib ", .recognises = signature_is_zlib},
    {"xz", COMPRESSED(xz), .suffixes = ".xz .txz ", .magics = {CUT_MAGIC("\xfd\x37zXZ\0", 3)}},
    /* No magic number, but what every streaming encoder writes: the usual properties, and an unknown size. */
    {"lzma", COMPRESSED(lzma), .suffixes = ".lzma .tlz ", .traits = TRAIT_KNOWN_BY_SUFFIX,
        .magics = {CUT_MAGIC("\x5d\0\0??\xff\xff\xff\xff\xff\xff\xff\xff\0", 13)}},
    {"lzip", COMPRESSED(lzip), .suffixes = ".lz ", .magics = {MAGIC("LZIP\1"), MAGIC("LZIP\0")}},
    {"bzip2", COMPRESSED(bzip2), .suffixes = ".bz2 .tbz .tbz2 ",
        .magics = {CUT_MAGIC("BZh?1AY&SY", 6), CUT_MAGIC("BZh?\x17\x72\x45\x38\x50\x90", 5)}},
    {"lz4", COMPRESSED(lz4), .suffixes = ".lz4 ", .magics = {CUT_MAGIC("\x04\x22\x4d\x18", 3)}},
    {"lz4", COMPRESSED(lz4_legacy), .magics = {CUT_MAGIC("\x02\x21\x4c\x18", 3)}},

    {"cpio", .kind = KIND_CPIO, .recognises = signature_is_cpio},
    {"journal", .kind = KIND_JOURNAL, .magics = {MAGIC("LPKSHHRH")}},
    {"utf-32", .kind = KIND_ENCODED_TEXT, .traits = TRAIT_TEXT_FOLLOWS | TRAIT_NEEDS_ENCODING,
        .magics = {MAGIC("\xff\xfe\0\0"), MAGIC("\0\0\xfe\xff")}},
    {"utf-16", .kind = KIND_ENCODED_TEXT, .traits = TRAIT_TEXT_FOLLOWS,
        .magics = {MAGIC("\xff\xfe"), MAGIC("\xfe\xff")}},

    {"compress", UNSUPPORTED(0), .suffixes = ".Z ", .magics = {MAGIC("\x1f\x9d")}},
    {"7z", UNSUPPORTED(TRAIT_HIDES_MEMBERS), .suffixes = ".7z ", .magics = {MAGIC("7z\xbc\xaf\x27\x1c")}},
    {"rar", UNSUPPORTED(TRAIT_HIDES_MEMBERS), .suffixes = ".rar ", .magics = {MAGIC("Rar!\x1a\x07")}},
    {"lzop", UNSUPPORTED(0), .suffixes = ".lzo ", .magics = {MAGIC("\x89LZO\0\r\n\x1a\n")}},
    {"snappy", UNSUPPORTED(0), .magics = {MAGIC("\xff\6\0\0sNaPpY"), MAGIC("\x82SNAPPY\0")}},
    {"brotli", UNSUPPORTED(TRAIT_KNOWN_BY_SUFFIX), .suffixes = ".br "},
    {"deflate", DATA_FILE, .suffixes = ".deflate "},
    {"hadoop-snappy", DATA_FILE, .suffixes = ".snappy "},
    {"spark-lz4", DATA_FILE, .magics = {MAGIC("LZ4Block")}},
    {"parquet", DATA_FILE, .suffixes = ".parquet ", .magics = {MAGIC("PAR1"), MAGIC("PARE")}},
    {"orc", DATA_FILE, .suffixes = ".orc ", .recognises = signature_is_orc},
    {"avro", UNSUPPORTED(TRAIT_KNOWN_BY_SUFFIX | TRAIT_COUNTS_AS_BYTES | TRAIT_TEXT_FOLLOWS),
        .suffixes = ".avro ", .magics = {MAGIC("Obj\1")}},
    {"evtx", DATA_FILE, .suffixes = ".evtx ", .magics = {MAGIC("ElfFile\0")}},
    /* It shares its suffix with an earlier row, which has the content that this one does not recognise. */
    {"hadoop-lz4", UNSUPPORTED(TRAIT_NEEDS_SUFFIX | TRAIT_COUNTS_AS_BYTES), .suffixes = ".lz4 ",
        .recognises = signature_is_hadoop_block},
};
// clang-format on

const size_t format_count = LENGTH_OF(formats);
