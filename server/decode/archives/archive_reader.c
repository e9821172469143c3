/* One tar, cpio or zip archive, read by libarchive. None of its filters is enabled: they skip checksums, and
 * some run other programs. Runs on the worker that decodes the file. */
#include "server/decode/archives/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/decode/detect/signatures.h"
#include "server/system/library.h"

#define ARCHIVE_FUNCTIONS(X)                                                                                 \
    X(archive_read_new)                                                                                      \
    X(archive_read_free)                                                                                     \
    X(archive_read_support_format_tar)                                                                       \
    X(archive_read_support_format_cpio)                                                                      \
    X(archive_format)                                                                                        \
    X(archive_entry_mtime)                                                                                   \
    X(archive_entry_nlink)                                                                                   \
    X(archive_entry_sparse_count)                                                                            \
    X(archive_read_support_format_zip_streamable)                                                            \
    X(archive_read_support_format_zip_seekable)                                                              \
    X(archive_read_set_seek_callback)                                                                        \
    X(archive_read_open)                                                                                     \
    X(archive_read_next_header)                                                                              \
    X(archive_read_header_position)                                                                          \
    X(archive_read_data_block)                                                                               \
    X(archive_filter_bytes)                                                                                  \
    X(archive_format_name)                                                                                   \
    X(archive_errno)                                                                                         \
    X(archive_error_string)                                                                                  \
    X(archive_entry_pathname)                                                                                \
    X(archive_entry_hardlink)                                                                                \
    X(archive_entry_filetype) X(archive_entry_is_encrypted) X(archive_entry_size_is_set) X(archive_entry_size)
LIBRARY_DEFINE(libarchive, "libarchive.so.13", ARCHIVE_FUNCTIONS);

/* A tar's reads give at least this much, so that libarchive seldom has to join two. */
#define TAR_READ_BYTES (4 * KIB)
/* A zip's give exactly this much, so that what is decoded before damage does not depend on the source. */
#define ZIP_READ_BYTES (64 * KIB)

/* libarchive keeps a sparse member's whole map, in up to 16 times the memory of its text. This much text
 * describes some 400,000 holes. */
#define TAR_HEADER_BYTES (8 * MIB)

/* The longest header, and the name "TRAILER!!!" with its padding. */
#define CPIO_TRAILER_BYTES 128

/* Deflate expands at most 1,032 times, so a smaller zip holds no member of 4 GiB. */
#define LEAST_WRAPPING_ZIP_BYTES (4 * GIB / 1032)

struct archive_reader {
    enum reader_kind kind;
    struct archive *handle;
    struct lookahead *input; /* keeps what libarchive has been given and has not consumed */
    struct file_memory *file_memory;
    struct stop *stop;
    uint64_t start_offset; /* of the archive in the lookahead */
    uint64_t given_offset; /* the end of what libarchive has been given */
    uint64_t lent_bytes;   /* of a tar's last extent, which libarchive consumes at its next call */
    uint64_t header_limit; /* the offset that a tar's header must not pass, while one is read; else 0 */
    size_t trailing_zeros; /* at the end of what a tar has been given, up to a block */
    uint64_t data_offset;  /* of the entry's data in the lookahead */
    uint64_t read_bytes;   /* of the entry's content, so far */
    struct bytes prefix;   /* to give before the lookahead's bytes */
    struct archive *replaced_handle; /* which still holds the entry's name, or NULL */
    bool is_open, has_starved, is_entry_empty, is_spent;
    locale_t outer_locale;
};

/* libarchive converts names that are marked as UTF-8 to the thread's locale. If that fails it keeps the bytes
 * of a tar's name, which is what is wanted, but drops a zip's. */
static locale_t byte_locale, utf8_locale;

static void make_locales(void)
{
    byte_locale = newlocale(LC_CTYPE_MASK, "C", NULL);
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

bool archive_reader_load(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_locales);
    return library_load(&libarchive_library, error);
}

const char *archive_reader_format(enum reader_kind kind)
{
    return kind == READER_TAR ? "tar" : kind == READER_CPIO ? "cpio" : "zip";
}

