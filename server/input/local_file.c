/* The calls of object.h that ask the system about a local file. Runs on any thread. */
#include "server/input/local_file.h"

#include <errno.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdalign.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "server/system/clock.h"

#define MIN_MAPPED_BYTES (4 * MIB)
#define ALIGNED_READ_BYTES (64 * KIB)
#define CACHE_SAMPLES 16
#define CACHE_SAMPLE_BYTES (64 * KIB)

/* Of Linux 6.5. It has the same number on every architecture that Hayrake builds for. */
#define SYSTEM_CALL_CACHESTAT 451
#define STREAM_WAIT_MS 20 /* how late a silent pipe lets a cancel be */

struct object_status file_status_of(const struct stat *status)
{
    return (struct object_status){.id = {status->st_dev, status->st_ino},
                                  .size = (uint64_t)status->st_size,
                                  .modified = status->st_mtim,
                                  .changed = status->st_ctim,
                                  .is_regular = S_ISREG(status->st_mode),
                                  .is_deleted = status->st_nlink == 0};
}

static bool take_status(const struct object *object, struct stat *status, struct outcome *outcome)
{
    if (fstat(object->local.descriptor, status) == 0)
        return true;
    outcome_set_errno(outcome, errno);
    return false;
}

bool object_current_status(const struct object *object, struct object_status *now, struct outcome *outcome)
{
    struct stat status;
    if (!take_status(object, &status, outcome))
        return false;
    *now = file_status_of(&status);
    return true;
}

/* Files of /proc and /sys report a size that is not their length. They have no blocks, which empty and
 * sparse files share, in a file system that has none either. */
static bool has_true_size(int descriptor, const struct stat *status)
{
    struct statfs system;
    return status->st_blocks > 0 || (fstatfs(descriptor, &system) == 0 && system.f_blocks > 0);
}

/* Standard input is counted from its offset, and left at its end. */
static bool take_rest_of_input(struct object *object, struct outcome *outcome)
{
    struct local_file *file = &object->local;
    off_t offset = lseek(file->descriptor, 0, SEEK_CUR);
    if (offset < 0) {
        outcome_set_errno(outcome, errno);
        return false;
    }
    file->start = MIN((uint64_t)offset, object->size);
    object->is_whole = file->start == 0;
    object->size -= file->start;
    if (object->size > 0)
        (void)lseek(file->descriptor, (off_t)object->status.size, SEEK_SET);
    return true;
}

bool object_refresh(struct object *object, struct outcome *outcome)
{
    struct local_file *file = &object->local;
    struct stat status;
    if (!take_status(object, &status, outcome))
        return false;
    object->status = file_status_of(&status);
    object->is_sized = object->is_whole = S_ISREG(status.st_mode) && has_true_size(file->descriptor, &status);
    object->size = object->is_sized ? object->status.size : 0;
    file->is_directory = S_ISDIR(status.st_mode);
    file->is_sparse = status.st_blocks * S_BLKSIZE < status.st_size;
    /* A pipe of the default size costs a context switch for each 64 KiB. */
    if (S_ISFIFO(status.st_mode))
        (void)fcntl(file->descriptor, F_SETPIPE_SZ, (int)MIB);
    if (file->is_standard_input)
        return !object->is_sized || take_rest_of_input(object, outcome);
    /* Before Linux 5.15, io_uring fails an uncached read of a non-blocking file. */
    if (object->size > MIB)
        (void)fcntl(file->descriptor, F_SETFL, 0);
    return true;
}

struct object object_borrow(const struct object *object)
{
    struct object copy = *object;
    copy.local.is_borrowed = true;
    return copy;
}

void file_close(const struct object *object)
{
    if (!object->local.is_borrowed)
        close(object->local.descriptor);
}

int object_new_descriptor(const struct object *object)
{
    return fcntl(object->local.descriptor, F_DUPFD_CLOEXEC, 0);
}

static bool is_range_cached(const struct object *object, uint64_t offset, uint64_t length)
{
    struct {
        uint64_t offset, length;
    } range = {object->local.start + offset, length};
    struct {
        uint64_t cached, dirty, writeback, evicted, recently_evicted;
    } pages;
    return syscall(SYSTEM_CALL_CACHESTAT, object->local.descriptor, &range, &pages, 0) == 0 &&
           pages.cached * (uint64_t)getpagesize() >= length;
}

/* By samples, since asking about all of it takes up to 15 ms for each GiB, before any worker has begun. */
static bool is_cached(const struct object *object)
{
    if (object->size <= CACHE_SAMPLES * CACHE_SAMPLE_BYTES)
        return is_range_cached(object, 0, object->size);
    uint64_t step = (object->size - CACHE_SAMPLE_BYTES) / (CACHE_SAMPLES - 1);
    unsigned missing = 0;
    for (unsigned i = 0; i < CACHE_SAMPLES && missing <= 1; i++)
        missing += !is_range_cached(object, i * step, CACHE_SAMPLE_BYTES);
    return missing <= 1;
}

/* A mapping would fill the holes of a sparse file in tmpfs for good. */
static bool may_be_mapped(const struct local_file *file)
{
    struct statfs system;
    return !file->is_sparse || (fstatfs(file->descriptor, &system) == 0 && system.f_type != TMPFS_MAGIC);
}

static void bypass_cache(struct local_file *file)
{
    if (file->is_standard_input) {
        /* Its flags are shared with other processes, so it takes a new open. */
        int own = open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC);
        if (own < 0)
            return;
        close(file->descriptor);
        file->descriptor = own;
    }
    file->is_direct = fcntl(file->descriptor, F_SETFL, O_DIRECT) == 0;
}

void object_choose_reading(struct object *object, const struct reading_options *options)
{
    if (object->is_remote)
        return;
    struct local_file *file = &object->local;
    bool may_map = options->maps_cached && object->size >= MIN_MAPPED_BYTES;
    bool is_in_cache = (options->bypasses_cache || may_map) && is_cached(object);
    if (options->bypasses_cache && !is_in_cache)
        bypass_cache(file);
    file->is_mapped =
        !file->is_direct && (options->maps_all || (may_map && is_in_cache)) && may_be_mapped(file);
}

size_t file_read_at(const struct object *object, struct output_buffer room, uint64_t offset, size_t have,
                    size_t need, struct outcome *outcome)
{
    const struct local_file *file = &object->local;
    bool may_be_direct = file->is_direct;
    while (have < need) {
        ssize_t size = pread(file->descriptor, room.data + have, room.size - have, (off_t)(offset + have));
        if (size > 0) {
            have += (size_t)size;
        } else if (size == 0) {
            object_set_shrunk(outcome);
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

/* Through whole blocks in aligned memory. Returns how many bytes it has put in `room`. */
static size_t read_direct(const struct object *object, uint64_t offset, struct output_buffer room,
                          struct outcome *outcome)
{
    alignas(FILE_DIRECT_ALIGNMENT) uint8_t blocks[ALIGNED_READ_BYTES];
    size_t size = 0;
    while (size < room.size) {
        size_t skip = (offset + size) % FILE_DIRECT_ALIGNMENT,
               need = MIN(skip + room.size - size, sizeof blocks);
        struct output_buffer aligned = {blocks, roundup(need, FILE_DIRECT_ALIGNMENT)};
        if (file_read_at(object, aligned, offset + size - skip, 0, need, outcome) < need)
            break;
        memcpy(room.data + size, blocks + skip, need - skip);
        size += need - skip;
    }
    return size;
}

struct bytes file_read(const struct object *object, uint64_t offset, struct output_buffer room,
                       struct outcome *outcome)
{
    offset += object->local.start;
    return (struct bytes){room.data, object->local.is_direct
                                         ? read_direct(object, offset, room, outcome)
                                         : file_read_at(object, room, offset, 0, room.size, outcome)};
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

uint64_t object_skip_hole(const struct object *object, uint64_t from)
{
    if (object->is_remote)
        return from;
    const struct local_file *file = &object->local;
    /* Other processes may share the offset of standard input. */
    off_t before = lseek(file->descriptor, 0, SEEK_CUR);
    off_t data = lseek(file->descriptor, (off_t)(file->start + from), SEEK_DATA);
    if (data < 0)
        return errno == ENXIO ? object->size : from;
    (void)lseek(file->descriptor, before, SEEK_SET);
    return MIN((uint64_t)data - file->start, object->size);
}

int64_t file_birth_ns(int descriptor)
{
    struct statx status;
    if (statx(descriptor, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 || !(status.stx_mask & STATX_BTIME))
        return 0;
    return timestamp_ns((struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec});
}

int64_t object_birth_ns(const struct object *object)
{
    return file_birth_ns(object->local.descriptor);
}
