/* Writes to a descriptor. Runs on any thread. */
#include "server/system/write.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

int write_all(int fd, struct bytes bytes)
{
    while (bytes.size) {
        ssize_t size = write(fd, bytes.data, bytes.size);
        if (size > 0)
            bytes = bytes_after(bytes, (size_t)size);
        else if (size == 0)
            return EIO;
        else if (errno == EAGAIN)
            (void)poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}
