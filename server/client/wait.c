/* Waits for one link. Runs on the main thread, which is the client's only one. */
#include "server/client/wait.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "server/system/interrupt.h"

bool client_wait_for(struct client_link *link, enum link_event event, struct bytes *reply,
                     struct error *error)
{
    for (enum link_event found; (found = client_link_advance(link, reply, error)) != event;) {
        if (found == LINK_FAILED)
            return false;
        struct pollfd watched = client_link_watch(link);
        if (found == LINK_WAITING && poll(&watched, 1, client_link_timeout_ms(link)) < 0 && errno != EINTR)
            return error_set(error, "cannot wait for %s: %s", link->name.text, strerror(errno));
    }
    return true;
}

/* Static, because a signal handler has no other way to reach it. */
static _Atomic int interruptible_socket = -1;

static void on_interrupt(const char *reason)
{
    (void)reason;
    shutdown(interruptible_socket, SHUT_WR);
}

void client_wait_catch_interrupts(const struct client_link *link)
{
    interruptible_socket = link ? link->transport.socket : -1;
    if (link)
        interrupt_catch(on_interrupt);
}
