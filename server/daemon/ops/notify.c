/* The readiness protocol of systemd, which is one datagram for each change. Runs on the main thread. */
#include "server/daemon/ops/notify.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int notify_open(void)
{
    const char *name = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = name ? strlen(name) : 0;
    errno = size < sizeof address.sun_path ? 0 : ENAMETOOLONG;
    if (size == 0 || errno)
        return -1;
    memcpy(address.sun_path, name, size + 1);
    if (name[0] == '@')
        address.sun_path[0] = 0; /* the abstract namespace */

    int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size);
    if (manager < 0 || connect(manager, (struct sockaddr *)&address, address_size) == 0)
        return manager;
    int failure = errno;
    close(manager);
    errno = failure;
    return -1;
}

void notify_send(int socket, const char *state)
{
    if (socket >= 0)
        send(socket, state, strlen(state), MSG_NOSIGNAL);
}
