/* A file that is open for counting. Runs on any worker. */
#include "server/input/file.h"

#include <errno.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdalign.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "server/system/clock.h"

#define CACHE_SAMPLES 16
#define CACHE_SAMPLE_BYTES (64 * KIB)

enum {
    SYSTEM_CALL_CACHESTAT =
        451,            /* Linux 6.5; the same number on every architecture that Hayrake builds for */
    STREAM_WAIT_MS = 20 /* how late a silent pipe lets a cancel be */
};

int file_open_standard_input(struct outcome *outcome)
{
    int descriptor = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        outcome_set_errno(outcome, errno);
    return descriptor;
}

/* Files of /proc and /sys report a size that is not their length. They have no blocks, which empty and
 * sparse files share, in a file system that has none either. */
static bool has_true_size(const struct file *file)
{
    struct statfs system;
    if (!S_ISREG(file->opened.st_mode))
        return false;
    return file->opened.st_blocks > 0 || (fstatfs(file->descriptor, &system) == 0 && system.f_blocks > 0);
}

bool file_init(struct file *file, int descriptor, bool is_standard_input, struct outcome *outcome)
{
    *file = (struct file){.descriptor = descriptor};
    if (descriptor < 0)
        return false;
    if (fstat(descriptor, &file->opened) != 0) {
        outcome_set_errno(outcome, errno);
        return false;
    }
    file->is_sized = has_true_size(file);
    if (S_ISFIFO(file->opened.st_mode))
        (void)fcntl(descriptor, F_SETPIPE_SZ, (int)MIB); /* the default 64 KiB costs a context switch each */
    if (!file->is_sized)
        return true;

    file->end = (uint64_t)file->opened.st_size;
    off_t offset = is_standard_input ? lseek(descriptor, 0, SEEK_CUR) : 0;
    if (offset < 0) {
        outcome_set_errno(outcome, errno);
        return false;
    }
    file->start = (uint64_t)offset < file->end ? (uint64_t)offset : file->end;
    if (is_standard_input && file->start < file->end)
        (void)lseek(descriptor, (off_t)file->end, SEEK_SET);
    /* Before Linux 5.15, io_uring fails an uncached read of a non-blocking file. */
    if (!is_standard_input && file->end > MIB)
        (void)fcntl(descriptor, F_SETFL, 0);
    return true;
}

void file_fini(struct file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

static bool is_range_cached(const struct file *file, uint64_t offset, uint64_t length)
{
    struct {
        uint64_t offset, length;
    } range = {offset, length};
    struct {
        uint64_t cached, dirty, writeback, evicted, recently_evicted;
    } pages;
    return syscall(SYSTEM_CALL_CACHESTAT, file->descriptor, &range, &pages, 0) == 0 &&
           pages.cached * (uint64_t)getpagesize() >= length;
}

/* By samples, since asking about all of it takes up to 15 ms for each GiB, before any worker has begun. */
bool file_is_cached(const struct file *file)
{
    uint64_t size = file->end - file->start;
    if (size <= CACHE_SAMPLES * CACHE_SAMPLE_BYTES)
        return is_range_cached(file, file->start, size);
    uint64_t step = (size - CACHE_SAMPLE_BYTES) / (CACHE_SAMPLES - 1);
    unsigned missing = 0;
    for (unsigned i = 0; i < CACHE_SAMPLES && missing <= 1; i++)
        missing += !is_range_cached(file, file->start + i * step, CACHE_SAMPLE_BYTES);
    return missing <= 1;
}

bool file_may_be_mapped(const struct file *file)
{
    struct statfs system;
    return file->opened.st_blocks * S_BLKSIZE >= file->opened.st_size ||
           (fstatfs(file->descriptor, &system) == 0 && system.f_type != TMPFS_MAGIC);
}

void file_bypass_cache(struct file *file, bool is_standard_input)
{
    if (is_standard_input) {
        /* Its flags are shared with other processes, so it takes a new open. */
        int own = open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC);
        if (own < 0)
            return;
        close(file->descriptor);
        file->descriptor = own;
    }
    file->is_direct = fcntl(file->descriptor, F_SETFL, O_DIRECT) == 0;
}

void file_set_shrunk(struct outcome *outcome)
{
    outcome_set(outcome, STATUS_CHANGED, "the file shrank while it was read");
}