static bool is_zip(const struct archive_reader *reader)
{
    return reader_kind_is_zip(reader->kind);
}

static const char *name_of(const struct archive_reader *reader)
{
    return is_zip(reader) ? "zip archive" : reader->kind == READER_TAR ? "tar archive" : "cpio archive";
}

/* When a name cannot be converted and errno happens to be ENOMEM, libarchive ends the process. */
static void clear_errno(void)
{
    errno = 0;
}

static void enter(struct archive_reader *reader)
{
    reader->outer_locale = uselocale(is_zip(reader) ? utf8_locale : byte_locale);
    reader->file_memory->blocking_calls++;
    reader->lent_bytes = 0;
    clear_errno();
}

static void leave(struct archive_reader *reader)
{
    reader->file_memory->blocking_calls--;
    uselocale(reader->outer_locale);
}

static uint64_t consumed_offset(const struct archive_reader *reader)
{
    if (reader->kind == READER_ZIP_FILE)
        return reader->given_offset;
    la_int64_t size = reader->is_open ? libarchive.archive_filter_bytes(reader->handle, 0) : 0;
    return reader->start_offset + (uint64_t)size + reader->lent_bytes;
}

static bool is_header_too_long(const struct archive_reader *reader)
{
    return reader->header_limit > 0 && consumed_offset(reader) > reader->header_limit;
}

/* Returns how many of the bytes at the start of the view libarchive already has. */
static size_t catch_up(struct archive_reader *reader)
{
    struct lookahead *input = reader->input;
    uint64_t offset = consumed_offset(reader);
    if (offset > input->offset)
        lookahead_consume(input, bytes_first(input->view, offset - input->offset).size);
    return (size_t)(reader->given_offset - input->offset);
}

static void count_trailing_zeros(struct archive_reader *reader, struct bytes piece)
{
    size_t zeros = 0;
    while (zeros < piece.size && zeros < TAR_BLOCK_BYTES && piece.data[piece.size - 1 - zeros] == 0)
        zeros++;
    reader->trailing_zeros = zeros == piece.size ? reader->trailing_zeros + zeros : zeros;
}

static la_ssize_t on_read(struct archive *archive, void *context, const void **data)
{
    (void)archive;
    struct archive_reader *reader = context;
    struct lookahead *input = reader->input;
    if (reader->prefix.size > 0) {
        struct bytes prefix = reader->prefix;
        reader->prefix = (struct bytes){0};
        *data = prefix.data;
        return (la_ssize_t)prefix.size;
    }
    size_t held = catch_up(reader);
    size_t wanted = is_zip(reader) ? ZIP_READ_BYTES : TAR_READ_BYTES;
    do {
        if (stop_check(reader->stop, NULL) || is_header_too_long(reader))
            return ARCHIVE_FATAL;
    } while (fill_is_pending(lookahead_fill(input, held + wanted)));
    clear_errno();
    if (input->view.size <= held) {
        reader->has_starved = true;
        return 0;
    }
    struct bytes piece = bytes_first(bytes_after(input->view, held), is_zip(reader) ? wanted : SIZE_MAX);
    count_trailing_zeros(reader, piece);
    *data = piece.data;
    reader->given_offset += piece.size;
    return (la_ssize_t)piece.size;
}

static la_int64_t on_seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    struct archive_reader *reader = context;
    uint64_t size = reader->input->source->size;
    uint64_t base = whence == SEEK_SET   ? reader->start_offset
                    : whence == SEEK_END ? size
                                         : reader->given_offset;
    uint64_t target = base + (uint64_t)offset;
    if (target > size || target < reader->start_offset)
        return ARCHIVE_FATAL;
    lookahead_seek(reader->input, target);
    reader->given_offset = target;
    reader->has_starved = false;
    return (la_int64_t)(target - reader->start_offset);
}

enum fill archive_reader_prepare(struct archive_reader *reader)
{
    /* While libarchive has bytes left to read, they must stay where they are. */
    if (is_zip(reader) || consumed_offset(reader) < reader->given_offset)
        return FILL_READY;
    return lookahead_fill(reader->input, catch_up(reader) + TAR_READ_BYTES);
}

