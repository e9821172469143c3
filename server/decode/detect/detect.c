/* Tells a format from its first bytes and its name. Runs on any thread. */
#include "server/decode/detect/detect.h"

#include <pthread.h>

#include "proto/base/ascii.h"
#include "proto/base/invariant.h"
#include "server/decode/detect/signatures.h"
#include "server/decode/detect/text_check.h"

#define BYTE_CLASSES 64

/* Nearly every file is plain, and to try each format on it would cost a tenth of a small file's count. These
 * rule most out. */
static struct {
    uint64_t formats_by_first_byte[256];   /* a bit for each format with a magic number that can start so */
    uint64_t formats_by_signature;         /* a bit for each format that is told in another way */
    uint64_t suffix_endings[BYTE_CLASSES]; /* a bit for the classes of each suffix's last two bytes */
} shortcuts;

/* Equal for any two bytes that a byte of a suffix matches alike. */
static unsigned class_of(uint8_t byte)
{
    return (ascii_is_digit(byte) ? '#' : ascii_is_letter(byte) ? byte & ~0x20U : byte) % BYTE_CLASSES;
}

static void add_shortcuts(const struct format *format)
{
    uint64_t bit = UINT64_C(1) << (format - formats);
    for (size_t i = 0; i < FORMAT_MAX_MAGICS && format->magics[i].pattern; i++) {
        uint8_t first = (uint8_t)format->magics[i].pattern[0];
        for (unsigned byte = first == '?' ? 0 : first; byte <= (first == '?' ? UINT8_MAX : first); byte++)
            shortcuts.formats_by_first_byte[byte] |= bit;
    }
    if (format->recognises)
        shortcuts.formats_by_signature |= bit;
    for (const char *end = format->suffixes; end && (end = strchr(end, ' ')); end++)
        shortcuts.suffix_endings[class_of((uint8_t)end[-2])] |= UINT64_C(1) << class_of((uint8_t)end[-1]);
}

static void make_shortcuts(void)
{
    INVARIANT(format_count <= 64);
    for (size_t i = 0; i < format_count; i++)
        add_shortcuts(&formats[i]);
}

static void need_shortcuts(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_shortcuts);
}

/* Whether `head` and the pattern agree for as long as both last. */
static bool agrees(struct bytes head, const struct magic *magic)
{
    for (size_t i = 0; i < magic->size && i < head.size; i++) {
        if (magic->pattern[i] != '?' && (uint8_t)magic->pattern[i] != head.data[i])
            return false;
    }
    return true;
}

/* `may_be_cut` accepts any start of a magic number. */
static const struct magic *find_magic(const struct format *format, struct bytes head, bool may_be_cut)
{
    for (size_t i = 0; i < FORMAT_MAX_MAGICS && format->magics[i].pattern; i++) {
        const struct magic *magic = &format->magics[i];
        if ((may_be_cut || head.size >= magic->least_size) && agrees(head, magic))
            return magic;
    }
    return NULL;
}

/* Most formats have control bytes soon after their magic number. A few bytes without one may still be a cut
 * header, unless they end a line. */
static bool text_follows(struct bytes head, size_t magic_size)
{
    if (head.size <= magic_size)
        return false;
    struct bytes rest = bytes_after(head, magic_size);
    bool ends_line = rest.data[rest.size - 1] == '\n';
    return !text_starts_binary(rest) && (rest.size >= 12 || (ends_line && head.size >= 8));
}

/* A magic number of letters can start a line, and control bytes can part its columns, so there only a NUL is
 * proof. */
static bool is_believed(const struct format *format, const struct magic *magic, struct bytes head)
{
    if (format->traits & TRAIT_TEXT_FOLLOWS)
        return true;
    return format->traits & TRAIT_COUNTS_AS_BYTES
               ? text_starts_binary(head) && memchr(head.data, 0, head.size)
               : !text_follows(head, magic->size);
}

