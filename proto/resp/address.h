/* Where a daemon listens: unix:PATH, HOST:PORT or [IPV6]:PORT, and the last two with tls: before them. */
#ifndef HAYRAKE_RESP_ADDRESS_H
#define HAYRAKE_RESP_ADDRESS_H

#include <sys/un.h>

#include "proto/base/bytes.h"
#include "proto/base/error.h"

#define ADDRESS_TLS_PREFIX "tls:"

/* Each text ends in a NUL. `host` and `port` are ready for getaddrinfo(), and `local` for connect(). */
struct address {
    bool is_unix, is_tls;
    struct sockaddr_un local; /* if is_unix */
    char host[256];           /* a name or a numeric address, without brackets */
    char port[sizeof "65535"];
};

/* Port 0 is accepted: to a listener it means any free port. */
bool address_parse(struct bytes text, struct address *address, struct error *error);

#endif
