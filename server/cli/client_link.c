/* The client's connection to a daemon. Runs on the main thread, which is the client's only one. */
#include "server/cli/client_link.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/resp/address.h"
#include "proto/resp/resp_reply.h"
#include "server/cli/interrupt.h"
#include "server/system/clock.h"

#define READ_BYTES (64 * KIB)

static int ms_until(uint64_t deadline_ns)
{
    uint64_t now_ns = clock_now_ns();
    return now_ns < deadline_ns ? (int)((deadline_ns - now_ns) / NS_PER_MS) + 1 : 0;
}

/* Returns a socket or a negative errno value. The connect blocks, under a time limit, since a Unix socket
 * with a full backlog cannot be polled for. */
static int connect_to(const struct sockaddr *peer, socklen_t size, int timeout_ms)
{
    if (timeout_ms == 0)
        return -ETIMEDOUT;
    int descriptor = socket(peer->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return -errno;
    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000};
    if (setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
        connect(descriptor, peer, size) == 0)
        return descriptor;
    int failure = errno == EINPROGRESS || errno == EAGAIN ? ETIMEDOUT : errno;
    close(descriptor);
    return -failure;
}

/* Each of a host's addresses gets a share of the time, so that a dead one does not hide the next. */
static int connect_to_any(const struct addrinfo *peers, int timeout_ms)
{
    uint64_t deadline_ns = clock_now_ns() + (uint64_t)timeout_ms * NS_PER_MS;
    int descriptor = -EHOSTUNREACH;
    for (const struct addrinfo *peer = peers; peer && descriptor < 0; peer = peer->ai_next)
        descriptor =
            connect_to(peer->ai_addr, peer->ai_addrlen, ms_until(deadline_ns) / (peer->ai_next ? 2 : 1));
    return descriptor;
}

bool client_link_open(struct client_link *link, const char *address, int timeout_ms, struct error *error)
{
    link->name = excerpt_of(bytes_of(address));
    struct address peer;
    if (!address_parse(bytes_of(address), &peer, error))
        return false;
    if (peer.is_unix) {
        link->socket = connect_to((const struct sockaddr *)&peer.local, sizeof peer.local, timeout_ms);
    } else {
        struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *peers = NULL;
        int failure = getaddrinfo(peer.host, peer.port, &hints, &peers);
        if (failure)
            return error_set(error, "cannot find the host of %s: %s", link->name.text, gai_strerror(failure));
        link->socket = connect_to_any(peers, timeout_ms);
        freeaddrinfo(peers);
    }
    return link->socket >= 0 ||
           error_set(error, "cannot connect to %s: %s", link->name.text, strerror(-link->socket));
}

/* Static, because a signal handler has no other way to reach them. */
static _Atomic int interruptible_socket = -1;
static _Atomic(const char *) interruption;

static void on_interrupt(const char *reason)
{
    interruption = reason;
    shutdown(interruptible_socket, SHUT_WR);
}

void client_link_catch_interrupts(const struct client_link *link)
{
    interruptible_socket = link->socket;
    interrupt_catch(on_interrupt);
}

const char *client_link_interruption(void)
{
    return interruption;
}

void client_link_hang_up(struct client_link *link)
{
    interruptible_socket = -1;
    if (link->socket >= 0)
        close(link->socket);
    link->socket = -1;
}

void client_link_close(struct client_link *link)
{
    client_link_hang_up(link);
    buffer_fini(&link->output);
    buffer_fini(&link->input);
}

static bool has_output(const struct client_link *link)
{
    return !link->cannot_send && link->sent < link->output.size;
}

/* A failed write is not reported: a daemon that closes first says why, and that is still there to be read. */
static void send_some(struct client_link *link)
{
    struct bytes rest = bytes_after(buffer_bytes(&link->output), link->sent);
    ssize_t size = send(link->socket, rest.data, rest.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    link->sent += size > 0 ? (size_t)size : 0;
    link->cannot_send = size < 0 && errno != EAGAIN;
}

static bool receive_some(struct client_link *link, struct error *error)
{
    /* Earlier replies are dropped here, once for each read, and not as each is taken. */
    buffer_consume(&link->input, link->taken);
    link->taken = 0;
    uint8_t *room = buffer_reserve(&link->input, READ_BYTES);
    if (!room)
        return error_no_memory(error);
    ssize_t size = recv(link->socket, room, READ_BYTES, MSG_DONTWAIT);
    if (size < 0)
        return errno == EAGAIN ||
               error_set(error, "lost the connection to %s: %s", link->name.text, strerror(errno));
    buffer_commit(&link->input, (size_t)size);
    return size > 0 || error_set(error, "%s closed the connection before it had answered", link->name.text);
}

/* Sends and waits until there is something to read. */
static bool await_input(struct client_link *link, struct client_patience patience, struct error *error)
{
    for (;;) {
        if (has_output(link))
            send_some(link);
        struct pollfd watched = {link->socket, has_output(link) ? POLLIN | POLLOUT : POLLIN, 0};
        int timeout_ms = patience.deadline_ns  ? ms_until(patience.deadline_ns)
                         : patience.silence_ms ? (int)patience.silence_ms
                                               : -1;
        int ready = poll(&watched, 1, timeout_ms);
        if (ready == 0)
            return error_set(error, "%s did not answer in time", link->name.text);
        if (ready < 0 && errno != EINTR)
            return error_set(error, "cannot wait for %s: %s", link->name.text, strerror(errno));
        if (watched.revents & ~POLLOUT)
            return true;
    }
}

bool client_link_read(struct client_link *link, struct client_patience patience, struct bytes *reply,
                      struct error *error)
{
    struct resp_reply_scan scan = {.max_bytes = patience.max_bytes};
    for (;;) {
        struct bytes input = bytes_after(buffer_bytes(&link->input), link->taken);
        switch (resp_reply_scan(&scan, input)) {
        case RESP_REPLY_WHOLE:
            *reply = bytes_first(input, scan.size);
            link->taken += scan.size;
            return true;
        case RESP_REPLY_MALFORMED:
            return error_set(error, "%s is not a Hayrake server: it sent '%s'", link->name.text,
                             excerpt_of(bytes_first(bytes_after(input, scan.size), 40)).text);
        case RESP_REPLY_TOO_LARGE:
            return error_set(error, "the reply of %s is larger than %s", link->name.text,
                             excerpt_of_size(patience.max_bytes).text);
        case RESP_REPLY_PARTIAL:
            if (!await_input(link, patience, error) || !receive_some(link, error))
                return false;
        }
    }
}
