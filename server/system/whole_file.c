/* Reads a file into memory. Runs on the main thread. */
#include "server/system/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/system/clock.h"

#define READ_BYTES (64 * KIB)
#define WAIT_MS 20

static uint64_t reading_deadline_ns = UINT64_MAX;

void whole_file_set_deadline(uint64_t deadline_ns)
{
    reading_deadline_ns = deadline_ns;
}

/* This also waits for a FIFO's first writer, before whom a read would report the end. */
static bool await_input(int fd)
{
    while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, WAIT_MS) == 0) {
        if (clock_now_ns() >= reading_deadline_ns)
            return false;
    }
    return true;
}

struct excerpt whole_file_name(const char *path)
{
    return excerpt_of(bytes_of(strcmp(path, "-") == 0 ? "standard input" : path));
}

int whole_file_read_from(int fd, uint64_t max_bytes, struct buffer *content)
{
    struct stat status = {0};
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && (uint64_t)status.st_size > max_bytes)
        return EFBIG;
    while (content->size <= max_bytes) {
        uint8_t *room = buffer_reserve(content, READ_BYTES);
        if (!room)
            return ENOMEM;
        if (!await_input(fd) ||
            (content->size > 0 && !S_ISREG(status.st_mode) && clock_now_ns() >= reading_deadline_ns))
            return ETIME;
        ssize_t size = read(fd, room, READ_BYTES);
        if (size == 0)
            return 0;
        if (size > 0)
            buffer_commit(content, (size_t)size);
        else if (errno != EINTR && errno != EAGAIN)
            return errno;
    }
    return EFBIG;
}

bool whole_file_read(const char *path, uint64_t max_bytes, struct buffer *content, struct error *error)
{
    bool is_standard_input = strcmp(path, "-") == 0;
    int fd = is_standard_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    int failure = fd < 0 ? errno : whole_file_read_from(fd, max_bytes, content);
    if (fd >= 0 && !is_standard_input)
        close(fd);
    if (failure == ETIME)
        return error_set(error, "%s: the time allowed by --timeout ran out while it was read",
                         whole_file_name(path).text);
    if (failure == EFBIG)
        return error_set(error, "%s: larger than the limit of %s", whole_file_name(path).text,
                         excerpt_of_size(max_bytes).text);
    return !failure || error_set(error, "%s: %s", whole_file_name(path).text, error_text_of(failure));
}

/* Returns 0 or an errno value. */
static int convert_utf16(struct bytes utf16, struct buffer *utf8)
{
    /* Two bytes become at most three. */
    size_t room = utf16.size / 2 * 3;
    char *in = (char *)utf16.data;
    char *out = (char *)buffer_reserve(utf8, room);
    if (!out)
        return ENOMEM;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return ENOTSUP;
    size_t room_left = room;
    int failure = iconv(converter, &in, &utf16.size, &out, &room_left) == (size_t)-1 ? EILSEQ : 0;
    iconv_close(converter);
    buffer_commit(utf8, room - room_left);
    return failure;
}

static bool replace_utf16(const char *path, struct buffer *content, struct error *error)
{
    struct buffer utf8 = {0};
    int failure = convert_utf16(buffer_bytes(content), &utf8);
    buffer_fini(content);
    *content = utf8;
    return !failure || error_set(error, "%s: cannot be read as the UTF-16 that its first bytes announce: %s",
                                 whole_file_name(path).text, error_text_of(failure));
}

bool whole_file_read_text(const char *path, uint64_t max_bytes, struct buffer *content, struct error *error)
{
    if (!whole_file_read(path, max_bytes, content, error))
        return false;
    struct bytes all = buffer_bytes(content);
    if (bytes_start_with(all, bytes_of("\xff\xfe")) || bytes_start_with(all, bytes_of("\xfe\xff")))
        return replace_utf16(path, content, error);
    if (bytes_start_with(all, bytes_of(UTF8_MARK)))
        buffer_consume(content, strlen(UTF8_MARK));
    return true;
}
