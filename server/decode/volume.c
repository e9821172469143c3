/* One tar or zip, read by libarchive. None of its filters is enabled: they skip checksums, and some run other
 * programs. Runs on the worker that decodes the file. */
#include "server/decode/volume.h"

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

struct volume {
    enum volume_kind kind;
    struct archive *archive;
    struct feed *feed; /* keeps what libarchive has been given and has not consumed */
    struct account *account;
    struct stop *stop;
    uint64_t start_offset; /* of the volume in the feed */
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

bool volume_load(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_locales);
    return library_load(&libarchive_library, error);
}

static const char *name_of(const struct volume *volume)
{
    return volume->kind == VOLUME_TAR ? "tar archive" : "zip archive";
}

/* When a name cannot be converted and errno happens to be ENOMEM, libarchive ends the process. */
static void clear_errno(void)
{
    errno = 0;
}

static void enter(struct volume *volume)
{
    volume->outer_locale = uselocale(volume->kind == VOLUME_TAR ? byte_locale : utf8_locale);
    volume->account->blocking_calls++;
    volume->lent_bytes = 0;
    clear_errno();
}

static void leave(struct volume *volume)
{
    volume->account->blocking_calls--;
    uselocale(volume->outer_locale);
}

static uint64_t consumed_offset(const struct volume *volume)
{
    if (volume->kind == VOLUME_ZIP_FILE)
        return volume->given_offset;
    la_int64_t size = volume->is_open ? libarchive.archive_filter_bytes(volume->archive, 0) : 0;
    return volume->start_offset + (uint64_t)size + volume->lent_bytes;
}

static bool is_header_too_long(const struct volume *volume)
{
    return volume->header_limit > 0 && consumed_offset(volume) > volume->header_limit;
}

/* Returns how many of the bytes at the start of the view libarchive already has. */
static size_t catch_up(struct volume *volume)
{
    struct feed *feed = volume->feed;
    uint64_t offset = consumed_offset(volume);
    if (offset > feed->offset)
        feed_consume(feed, bytes_first(feed->view, offset - feed->offset).size);
    return (size_t)(volume->given_offset - feed->offset);
}

static la_ssize_t on_read(struct archive *archive, void *context, const void **data)
{
    (void)archive;
    struct volume *volume = context;
    struct feed *feed = volume->feed;
    size_t held = catch_up(volume);
    bool is_tar = volume->kind == VOLUME_TAR;
    do {
        if (stop_check(volume->stop, NULL) || is_header_too_long(volume))
            return ARCHIVE_FATAL;
    } while (fill_is_pending(feed_fill(feed, held + (is_tar ? TAR_READ_BYTES : ZIP_READ_BYTES))));
    clear_errno();
    if (feed->view.size <= held) {
        volume->has_starved = true;
        return 0;
    }
    struct bytes piece = bytes_first(bytes_after(feed->view, held), is_tar ? SIZE_MAX : ZIP_READ_BYTES);
    *data = piece.data;
    volume->given_offset += piece.size;
    return (la_ssize_t)piece.size;
}

static la_int64_t on_seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    struct volume *volume = context;
    uint64_t size = volume->feed->source->size;
    uint64_t base = whence == SEEK_SET ? 0 : whence == SEEK_END ? size : volume->given_offset;
    uint64_t target = base + (uint64_t)offset;
    if (target > size)
        return ARCHIVE_FATAL;
    feed_seek(volume->feed, target);
    volume->given_offset = target;
    volume->has_starved = false;
    return (la_int64_t)target;
}

enum fill volume_prepare(struct volume *volume)
{
    /* While libarchive has bytes left to read, they must stay where they are. */
    if (volume->kind != VOLUME_TAR || consumed_offset(volume) < volume->given_offset)
        return FILL_READY;
    return feed_fill(volume->feed, catch_up(volume) + TAR_READ_BYTES);
}

static bool says(const struct volume *volume, const char *words)
{
    const char *message = libarchive.archive_error_string(volume->archive);
    return message && strcasestr(message, words);
}