static bool says(const struct archive_reader *reader, const char *words)
{
    const char *message = libarchive.archive_error_string(reader->handle);
    return message && strcasestr(message, words);
}

/* Whether a warning about a header leaves the member's type, size and content in no doubt. */
static bool is_harmless_warning(const struct archive_reader *reader, struct archive_entry *header)
{
    static const char *const subjects[] = {
        "be converted", "Can't translate", "charset",    "Character-set", "acl",     "xattr", "fflags",
        "LIBARCHIVE.",  "SCHILY.dev",      "SCHILY.ino", "nlink",         "selinux", "time",  "uid",
        "gid",          "uname",           "gname",      "symlink type",
    };
    for (size_t i = 0; i < LENGTH_OF(subjects); i++) {
        if (says(reader, subjects[i]))
            return true;
    }
    /* zip writes a time in place of the checksum of an encrypted member, which is not read anyway. */
    return header && libarchive.archive_entry_is_encrypted(header);
}

/* A pax attribute whose value libarchive does not take, such as a negative group, gets a warning without
 * words. */
static bool has_ignored_attribute(const struct archive_reader *reader, int code)
{
    return reader->kind == READER_TAR && code == ARCHIVE_WARN &&
           !libarchive.archive_error_string(reader->handle);
}

/* Only its messages tell libarchive's errors apart. */
static void explain(struct archive_reader *reader, int code, struct outcome *outcome)
{
    if (stop_check(reader->stop, outcome))
        return;
    const char *message = libarchive.archive_error_string(reader->handle);
    struct excerpt cause = excerpt_of(bytes_of(message ? message : "invalid data"));
    /* A zip's directory follows its members, so a stream that runs out before it is cut, whatever is said. */
    bool is_cut = code == ARCHIVE_FATAL || says(reader, "truncated") || reader->kind == READER_ZIP_STREAM;
    if (reader->has_starved && is_cut) {
        lookahead_explain_cut(reader->input, name_of(reader), outcome);
    } else if (says(reader, "Unsupported ZIP compression")) {
        outcome_set(outcome, STATUS_UNSUPPORTED, "%s", cause.text);
    } else if (says(reader, "Special header too large")) {
        outcome_set(outcome, STATUS_LIMIT, "tar member has a header that is longer than libarchive reads");
    } else if (libarchive.archive_errno(reader->handle) == ENOMEM) {
        outcome_set_errno(outcome, ENOMEM);
    } else {
        outcome_set(outcome, STATUS_CORRUPT, "%s is damaged: %s", name_of(reader), cause.text);
    }
}

static int open_archive(struct archive_reader *reader)
{
    struct archive *archive = reader->handle;
    int code;
    if (reader->kind == READER_TAR) {
        code = libarchive.archive_read_support_format_tar(archive);
    } else if (reader->kind == READER_CPIO) {
        code = libarchive.archive_read_support_format_cpio(archive);
    } else if (reader->kind == READER_ZIP_STREAM) {
        code = libarchive.archive_read_support_format_zip_streamable(archive);
    } else {
        libarchive.archive_read_set_seek_callback(archive, on_seek);
        code = libarchive.archive_read_support_format_zip_seekable(archive);
    }
    if (code == ARCHIVE_OK)
        code = libarchive.archive_read_open(archive, reader, NULL, on_read, NULL);
    reader->is_open = code == ARCHIVE_OK;
    return reader->is_open ? ARCHIVE_OK : ARCHIVE_FATAL;
}

/* Whether the zip entry's method is the one that libarchive calls `method`. */
static bool has_method(const struct archive_reader *reader, const char *method)
{
    const char *name = libarchive.archive_format_name(reader->handle);
    return is_zip(reader) && name && strstr(name, method);
}

/* The zip methods whose memory the data chooses, with the most that libarchive lets each have. */
static uint64_t largest_window(const struct archive_reader *reader)
{
    if (has_method(reader, "(lzma)") || has_method(reader, "(xz)"))
        return 4 * GIB;
    if (has_method(reader, "(ppmd"))
        return 256 * MIB;
    return has_method(reader, "(zstd)") ? 128 * MIB : 0;
}

