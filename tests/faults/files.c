/* Reads that come back short, fail or pause, on both readers, and opens that pause. Runs on the workers. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/faults/switches.h"

/* Nothing is mapped at address 0, so reading this at offset 0 gets a true EIO from the kernel. */
static int own_memory;

__attribute__((constructor)) static void open_own_memory(void)
{
    own_memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (own_memory < 0)
        err(EXIT_FAILURE, "/proc/self/mem");
}

struct read {
    int descriptor;
    uint64_t offset, size;
};

static struct read tamper_with(struct read read)
{
    uint64_t most = switch_get(max_read_bytes), pause = switch_get(pause_offset),
             bad = switch_get(bad_offset);
    if (most && read.size > most) {
        (void)switch_count(faults);
        read.size = most;
    }
    if (pause && read.offset + read.size > pause)
        switch_pause_while_set(&switches->pause_offset);
    if (bad && read.offset <= bad && bad - read.offset < read.size) {
        (void)switch_count(faults);
        return (struct read){own_memory, 0, read.size};
    }
    return read;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(pread) __real_pread, __wrap_pread;
__typeof__(io_uring_submit) __real_io_uring_submit, __wrap_io_uring_submit;
__typeof__(openat) __real_openat, __wrap_openat;
int __wrap___openat_2(int directory, const char *name, int flags);

ssize_t __wrap_pread(int descriptor, void *data, size_t size, off_t offset)
{
    struct read read = tamper_with((struct read){descriptor, (uint64_t)offset, size});
    return __real_pread(read.descriptor, data, read.size, (off_t)read.offset);
}

int __wrap_io_uring_submit(struct io_uring *ring)
{
    for (unsigned i = ring->sq.sqe_head; i != ring->sq.sqe_tail; i++) {
        struct io_uring_sqe *request = &ring->sq.sqes[i & ring->sq.ring_mask];
        if (request->opcode != IORING_OP_READ && request->opcode != IORING_OP_READ_FIXED)
            continue;
        struct read read = tamper_with((struct read){request->fd, request->off, request->len});
        request->fd = read.descriptor;
        request->off = read.offset;
        request->len = (unsigned)read.size;
    }
    return __real_io_uring_submit(ring);
}

/* The daemon creates no file, so there is no mode to pass on. */
int __wrap_openat(int directory, const char *name, int flags, ...)
{
    if (switch_get(pause_opens) && strcmp(name, PAUSED_NAME) == 0)
        switch_pause_while_set(&switches->pause_opens);
    return __real_openat(directory, name, flags);
}

/* What _FORTIFY_SOURCE makes of an openat() with no mode. */
int __wrap___openat_2(int directory, const char *name, int flags)
{
    return __wrap_openat(directory, name, flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */
