/* Listening sockets, bound at the start, before the process confines itself. For the main thread alone. */
#ifndef HAYRAKE_NET_ENDPOINT_H
#define HAYRAKE_NET_ENDPOINT_H

#include <sys/socket.h>
#include <sys/types.h>

#include "proto/resp/address.h"

struct endpoint {
    int socket;
    const struct protocol *protocol; /* of its sessions, or NULL for the metrics */
    bool is_tls;
    char name[sizeof "unix:" +
              sizeof(struct sockaddr_un)]; /* as a client would write it, with the real port */

    /* A Unix socket's file, to remove it later. */
    int directory; /* or -1 */
    dev_t device;
    ino_t inode;
};

/* A zeroed list is empty. */
struct endpoints {
    struct endpoint *items;
    size_t count;
};

struct endpoint_rules {
    bool only_loopback, only_loopback_with_tls; /* nothing would tell who a client is */
    const char *tls_obstacle;                   /* why a tls: address is refused, or NULL */
    mode_t socket_mode;
    const struct protocol *protocol;
};

/* Adds an endpoint for each address that `text` stands for. It changes the umask for a moment. */
bool endpoints_open(struct endpoints *endpoints, struct bytes text, const struct endpoint_rules *rules,
                    struct error *error);
/* The same for hayrake.sock in $XDG_RUNTIME_DIR, or else in /run/hayrake. */
bool endpoints_open_default(struct endpoints *endpoints, const struct endpoint_rules *rules,
                            struct error *error);
bool endpoints_have_tls(const struct endpoints *endpoints);
/* Removes their files too, and leaves the list empty. */
void endpoints_close(struct endpoints *endpoints);

/* Writes HOST:PORT or [IPV6]:PORT. */
void endpoint_write_name(const struct sockaddr *address, socklen_t size, char *name, size_t name_size);

#endif
