/* Parses the address of a daemon. Runs on any thread. */
#include "proto/resp/address.h"

#include <stdio.h>
#include <sys/socket.h>

#include "proto/base/digits.h"
#include "proto/base/text.h"

/* These return what is wrong, or NULL. */

static const char *parse_socket_path(struct bytes path, struct address *address)
{
    _Static_assert(sizeof address->local.sun_path == 108, "the message names the limit");
    if (path.size == 0)
        return "the socket's path is missing";
    if (path.size >= sizeof address->local.sun_path)
        return "a socket's path is at most 107 bytes long";
    address->is_unix = true;
    address->local.sun_family = AF_UNIX;
    memcpy(address->local.sun_path, path.data, path.size);
    return NULL;
}

static const char *parse_port(struct bytes digits, struct address *address)
{
    uint64_t port = 0;
    if (!digits_take(&digits, 10, &port) || digits.size || port > UINT16_MAX)
        return "the port must be a number from 0 to 65535";
    (void)snprintf(address->port, sizeof address->port, "%u", (uint16_t)port);
    return NULL;
}

static const char *parse_host(struct bytes host, struct address *address)
{
    if (host.size >= 2 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        host = bytes_first(bytes_after(host, 1), host.size - 2);
    else if (memchr(host.data, ':', host.size) || memchr(host.data, '[', host.size))
        return "an IPv6 address is written [IPV6]:PORT";
    if (host.size == 0)
        return "the host is missing; this machine alone is 127.0.0.1";
    if (host.size >= sizeof address->host)
        return "the host's name is too long";
    memcpy(address->host, host.data, host.size);
    return NULL;
}

static const char *parse(struct bytes text, struct address *address)
{
    static const char forms[] = "expected unix:PATH, HOST:PORT, [IPV6]:PORT or tls:HOST:PORT";
    if (text.size == 0 || memchr(text.data, 0, text.size))
        return forms;
    if (bytes_take_prefix(&text, "unix:"))
        return parse_socket_path(text, address);
    /* With no further colon, as in tls:7127, it is a host's name. */
    struct bytes rest = text;
    address->is_tls = bytes_take_prefix(&rest, ADDRESS_TLS_PREFIX) && memchr(rest.data, ':', rest.size);
    if (address->is_tls)
        text = rest;
    const uint8_t *colon = memrchr(text.data, ':', text.size);
    if (!colon || text.data[text.size - 1] == ']' || memchr(text.data, '/', text.size))
        return forms;
    size_t host_size = (size_t)(colon - text.data);
    const char *problem = parse_host(bytes_first(text, host_size), address);
    return problem ? problem : parse_port(bytes_after(text, host_size + 1), address);
}

bool address_parse(struct bytes text, struct address *address, struct error *error)
{
    *address = (struct address){0};
    const char *problem = parse(text, address);
    return !problem || error_set(error, "bad address '%s': %s", excerpt_of(text).text, problem);
}