/* Only its messages tell libarchive's errors apart. */
static void explain(struct volume *volume, int code, struct outcome *outcome)
{
    if (stop_check(volume->stop, outcome))
        return;
    const char *message = libarchive.archive_error_string(volume->archive);
    struct excerpt cause = excerpt_of(bytes_of(message ? message : "invalid data"));
    if (volume->has_starved && (code == ARCHIVE_FATAL || says(volume, "truncated"))) {
        feed_explain_cut(volume->feed, name_of(volume), outcome);
    } else if (says(volume, "Unsupported ZIP compression")) {
        outcome_set(outcome, STATUS_UNSUPPORTED, "%s", cause.text);
    } else if (libarchive.archive_errno(volume->archive) == ENOMEM) {
        outcome_set_errno(outcome, ENOMEM);
    } else {
        outcome_set(outcome, STATUS_CORRUPT, "%s is damaged: %s", name_of(volume), cause.text);
    }
}

static int open_archive(struct volume *volume)
{
    struct archive *archive = volume->archive;
    int code;
    if (volume->kind == VOLUME_TAR) {
        code = libarchive.archive_read_support_format_tar(archive);
    } else if (volume->kind == VOLUME_ZIP_STREAM) {
        code = libarchive.archive_read_support_format_zip_streamable(archive);
    } else {
        libarchive.archive_read_set_seek_callback(archive, on_seek);
        code = libarchive.archive_read_support_format_zip_seekable(archive);
    }
    if (code == ARCHIVE_OK)
        code = libarchive.archive_read_open(archive, volume, NULL, on_read, NULL);
    volume->is_open = code == ARCHIVE_OK;
    return volume->is_open ? ARCHIVE_OK : ARCHIVE_FATAL;
}

/* Whether the zip entry's method is the one that libarchive calls `method`. */
static bool has_method(const struct volume *volume, const char *method)
{
    const char *name = libarchive.archive_format_name(volume->archive);
    return volume->kind != VOLUME_TAR && name && strstr(name, method);
}

/* The zip methods whose memory the data chooses, with the most that libarchive lets each have. */
static uint64_t largest_window(const struct volume *volume)
{
    if (has_method(volume, "(lzma)") || has_method(volume, "(xz)"))
        return 4 * GIB;
    if (has_method(volume, "(ppmd"))
        return 256 * MIB;
    return has_method(volume, "(zstd)") ? 128 * MIB : 0;
}

/* Of all that a tar holds, only what `tar -M` carries over from the volume before is left without a type. */
static bool is_continued(const struct volume *volume, struct archive_entry *header)
{
    return volume->kind == VOLUME_TAR && libarchive.archive_entry_filetype(header) == 0 &&
           libarchive.archive_entry_size(header) > 0 && !libarchive.archive_entry_hardlink(header);
}

static const char *find_obstacle(const struct volume *volume, struct archive_entry *header)
{
    if (libarchive.archive_entry_is_encrypted(header))
        return "zip member is encrypted";
    if (is_continued(volume, header))
        return "tar member is continued from another volume";
    if (volume->kind == VOLUME_ZIP_STREAM && !libarchive.archive_entry_size_is_set(header) &&
        !has_method(volume, "(deflation)") && !has_method(volume, "(uncompressed)"))
        return "zip member states no length, so its method is not decoded in a zip that is read as a stream";
    return NULL;
}

static void describe(struct volume *volume, struct archive_entry *header, struct entry *entry)
{
    const char *name = libarchive.archive_entry_pathname(header);
    mode_t type = libarchive.archive_entry_filetype(header);
    la_int64_t stated = libarchive.archive_entry_size(header);
    uint64_t size = stated > 0 ? (uint64_t)stated : 0;
    uint64_t window = largest_window(volume);
    /* No checksum covers a zip entry's type, so one that has content is believed only if it is a link's. */
    bool has_zip_content = volume->kind != VOLUME_TAR && size > 0 && type != AE_IFLNK;
    bool is_hard_link = size == 0 && libarchive.archive_entry_hardlink(header);
    *entry = (struct entry){
        .name = name ? bytes_of(name) : (struct bytes){0},
        .is_regular = (type == AE_IFREG && !is_hard_link) || has_zip_content || is_continued(volume, header),
        .obstacle = find_obstacle(volume, header),
        .has_size = libarchive.archive_entry_size_is_set(header),
        .size = size,
        .memory_bytes = size < window ? size : window,
    };
    /* libarchive fails on an lzma entry that is empty. */
    volume->is_entry_empty = size == 0 && has_method(volume, "(lzma)");
}

