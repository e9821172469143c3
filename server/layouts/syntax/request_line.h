/* The parts of an HTTP request line, and of a client's address. */
#ifndef HAYRAKE_LAYOUTS_SYNTAX_REQUEST_LINE_H
#define HAYRAKE_LAYOUTS_SYNTAX_REQUEST_LINE_H

#include "server/layouts/syntax/words.h"

/* A part that is absent has NULL `data`. */
struct request_line {
    struct bytes method, url, protocol;
};

/* What does not start with a method, such as a TLS handshake sent to a plain port, has no parts. */
struct request_line request_split(struct bytes request);

static inline struct bytes request_path(struct bytes url)
{
    return take_until(&url, '?');
}

/* What follows the scheme and the host of an absolute URL, as proxies log it. Any other URL stays. */
struct bytes request_without_origin(struct bytes url);

/* An IPv4 or IPv6 address, with no port. */
bool request_is_bare_address(struct bytes word);
struct bytes request_without_port(struct bytes host);
/* The first address of a list, without its port and its brackets. */
struct bytes request_client(struct bytes addresses);

#endif