/* Of all that a tar holds, only what `tar -M` carries over from the volume before is left without a type. */
static bool is_continued(const struct archive_reader *reader, struct archive_entry *header)
{
    return reader->kind == READER_TAR && libarchive.archive_entry_filetype(header) == 0 &&
           libarchive.archive_entry_size(header) > 0 && !libarchive.archive_entry_hardlink(header);
}

static const char *find_obstacle(const struct archive_reader *reader, struct archive_entry *header)
{
    if (libarchive.archive_entry_is_encrypted(header))
        return "zip member is encrypted";
    if (is_continued(reader, header))
        return "tar member is continued from another volume";
    if (reader->kind == READER_ZIP_STREAM && !libarchive.archive_entry_size_is_set(header) &&
        !has_method(reader, "(deflation)") && !has_method(reader, "(uncompressed)"))
        return "zip member states no length, so its method is not decoded in a zip that is read as a stream";
    return NULL;
}

/* One name of a file counts: the one that comes with its content. The newer cpio formats give that with the
 * last name, and the older ones with each. */
static bool is_extra_name(const struct archive_reader *reader, struct archive_entry *header, uint64_t size)
{
    bool is_later_name = libarchive.archive_entry_hardlink(header) != NULL;
    if (reader->kind != READER_CPIO)
        return is_later_name && size == 0;
    int format = libarchive.archive_format(reader->handle);
    if (format != ARCHIVE_FORMAT_CPIO_SVR4_NOCRC && format != ARCHIVE_FORMAT_CPIO_SVR4_CRC)
        return is_later_name;
    return size == 0 && libarchive.archive_entry_nlink(header) > 1;
}

/* libarchive takes the size of any GNU member from the field `realsize`, which only a sparse one sets. */
static bool has_doubtful_size(const struct archive_reader *reader, struct archive_entry *header)
{
    return libarchive.archive_format(reader->handle) == ARCHIVE_FORMAT_TAR_GNUTAR &&
           libarchive.archive_entry_sparse_count(header) == 0;
}

/* Finder writes a member of 4 GiB or more without zip64. */
static bool size_may_wrap(const struct archive_reader *reader)
{
    return has_method(reader, "(deflation)") &&
           (reader->kind == READER_ZIP_STREAM || reader->input->source->size >= LEAST_WRAPPING_ZIP_BYTES);
}

static void describe(struct archive_reader *reader, struct archive_entry *header, struct member_header *entry)
{
    const char *name = libarchive.archive_entry_pathname(header);
    mode_t type = libarchive.archive_entry_filetype(header);
    la_int64_t stated = libarchive.archive_entry_size(header);
    uint64_t size = stated > 0 ? (uint64_t)stated : 0;
    uint64_t window = largest_window(reader);
    /* No checksum covers a zip entry's type, so one that has content is believed only if it is a link's. */
    bool has_zip_content = is_zip(reader) && size > 0 && type != AE_IFLNK;
    bool has_size = libarchive.archive_entry_size_is_set(header) && !has_doubtful_size(reader, header);
    *entry = (struct member_header){
        .name = name ? bytes_of(name) : (struct bytes){0},
        .is_regular = (type == AE_IFREG && !is_extra_name(reader, header, size)) || has_zip_content ||
                      is_continued(reader, header),
        .obstacle = find_obstacle(reader, header),
        .has_size = has_size,
        .is_sparse = has_size && reader->kind == READER_TAR,
        .size_may_wrap = size_may_wrap(reader),
        .size = size,
        .mtime = libarchive.archive_entry_mtime(header),
        .memory_bytes = size < window ? size : window,
    };
    /* libarchive fails on an lzma entry that is empty. */
    reader->is_entry_empty = size == 0 && has_method(reader, "(lzma)");
    reader->data_offset = reader->start_offset + (uint64_t)libarchive.archive_filter_bytes(reader->handle, 0);
    reader->read_bytes = 0;
}

