/* Request lines. One thread at a time. */
#include "server/events/layouts/request.h"

#define PROTOCOL_START " HTTP/"

void request_scan_url(struct scanner *scanner, struct bytes url)
{
    scanner_put_known(scanner, KNOWN_URL, url);
    if (scanner_wants(scanner, KNOWN_BIT(KNOWN_PATH)))
        scanner_put_known(scanner, KNOWN_PATH, take_until(&url, '?'));
}

/* Takes " HTTP/1.1" or " HTTP/2" off the end, so that a URL may hold spaces. */
static struct bytes take_protocol(struct bytes *rest)
{
    for (size_t size = strlen(" HTTP/1.1"); size >= strlen(" HTTP/2"); size -= 2) {
        if (rest->size < size || memcmp(end_of(*rest) - size, PROTOCOL_START, strlen(PROTOCOL_START)) != 0)
            continue;
        rest->size -= size;
        return (struct bytes){end_of(*rest) + 1, size - 1};
    }
    return (struct bytes){0};
}

void request_scan(struct scanner *scanner, struct bytes request)
{
    size_t size = 0;
    while (size < request.size &&
           (ascii_is_letter(request.data[size]) || request.data[size] == '-' || request.data[size] == '_'))
        size++;
    if (size == 0 || size == request.size || request.data[size] != ' ')
        return;
    struct bytes rest = bytes_after(request, size), protocol = take_protocol(&rest);
    struct bytes url = without_blanks(rest);
    scanner_put_known(scanner, KNOWN_METHOD, bytes_first(request, size));
    if (url.size > 0)
        request_scan_url(scanner, url);
    scanner_put_known(scanner, KNOWN_PROTOCOL, protocol);
}
