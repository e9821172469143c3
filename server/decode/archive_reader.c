/* One tar or zip, read by libarchive. None of its filters is enabled: they skip checksums, and some run other
 * programs. Runs on the worker that decodes the file. */
#include "server/decode/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/decode/detect.h"
#include "server/system/library.h"

#define ARCHIVE_FUNCTIONS(X)                                                                                 \
    X(archive_read_new)                                                                                      \
    X(archive_read_free)                                                                                     \
    X(archive_read_support_format_tar)                                                                       \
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

struct archive_reader {
    enum reader_kind kind;
    struct archive *handle;
    struct lookahead *input; /* keeps what libarchive has been given and has not consumed */
    struct account *account;
    struct stop *stop;
    uint64_t start_offset; /* of the archive in the lookahead */
    uint64_t given_offset; /* the end of what libarchive has been given */
    uint64_t lent_bytes;   /* of a tar's last extent, which libarchive consumes at its next call */
    uint64_t header_limit; /* the offset that a tar's header must not pass, while one is read; else 0 */
    bool is_open, has_starved, is_entry_empty;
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

static const char *name_of(const struct archive_reader *reader)
{
    return reader->kind == READER_TAR ? "tar archive" : "zip archive";
}

/* When a name cannot be converted and errno happens to be ENOMEM, libarchive ends the process. */
static void clear_errno(void)
{
    errno = 0;
}

static void enter(struct archive_reader *reader)
{
    reader->outer_locale = uselocale(reader->kind == READER_TAR ? byte_locale : utf8_locale);
    reader->account->blocking_calls++;
    reader->lent_bytes = 0;
    clear_errno();
}

static void leave(struct archive_reader *reader)
{
    reader->account->blocking_calls--;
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

static la_ssize_t on_read(struct archive *archive, void *context, const void **data)
{
    (void)archive;
    struct archive_reader *reader = context;
    struct lookahead *input = reader->input;
    size_t held = catch_up(reader);
    bool is_tar = reader->kind == READER_TAR;
    do {
        if (stop_check(reader->stop, NULL) || is_header_too_long(reader))
            return ARCHIVE_FATAL;
    } while (fill_is_pending(lookahead_fill(input, held + (is_tar ? TAR_READ_BYTES : ZIP_READ_BYTES))));
    clear_errno();
    if (input->view.size <= held) {
        reader->has_starved = true;
        return 0;
    }
    struct bytes piece = bytes_first(bytes_after(input->view, held), is_tar ? SIZE_MAX : ZIP_READ_BYTES);
    *data = piece.data;
    reader->given_offset += piece.size;
    return (la_ssize_t)piece.size;
}

static la_int64_t on_seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    struct archive_reader *reader = context;
    uint64_t size = reader->input->source->size;
    uint64_t base = whence == SEEK_SET ? 0 : whence == SEEK_END ? size : reader->given_offset;
    uint64_t target = base + (uint64_t)offset;
    if (target > size)
        return ARCHIVE_FATAL;
    lookahead_seek(reader->input, target);
    reader->given_offset = target;
    reader->has_starved = false;
    return (la_int64_t)target;
}

enum fill archive_reader_prepare(struct archive_reader *reader)
{
    /* While libarchive has bytes left to read, they must stay where they are. */
    if (reader->kind != READER_TAR || consumed_offset(reader) < reader->given_offset)
        return FILL_READY;
    return lookahead_fill(reader->input, catch_up(reader) + TAR_READ_BYTES);
}

static bool says(const struct archive_reader *reader, const char *words)
{
    const char *message = libarchive.archive_error_string(reader->handle);
    return message && strcasestr(message, words);
}

/* Only its messages tell libarchive's errors apart. */
static void explain(struct archive_reader *reader, int code, struct outcome *outcome)
{
    if (stop_check(reader->stop, outcome))
        return;
    const char *message = libarchive.archive_error_string(reader->handle);
    struct excerpt cause = excerpt_of(bytes_of(message ? message : "invalid data"));
    if (reader->has_starved && (code == ARCHIVE_FATAL || says(reader, "truncated"))) {
        lookahead_explain_cut(reader->input, name_of(reader), outcome);
    } else if (says(reader, "Unsupported ZIP compression")) {
        outcome_set(outcome, STATUS_UNSUPPORTED, "%s", cause.text);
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
    return reader->kind != READER_TAR && name && strstr(name, method);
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

static void describe(struct archive_reader *reader, struct archive_entry *header, struct member_header *entry)
{
    const char *name = libarchive.archive_entry_pathname(header);
    mode_t type = libarchive.archive_entry_filetype(header);
    la_int64_t stated = libarchive.archive_entry_size(header);
    uint64_t size = stated > 0 ? (uint64_t)stated : 0;
    uint64_t window = largest_window(reader);
    /* No checksum covers a zip entry's type, so one that has content is believed only if it is a link's. */
    bool has_zip_content = reader->kind != READER_TAR && size > 0 && type != AE_IFLNK;
    bool is_hard_link = size == 0 && libarchive.archive_entry_hardlink(header);
    *entry = (struct member_header){
        .name = name ? bytes_of(name) : (struct bytes){0},
        .is_regular = (type == AE_IFREG && !is_hard_link) || has_zip_content || is_continued(reader, header),
        .obstacle = find_obstacle(reader, header),
        .has_size = libarchive.archive_entry_size_is_set(header),
        .size = size,
        .memory_bytes = size < window ? size : window,
    };
    /* libarchive fails on an lzma entry that is empty. */
    reader->is_entry_empty = size == 0 && has_method(reader, "(lzma)");
}

uint64_t archive_reader_marker_bytes(const struct archive_reader *reader)
{
    uint64_t position = (uint64_t)libarchive.archive_read_header_position(reader->handle);
    return reader->input->offset - (reader->start_offset + position);
}

/* libarchive also calls it the end when a tar just stops before a header, as one that was cut there does. */
static enum reader_result end_entries(struct archive_reader *reader, struct outcome *outcome)
{
    (void)catch_up(reader);
    if (reader->kind != READER_TAR || archive_reader_marker_bytes(reader) >= TAR_BLOCK_BYTES)
        return READER_END;
    lookahead_explain_cut(reader->input, name_of(reader), outcome);
    return READER_FAILED;
}

enum reader_result archive_reader_next_entry(struct archive_reader *reader, struct member_header *entry,
                                             struct outcome *outcome)
{
    struct archive_entry *header = NULL;
    if (reader->kind == READER_TAR)
        reader->header_limit = consumed_offset(reader) + TAR_HEADER_BYTES;
    enter(reader);
    int code = reader->is_open ? ARCHIVE_OK : open_archive(reader);
    if (code == ARCHIVE_OK)
        code = libarchive.archive_read_next_header(reader->handle, &header);
    bool has_header = code == ARCHIVE_OK || (code == ARCHIVE_WARN && says(reader, "be converted"));
    if (has_header)
        describe(reader, header, entry);
    leave(reader);
    bool is_too_long = is_header_too_long(reader);
    reader->header_limit = 0;
    if (is_too_long) {
        outcome_set(outcome, STATUS_LIMIT, "tar member has more than %s of headers, a fixed limit",
                    excerpt_of_size(TAR_HEADER_BYTES).text);
        return READER_FAILED;
    }
    if (has_header)
        return READER_FOUND;
    if (code == ARCHIVE_EOF)
        return end_entries(reader, outcome);
    explain(reader, code, outcome);
    return READER_FAILED;
}

enum reader_result archive_reader_read(struct archive_reader *reader, struct member_extent *extent,
                                       struct outcome *outcome)
{
    if (reader->is_entry_empty)
        return READER_END;
    const void *data = NULL;
    size_t size = 0;
    la_int64_t offset = 0;
    enter(reader);
    int code = libarchive.archive_read_data_block(reader->handle, &data, &size, &offset);
    leave(reader);
    *extent = (struct member_extent){{data, data ? size : 0}, (uint64_t)offset};
    if (code == ARCHIVE_OK) {
        reader->lent_bytes = reader->kind == READER_TAR ? size : 0;
        return READER_FOUND;
    }
    if (code == ARCHIVE_EOF)
        return READER_END;
    /* A wrong checksum is a warning, and comes with the last of the data. */
    if (code != ARCHIVE_WARN)
        extent->data = (struct bytes){0};
    explain(reader, code, outcome);
    /* libarchive calls bad data in a zip's entry fatal, yet goes on to the next entry, which stands alone. */
    bool is_confined = outcome->status == STATUS_CORRUPT || outcome->status == STATUS_UNSUPPORTED;
    return reader->kind != READER_TAR && is_confined ? READER_ENTRY_FAILED : READER_FAILED;
}

struct archive_reader *archive_reader_new(enum reader_kind kind, struct lookahead *input,
                                          struct account *account, struct stop *stop, struct outcome *outcome)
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
                                      .account = account,
                                      .stop = stop,
                                      .start_offset = input->offset,
                                      .given_offset = input->offset};
    return reader;
}

void archive_reader_free(struct archive_reader *reader)
{
    if (reader)
        libarchive.archive_read_free(reader->handle);
    free(reader);
}