uint64_t archive_reader_marker_bytes(const struct archive_reader *reader)
{
    uint64_t position = (uint64_t)libarchive.archive_read_header_position(reader->handle);
    return reader->input->offset - (reader->start_offset + position);
}

/* libarchive also calls it the end when a tar just stops before a header, as one that was cut there does,
 * even if it has read a label or a global header on the way. */
static bool has_end_marker(const struct archive_reader *reader)
{
    bool is_all_read = reader->has_starved && reader->input->offset == reader->given_offset;
    return archive_reader_marker_bytes(reader) >= TAR_BLOCK_BYTES &&
           (!is_all_read || reader->trailing_zeros >= TAR_BLOCK_BYTES);
}

static enum reader_result end_entries(struct archive_reader *reader, struct outcome *outcome)
{
    (void)catch_up(reader);
    /* libarchive searches past a damaged cpio header, and says nothing if the next one is the trailer. */
    if (reader->kind == READER_CPIO && archive_reader_marker_bytes(reader) > CPIO_TRAILER_BYTES) {
        outcome_set(outcome, STATUS_CORRUPT, "cpio archive is damaged: its last member has no sound header");
        return READER_FAILED;
    }
    if (reader->kind != READER_TAR || has_end_marker(reader))
        return READER_END;
    lookahead_explain_cut(reader->input, name_of(reader), outcome);
    return READER_FAILED;
}

enum reader_result archive_reader_next_entry(struct archive_reader *reader, struct member_header *entry,
                                             struct outcome *outcome)
{
    struct archive_entry *header = NULL;
    if (!is_zip(reader))
        reader->header_limit = consumed_offset(reader) + TAR_HEADER_BYTES;
    enter(reader);
    int code = reader->is_open ? ARCHIVE_OK : open_archive(reader);
    if (code == ARCHIVE_OK)
        code = libarchive.archive_read_next_header(reader->handle, &header);
    bool is_in_doubt = has_ignored_attribute(reader, code);
    bool has_header =
        code == ARCHIVE_OK || is_in_doubt || (code == ARCHIVE_WARN && is_harmless_warning(reader, header));
    if (has_header)
        describe(reader, header, entry);
    /* If it was the map of holes, the member now falls short. If it was the size, the next header is bad. */
    if (is_in_doubt)
        entry->is_sparse = false;
    leave(reader);
    bool is_too_long = is_header_too_long(reader);
    reader->header_limit = 0;
    if (is_too_long) {
        outcome_set(outcome, STATUS_LIMIT, "%s member has more than %s of headers, a fixed limit",
                    archive_reader_format(reader->kind), excerpt_of_size(TAR_HEADER_BYTES).text);
        return READER_FAILED;
    }
    if (has_header)
        return READER_FOUND;
    if (code == ARCHIVE_EOF)
        return end_entries(reader, outcome);
    explain(reader, code, outcome);
    return READER_FAILED;
}

/* From 3.8.9 libarchive stops a member at its stated size, even if that has wrapped. So the member's data is
 * read anew, under a header that leaves the size and the checksum to the descriptor that Finder puts after
 * it. */
static enum reader_result reread_without_size(struct archive_reader *reader, struct outcome *outcome)
{
    static const uint8_t deflated_header[30] = {'P', 'K', 3, 4, 20, 0, 8, 0, 8, 0};
    struct archive *handle = libarchive.archive_read_new();
    if (!handle) {
        outcome_set_errno(outcome, ENOMEM);
        return READER_FAILED;
    }
    uint64_t read_bytes = reader->read_bytes;
    lookahead_seek(reader->input, reader->data_offset);
    *reader = (struct archive_reader){.kind = READER_ZIP_STREAM,
                                      .handle = handle,
                                      .replaced_handle = reader->handle,
                                      .input = reader->input,
                                      .file_memory = reader->file_memory,
                                      .stop = reader->stop,
                                      .prefix = {deflated_header, sizeof deflated_header},
                                      .start_offset = reader->data_offset - sizeof deflated_header,
                                      .given_offset = reader->data_offset,
                                      .is_spent = true};
    enum reader_result result = archive_reader_next_entry(reader, &(struct member_header){0}, outcome);
    reader->read_bytes = read_bytes;
    return result;
}

