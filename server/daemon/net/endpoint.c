/* Binds the listening sockets. Runs on the main thread. */
#include "server/daemon/net/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/text.h"

#define UNIX_PREFIX "unix:"
#define DEFAULT_DIRECTORY "/run/hayrake"

void endpoint_write_name(const struct sockaddr *address, socklen_t size, char *name, size_t name_size)
{
    char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";
    getnameinfo(address, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    if (snprintf(name, name_size, address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port) < 0)
        *name = 0;
}

static const char *file_name(const struct endpoint *endpoint)
{
    const char *slash = strrchr(endpoint->name, '/');
    return slash ? slash + 1 : endpoint->name + strlen(UNIX_PREFIX);
}

static void endpoint_close(struct endpoint *endpoint)
{
    /* The name may by now be another daemon's. The socket holds its inode, so the number cannot be. */
    struct stat file;
    if (endpoint->directory >= 0) {
        if (fstatat(endpoint->directory, file_name(endpoint), &file, AT_SYMLINK_NOFOLLOW) == 0 &&
            file.st_dev == endpoint->device && file.st_ino == endpoint->inode)
            unlinkat(endpoint->directory, file_name(endpoint), 0);
        close(endpoint->directory);
    }
    if (endpoint->socket >= 0)
        close(endpoint->socket);
}

void endpoints_close(struct endpoints *endpoints)
{
    for (size_t i = 0; i < endpoints->count; i++)
        endpoint_close(&endpoints->items[i]);
    free(endpoints->items);
    *endpoints = (struct endpoints){0};
}

bool endpoints_have_tls(const struct endpoints *endpoints)
{
    for (size_t i = 0; i < endpoints->count; i++) {
        if (endpoints->items[i].is_tls)
            return true;
    }
    return false;
}

/* Adds the endpoint if it was opened, or else closes it. The result and errno tell which. */
static bool keep(struct endpoints *endpoints, struct endpoint *endpoint, bool is_open)
{
    struct endpoint *items =
        is_open ? reallocarray(endpoints->items, endpoints->count + 1, sizeof *items) : NULL;
    if (!items) {
        int failure = errno;
        endpoint_close(endpoint);
        errno = failure;
        return false;
    }
    endpoints->items = items;
    items[endpoints->count++] = *endpoint;
    return true;
}

static int new_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Removes a socket that nobody listens on. Returns what is in the way, or NULL. */
static const char *clear_path(const struct sockaddr_un *local)
{
    struct stat file;
    if (lstat(local->sun_path, &file) != 0)
        return NULL;
    if (!S_ISSOCK(file.st_mode))
        return "a file that is no socket has that name";
    int probe = new_socket(AF_UNIX);
    if (probe < 0)
        return strerror(errno);
    int failure = connect(probe, (const struct sockaddr *)local, sizeof *local) == 0 ? 0 : errno;
    close(probe);
    if (failure == 0 || failure == EAGAIN)
        return "another process is listening there";
    if (failure != ECONNREFUSED)
        return strerror(failure);
    return unlink(local->sun_path) == 0 ? NULL : strerror(errno);
}

static bool bind_unix(struct endpoint *endpoint, const struct sockaddr_un *local, mode_t mode)
{
    struct sockaddr_un copy = *local;
    endpoint->directory = open(dirname(copy.sun_path), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (endpoint->directory < 0)
        return false;
    endpoint->socket = new_socket(AF_UNIX);
    if (endpoint->socket < 0)
        return false;
    /* Through the umask, so that the socket is not open to others even for a moment. */
    mode_t mask = umask(~mode & 0777);
    int bound = bind(endpoint->socket, (const struct sockaddr *)local, sizeof *local);
    umask(mask);
    struct stat file;
    if (bound != 0 || lstat(local->sun_path, &file) != 0)
        return false;
    endpoint->device = file.st_dev;
    endpoint->inode = file.st_ino;
    return listen(endpoint->socket, SOMAXCONN) == 0;
}

/* Returns what went wrong, or NULL, as open_tcp() does. */
static const char *open_unix(struct endpoints *endpoints, const struct sockaddr_un *local, mode_t mode)
{
    const char *obstacle = clear_path(local);
    if (obstacle)
        return obstacle;
    struct endpoint endpoint = {.socket = -1, .directory = -1};
    (void)snprintf(endpoint.name, sizeof endpoint.name, UNIX_PREFIX "%s", local->sun_path);
    return keep(endpoints, &endpoint, bind_unix(&endpoint, local, mode)) ? NULL : strerror(errno);
}

static bool set_option(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

/* Accepted sockets inherit these. Keep-alive finds a client whose machine is gone within two minutes. */
static void tune_tcp(int socket)
{
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 15);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 4);
}

/* Leaves the real port in `found`. */
static bool bind_tcp(struct endpoint *endpoint, struct addrinfo *found)
{
    endpoint->socket = new_socket(found->ai_family);
    if (endpoint->socket < 0)
        return false;
    tune_tcp(endpoint->socket);
    if ((found->ai_family == AF_INET6 && !set_option(endpoint->socket, IPPROTO_IPV6, IPV6_V6ONLY, 1)) ||
        bind(endpoint->socket, found->ai_addr, found->ai_addrlen) != 0 ||
        listen(endpoint->socket, SOMAXCONN) != 0 ||
        getsockname(endpoint->socket, found->ai_addr, &found->ai_addrlen) != 0)
        return false;
    char *name = stpcpy(endpoint->name, endpoint->is_tls ? ADDRESS_TLS_PREFIX : "");
    endpoint_write_name(found->ai_addr, found->ai_addrlen, name,
                        sizeof endpoint->name - sizeof ADDRESS_TLS_PREFIX);
    return true;
}

static in_port_t *port_of(const struct addrinfo *found)
{
    return found->ai_family == AF_INET6 ? &((struct sockaddr_in6 *)found->ai_addr)->sin6_port
                                        : &((struct sockaddr_in *)found->ai_addr)->sin_port;
}

static bool are_loopback(const struct addrinfo *found)
{
    for (; found; found = found->ai_next) {
        if (found->ai_family == AF_INET6
                ? !IN6_IS_ADDR_LOOPBACK(&((struct sockaddr_in6 *)found->ai_addr)->sin6_addr)
                : ntohl(((struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr) >> 24 != IN_LOOPBACKNET)
            return false;
    }
    return true;
}

static bool is_repeated(const struct addrinfo *first, const struct addrinfo *found)
{
    for (; first != found; first = first->ai_next) {
        if (first->ai_addrlen == found->ai_addrlen &&
            memcmp(first->ai_addr, found->ai_addr, found->ai_addrlen) == 0)
            return true;
    }
    return false;
}

/* A name may stand for an address that this machine lacks, as localhost does without IPv6. */
static const char *open_each(struct endpoints *endpoints, struct addrinfo *first, bool is_tls)
{
    const struct addrinfo *opened = NULL;
    for (struct addrinfo *found = first; found; found = found->ai_next) {
        if (opened)
            *port_of(found) = *port_of(opened);
        if (is_repeated(first, found))
            continue;
        struct endpoint endpoint = {.socket = -1, .is_tls = is_tls, .directory = -1};
        if (keep(endpoints, &endpoint, bind_tcp(&endpoint, found)))
            opened = found;
        else if (errno != EADDRNOTAVAIL && errno != EAFNOSUPPORT)
            return strerror(errno);
    }
    return opened ? NULL : strerror(errno);
}

static const char *open_tcp(struct endpoints *endpoints, const struct address *address,
                            const struct endpoint_rules *rules)
{
    if (address->is_tls && rules->tls_obstacle)
        return rules->tls_obstacle;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(address->host, address->port, &hints, &found);
    if (failure)
        return failure == EAI_SYSTEM ? strerror(errno) : gai_strerror(failure);
    const char *problem = "beyond loopback a token is needed. Write a secret to a file, as with `head -c 32 "
                          "/dev/urandom | base64 >FILE`, and pass --token-file FILE. To let in everyone who "
                          "can reach the port, pass --allow-unauthenticated";
    bool only_loopback = address->is_tls ? rules->only_loopback_with_tls : rules->only_loopback;
    if (!only_loopback || are_loopback(found))
        problem = open_each(endpoints, found, address->is_tls);
    freeaddrinfo(found);
    return problem;
}

bool endpoints_open(struct endpoints *endpoints, struct bytes text, const struct endpoint_rules *rules,
                    struct error *error)
{
    struct address address;
    if (!address_parse(text, &address, error))
        return false;
    size_t first = endpoints->count;
    const char *problem = address.is_unix ? open_unix(endpoints, &address.local, rules->socket_mode)
                                          : open_tcp(endpoints, &address, rules);
    for (size_t i = first; i < endpoints->count; i++)
        endpoints->items[i].protocol = rules->protocol;
    return !problem || error_set(error, "cannot listen on %s: %s", excerpt_of(text).text, problem);
}

bool endpoints_open_default(struct endpoints *endpoints, const struct endpoint_rules *rules,
                            struct error *error)
{
    const char *directory = getenv("XDG_RUNTIME_DIR");
    if (!directory || !*directory) {
        directory = DEFAULT_DIRECTORY;
        if (mkdir(directory, 0755) != 0 && errno != EEXIST)
            return error_set(error, "cannot make %s for the socket: %s; name another place with --listen",
                             directory, strerror(errno));
    }
    struct buffer text = {0};
    buffer_printf(&text, UNIX_PREFIX "%s/hayrake.sock", directory);
    bool opened =
        text.failed ? error_no_memory(error) : endpoints_open(endpoints, buffer_bytes(&text), rules, error);
    buffer_fini(&text);
    return opened;
}