size_t file_read_at(const struct file *file, struct output_buffer room, uint64_t offset, size_t have,
                    size_t need, struct outcome *outcome)
{
    bool may_be_direct = file->is_direct;
    while (have < need) {
        ssize_t size = pread(file->descriptor, room.data + have, room.size - have, (off_t)(offset + have));
        if (size > 0) {
            have += (size_t)size;
        } else if (size == 0) {
            file_set_shrunk(outcome);
            break;
        } else if (errno == EINVAL && may_be_direct) {
            /* The file system took the flag and refuses the read, or a short read left the rest unaligned. */
            (void)fcntl(file->descriptor, F_SETFL, 0);
            may_be_direct = false;
        } else if (errno != EINTR) {
            outcome_set_errno(outcome, errno);
            break;
        }
    }
    return have;
}

bool file_read_stream(int descriptor, struct output_buffer room, bool may_wait, size_t *size,
                      struct outcome *outcome)
{
    *size = 0;
    /* This also waits for a FIFO's first writer, before whom a read would report the end. */
    struct pollfd watch = {.fd = descriptor, .events = POLLIN};
    int ready = poll(&watch, 1, may_wait ? STREAM_WAIT_MS : 0);
    if (ready == 0)
        return true;
    ssize_t result = ready < 0 ? -1 : read(descriptor, room.data, room.size);
    if (result >= 0) {
        *size = (size_t)result;
        return result > 0;
    }
    if (errno == EINTR || errno == EAGAIN)
        return true;
    outcome_set_errno(outcome, errno);
    return false;
}

static bool read_sample(const struct file *file, uint8_t *sample, struct outcome *outcome)
{
    alignas(FILE_DIRECT_ALIGNMENT) uint8_t blocks[2 * FILE_DIRECT_ALIGNMENT];
    struct output_buffer room = {blocks, sizeof blocks};
    size_t skip = file->sample_offset % FILE_DIRECT_ALIGNMENT, need = skip + file->sample_size;
    if (file_read_at(file, room, file->sample_offset - skip, 0, need, outcome) < need)
        return false;
    memcpy(sample, blocks + skip, file->sample_size);
    return true;
}

/* logrotate's copytruncate empties a file, and a writer without O_APPEND then restores its size at once, with
 * a hole where the content was. A file that starts with such a hole is therefore sampled at its end. */
void file_keep_sample(struct file *file, struct bytes head, struct outcome *outcome)
{
    file->sample_size = bytes_first(head, sizeof file->sample).size;
    if (file->sample_size == 0)
        return;
    file->sample_offset = head.data[0] ? file->start : file->end - file->sample_size;
    if (head.data[0])
        memcpy(file->sample, head.data, file->sample_size);
    else
        (void)read_sample(file, file->sample, outcome);
}

static void verify_sample(const struct file *file, struct outcome *outcome)
{
    uint8_t now[sizeof file->sample];
    if (read_sample(file, now, outcome) && memcmp(now, file->sample, file->sample_size) != 0)
        outcome_set(outcome, STATUS_CHANGED, "the file was rewritten while it was read");
}

bool file_is_untouched(const struct file *file, const struct stat *now)
{
    return now->st_size == file->opened.st_size && clock_compare(now->st_mtim, file->opened.st_mtim) == 0 &&
           clock_compare(now->st_ctim, file->opened.st_ctim) == 0;
}

bool file_verify(const struct file *file, struct outcome *outcome)
{
    struct stat now;
    if (fstat(file->descriptor, &now) != 0) {
        outcome_set_errno(outcome, errno);
        return false;
    }
    if (file_is_untouched(file, &now))
        return true;
    if (now.st_size < file->opened.st_size)
        file_set_shrunk(outcome);
    else
        verify_sample(file, outcome);
    return false;
}

bool file_birth_time(int descriptor, bool or_modified, struct timespec *born)
{
    struct statx status;
    if (statx(descriptor, "", AT_EMPTY_PATH, STATX_BTIME | (or_modified ? STATX_MTIME : 0), &status) != 0)
        return false;
    bool is_recorded = status.stx_mask & STATX_BTIME;
    struct statx_timestamp time = is_recorded ? status.stx_btime : status.stx_mtime;
    *born = (struct timespec){time.tv_sec, time.tv_nsec};
    return is_recorded || or_modified;
}