/* libarchive compares the size last, so the checksum was right. */
static bool has_only_wrapped(const struct archive_reader *reader)
{
    char expected[32];
    (void)snprintf(expected, sizeof expected, "expected %" PRIu32 ")", (uint32_t)reader->read_bytes);
    return size_may_wrap(reader) && says(reader, "uncompressed data is wrong size") && says(reader, expected);
}

/* A wrong checksum comes with the last of the data. */
static int read_block(struct archive_reader *reader, struct member_extent *extent)
{
    const void *data = NULL;
    size_t size = 0;
    la_int64_t offset = 0;
    enter(reader);
    int code = libarchive.archive_read_data_block(reader->handle, &data, &size, &offset);
    leave(reader);
    *extent = (struct member_extent){{data, data && code != ARCHIVE_FATAL ? size : 0}, (uint64_t)offset};
    reader->lent_bytes = is_zip(reader) ? 0 : extent->data.size;
    return code;
}

/* A member that is read anew starts with what has been given before. */
static void keep_new_content(struct archive_reader *reader, struct member_extent *extent)
{
    if (reader->replaced_handle && extent->offset < reader->read_bytes)
        extent->data =
            bytes_after(extent->data, bytes_first(extent->data, reader->read_bytes - extent->offset).size);
    reader->read_bytes += extent->data.size;
}

static enum reader_result fail_entry(struct archive_reader *reader, int code, struct outcome *outcome)
{
    explain(reader, code, outcome);
    bool is_confined = outcome->status == STATUS_CORRUPT || outcome->status == STATUS_UNSUPPORTED;
    if (!is_zip(reader) || !is_confined)
        return READER_FAILED;
    /* libarchive calls bad data in a zip's entry fatal, though the next entry stands alone. */
    if (code == ARCHIVE_FATAL) {
        reader->is_spent = true;
        (void)catch_up(reader);
    }
    return READER_ENTRY_FAILED;
}

enum reader_result archive_reader_read(struct archive_reader *reader, struct member_extent *extent,
                                       struct outcome *outcome)
{
    if (reader->is_entry_empty)
        return READER_END;
    int code = read_block(reader, extent);
    if (code == ARCHIVE_EOF)
        return READER_END;
    if (code == ARCHIVE_FAILED && reader->kind == READER_ZIP_FILE && size_may_wrap(reader) &&
        says(reader, "larger than the declared")) {
        *extent = (struct member_extent){0};
        return reread_without_size(reader, outcome);
    }
    keep_new_content(reader, extent);
    return code == ARCHIVE_OK || has_only_wrapped(reader) ? READER_FOUND : fail_entry(reader, code, outcome);
}

bool archive_reader_is_spent(const struct archive_reader *reader)
{
    return reader->is_spent;
}

struct archive_reader *archive_reader_new(enum reader_kind kind, struct lookahead *input,
                                          struct file_memory *file_memory, struct stop *stop,
                                          struct outcome *outcome)
{
    struct error error;
    if (!archive_reader_load(&error)) {
        outcome_set(outcome, STATUS_UNSUPPORTED, "%s", error.text);
        return NULL;
    }
    struct archive_reader *reader = malloc(sizeof *reader);
    struct archive *archive = reader ? libarchive.archive_read_new() : NULL;
    if (!archive) {
        free(reader);
        outcome_set_errno(outcome, ENOMEM);
        return NULL;
    }
    *reader = (struct archive_reader){.kind = kind,
                                      .handle = archive,
                                      .input = input,
                                      .file_memory = file_memory,
                                      .stop = stop,
                                      .start_offset = input->offset,
                                      .given_offset = input->offset};
    return reader;
}

void archive_reader_free(struct archive_reader *reader)
{
    if (!reader)
        return;
    libarchive.archive_read_free(reader->handle);
    libarchive.archive_read_free(reader->replaced_handle);
    free(reader);
}
