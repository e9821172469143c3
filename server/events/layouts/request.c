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

/* Most methods are up to seven capitals, which are measured without a loop, since they vary unpredictably. */
static size_t method_size(struct bytes request)
{
    size_t size = 0;
    if (request.size >= 8) {
        uint64_t bytes = load_eight(request.data);
        uint64_t capitals = (bytes + EVERY_BYTE(0x80 - 'A')) & ~(bytes + EVERY_BYTE(0x7f - 'Z')) & ~bytes;
        size = (unsigned)__builtin_ctzll((~capitals & EVERY_BYTE(0x80)) | UINT64_C(1) << 63) / 8;
    }
    while (size < request.size && request.data[size] != ' ' &&
           (ascii_is_letter(request.data[size]) || request.data[size] == '-' || request.data[size] == '_'))
        size++;
    return size;
}

void request_scan(struct scanner *scanner, struct bytes request)
{
    size_t size = method_size(request);
    if (size == 0 || size == request.size || request.data[size] != ' ')
        return;
    struct bytes rest = bytes_after(request, size), protocol = take_protocol(&rest);
    struct bytes url = without_blanks(rest);
    scanner_put_known(scanner, KNOWN_METHOD, bytes_first(request, size));
    if (url.size > 0)
        request_scan_url(scanner, url);
    scanner_put_known(scanner, KNOWN_PROTOCOL, protocol);
}