uint64_t volume_marker_bytes(const struct volume *volume)
{
    uint64_t position = (uint64_t)libarchive.archive_read_header_position(volume->archive);
    return volume->feed->offset - (volume->start_offset + position);
}

/* libarchive also calls it the end when a tar just stops before a header, as one that was cut there does. */
static enum volume_result end_entries(struct volume *volume, struct outcome *outcome)
{
    (void)catch_up(volume);
    if (volume->kind != VOLUME_TAR || volume_marker_bytes(volume) >= TAR_BLOCK_BYTES)
        return VOLUME_END;
    feed_explain_cut(volume->feed, name_of(volume), outcome);
    return VOLUME_FAILED;
}

enum volume_result volume_next_entry(struct volume *volume, struct entry *entry, struct outcome *outcome)
{
    struct archive_entry *header = NULL;
    if (volume->kind == VOLUME_TAR)
        volume->header_limit = consumed_offset(volume) + TAR_HEADER_BYTES;
    enter(volume);
    int code = volume->is_open ? ARCHIVE_OK : open_archive(volume);
    if (code == ARCHIVE_OK)
        code = libarchive.archive_read_next_header(volume->archive, &header);
    bool has_header = code == ARCHIVE_OK || (code == ARCHIVE_WARN && says(volume, "be converted"));
    if (has_header)
        describe(volume, header, entry);
    leave(volume);
    bool is_too_long = is_header_too_long(volume);
    volume->header_limit = 0;
    if (is_too_long) {
        outcome_set(outcome, STATUS_LIMIT, "tar member has more than %s of headers, a fixed limit",
                    excerpt_of_size(TAR_HEADER_BYTES).text);
        return VOLUME_FAILED;
    }
    if (has_header)
        return VOLUME_FOUND;
    if (code == ARCHIVE_EOF)
        return end_entries(volume, outcome);
    explain(volume, code, outcome);
    return VOLUME_FAILED;
}

enum volume_result volume_read(struct volume *volume, struct extent *extent, struct outcome *outcome)
{
    if (volume->is_entry_empty)
        return VOLUME_END;
    const void *data = NULL;
    size_t size = 0;
    la_int64_t offset = 0;
    enter(volume);
    int code = libarchive.archive_read_data_block(volume->archive, &data, &size, &offset);
    leave(volume);
    *extent = (struct extent){{data, data ? size : 0}, (uint64_t)offset};
    if (code == ARCHIVE_OK) {
        volume->lent_bytes = volume->kind == VOLUME_TAR ? size : 0;
        return VOLUME_FOUND;
    }
    if (code == ARCHIVE_EOF)
        return VOLUME_END;
    /* A wrong checksum is a warning, and comes with the last of the data. */
    if (code != ARCHIVE_WARN)
        extent->data = (struct bytes){0};
    explain(volume, code, outcome);
    /* libarchive calls bad data in a zip's entry fatal, yet goes on to the next entry, which stands alone. */
    bool is_confined = outcome->status == STATUS_CORRUPT || outcome->status == STATUS_UNSUPPORTED;
    return volume->kind != VOLUME_TAR && is_confined ? VOLUME_ENTRY_FAILED : VOLUME_FAILED;
}

struct volume *volume_new(enum volume_kind kind, struct feed *feed, struct account *account,
                          struct stop *stop, struct outcome *outcome)
{
    struct error error;
    if (!volume_load(&error)) {
        outcome_set(outcome, STATUS_UNSUPPORTED, "%s", error.text);
        return NULL;
    }
    struct volume *volume = malloc(sizeof *volume);
    struct archive *archive = volume ? libarchive.archive_read_new() : NULL;
    if (!archive) {
        free(volume);
        outcome_set_errno(outcome, ENOMEM);
        return NULL;
    }
    *volume = (struct volume){.kind = kind,
                              .archive = archive,
                              .feed = feed,
                              .account = account,
                              .stop = stop,
                              .start_offset = feed->offset,
                              .given_offset = feed->offset};
    return volume;
}

void volume_free(struct volume *volume)
{
    if (volume)
        libarchive.archive_read_free(volume->archive);
    free(volume);
}