static const struct format *detect_by_magic(struct bytes head)
{
    if (frame_is_skippable(head) && !text_follows(head, 4))
        return &formats[FORMAT_ID_ZSTD];
    need_shortcuts();
    for (uint64_t left = head.size ? shortcuts.formats_by_first_byte[head.data[0]] : 0; left;
         left &= left - 1) {
        const struct format *format = &formats[__builtin_ctzll(left)];
        const struct magic *magic = find_magic(format, head, false);
        if (magic)
            return is_believed(format, magic, head) ? format : NULL;
    }
    return NULL;
}

static const struct format *detect_by_signature(struct bytes head, const struct format *claim)
{
    need_shortcuts();
    for (uint64_t left = shortcuts.formats_by_signature; left; left &= left - 1) {
        const struct format *format = &formats[__builtin_ctzll(left)];
        if (format->traits & TRAIT_NEEDS_SUFFIX && !(claim && strstr(claim->suffixes, format->suffixes)))
            continue;
        if (format->recognises(head))
            return format;
    }
    return NULL;
}

const struct format *detect_format(struct bytes head, const struct format *claim)
{
    head = bytes_first(head, DETECT_HEAD_BYTES);
    /* A tar starts with a member's name, which may be anything. */
    if (signature_is_tar(head))
        return &formats[FORMAT_ID_TAR];
    /* The first part of a split zip starts as a whole one can. */
    if (claim == &formats[FORMAT_ID_SPLIT_ZIP] && bytes_start_with(head, bytes_of("PK\7\10")))
        return claim;
    const struct format *format = detect_by_magic(head);
    if (format || (format = detect_by_signature(head, claim)))
        return format;
    bool is_known = claim && claim->traits & TRAIT_KNOWN_BY_SUFFIX && text_is_binary(head);
    return is_known ? claim : &formats[FORMAT_ID_PLAIN];
}

const struct codec *detect_next_stream(struct bytes head)
{
    for (const struct format *format = formats; format < formats + format_count; format++) {
        if (format->codec &&
            (find_magic(format, head, true) ||
             (format->recognises && format->recognises(bytes_first(head, DETECT_HEAD_BYTES)))))
            return format->codec;
    }
    return NULL;
}

/* Letters match in either case, but for the capital by which `.Z` differs from other formats' `.z`. */
static bool ends_with(struct bytes name, const char *suffix, size_t size)
{
    for (size_t i = 1; i <= size; i++) {
        if (i > name.size)
            return false;
        uint8_t wanted = (uint8_t)suffix[size - i], byte = name.data[name.size - i];
        if (wanted == '#' ? !ascii_is_digit(byte) : wanted != byte && wanted != ascii_lower(byte))
            return false;
    }
    return true;
}

static bool has_suffix(struct bytes name, const char *suffixes)
{
    for (const char *end; (end = strchr(suffixes, ' ')); suffixes = end + 1) {
        if (ends_with(name, suffixes, (size_t)(end - suffixes)))
            return true;
    }
    return false;
}

const struct format *detect_claim(struct bytes name)
{
    need_shortcuts();
    if (name.size < 2 ||
        !(shortcuts.suffix_endings[class_of(name.data[name.size - 2])] >> class_of(name.data[name.size - 1]) &
          1))
        return NULL;
    for (const struct format *format = formats; format < formats + format_count; format++) {
        if (format->suffixes && has_suffix(name, format->suffixes))
            return format;
    }
    return NULL;
}

bool detect_is_archive_name(struct bytes name)
{
    static const char suffixes[] = ".tar .tgz .tzst .txz .tlz .tbz .tbz2 .cpio .zip .jar .7z .rar ";
    const uint8_t *dot = detect_claim(name) ? memrchr(name.data, '.', name.size) : NULL;
    return has_suffix(name, suffixes) ||
           (dot && has_suffix(bytes_first(name, (size_t)(dot - name.data)), suffixes));
}
