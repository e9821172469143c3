/* Feeds a file to the reader of documents. Runs on the main thread. */
#include "server/document/document.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <unistd.h>

#include "server/system/whole_file.h"

/* Some hundred million rows. */
#define MAX_FILE_BYTES (16 * GIB)
#define PIECE_BYTES (32 * KIB)
#define LONGEST_MARK (sizeof UTF8_MARK - 1)

struct stored_file {
    int fd;
    uint64_t read_bytes;
    bool has_begun, is_at_end, is_utf16;
    iconv_t converter;
    size_t stored_size; /* of what is not yet passed on */
    uint8_t stored[PIECE_BYTES];
    uint8_t converted[PIECE_BYTES / 2 * 3]; /* two bytes become at most three */
};

static bool read_more(struct stored_file *file, struct error *error)
{
    ssize_t size = read(file->fd, file->stored + file->stored_size, PIECE_BYTES - file->stored_size);
    if (size < 0 && errno == EAGAIN)
        (void)poll(&(struct pollfd){.fd = file->fd, .events = POLLIN}, 1, -1);
    else if (size < 0 && errno != EINTR)
        return error_set(error, "%s", strerror(errno));
    file->is_at_end = size == 0;
    file->stored_size += size > 0 ? (size_t)size : 0;
    file->read_bytes += size > 0 ? (size_t)size : 0;
    return file->read_bytes <= MAX_FILE_BYTES ||
           error_set(error, "larger than the limit of %s", excerpt_of_size(MAX_FILE_BYTES).text);
}

static void drop_stored(struct stored_file *file, size_t size)
{
    file->stored_size -= size;
    memmove(file->stored, file->stored + size, file->stored_size);
}

static bool refuse_utf16(struct error *error)
{
    return error_set(error, "cannot be read as the UTF-16 that its first bytes announce");
}

static bool read_mark(struct stored_file *file, struct error *error)
{
    file->has_begun = true;
    while (file->stored_size < LONGEST_MARK && !file->is_at_end) {
        if (!read_more(file, error))
            return false;
    }
    struct bytes start = {file->stored, file->stored_size};
    if (bytes_start_with(start, bytes_of(UTF8_MARK)))
        drop_stored(file, LONGEST_MARK);
    else if (bytes_start_with(start, bytes_of("\xff\xfe")) || bytes_start_with(start, bytes_of("\xfe\xff"))) {
        file->converter = iconv_open("UTF-8", "UTF-16");
        file->is_utf16 = (intptr_t)file->converter != -1;
        return file->is_utf16 || refuse_utf16(error);
    }
    return true;
}

/* Takes all that is stored, but for the start of a character. */
static bool take_stored(struct stored_file *file, struct bytes *piece, struct error *error)
{
    if (!file->is_utf16) {
        *piece = (struct bytes){file->stored, file->stored_size};
        file->stored_size = 0;
        return true;
    }
    char *in = (char *)file->stored, *out = (char *)file->converted;
    size_t left = file->stored_size, room = sizeof file->converted;
    if (iconv(file->converter, &in, &left, &out, &room) == (size_t)-1 && (errno != EINVAL || file->is_at_end))
        return refuse_utf16(error);
    drop_stored(file, file->stored_size - left);
    *piece = (struct bytes){file->converted, sizeof file->converted - room};
    return true;
}

static bool read_piece(void *context, struct bytes *piece, struct error *error)
{
    struct stored_file *file = context;
    bool good = (file->has_begun || read_mark(file, error)) && take_stored(file, piece, error);
    while (good && piece->size == 0 && !file->is_at_end)
        good = read_more(file, error) && take_stored(file, piece, error);
    return good;
}

struct result *document_read_file(const char *path, bool drops_complete_rows, struct error *error)
{
    bool is_standard_input = strcmp(path, "-") == 0;
    struct stored_file file = {.fd = is_standard_input ? STDIN_FILENO
                                                       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)};
    if (file.fd < 0) {
        error_write(error, "%s: %s", whole_file_name(path).text, strerror(errno));
        return NULL;
    }
    struct error cause;
    struct result *result = document_read_json(read_piece, &file, drops_complete_rows, &cause);
    if (file.is_utf16)
        iconv_close(file.converter);
    if (!is_standard_input)
        close(file.fd);
    if (!result)
        error_write(error, "%s: %s", whole_file_name(path).text, cause.text);
    return result;
}
