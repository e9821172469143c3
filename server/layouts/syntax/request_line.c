/* Request lines and addresses. Any thread. */
#include "server/layouts/syntax/request_line.h"

#define PROTOCOL_START " HTTP/"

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

struct request_line request_split(struct bytes request)
{
    size_t size = method_size(request);
    if (size == 0 || request.data[0] == '-' || size == request.size || request.data[size] != ' ')
        return (struct request_line){0};
    struct bytes rest = bytes_after(request, size), protocol = take_protocol(&rest);
    struct bytes url = without_blanks(rest);
    return (struct request_line){bytes_first(request, size), url.size > 0 ? url : (struct bytes){0},
                                 protocol};
}

struct bytes request_without_origin(struct bytes url)
{
    size_t size = 0;
    while (size < url.size && ascii_is_letter(url.data[size]))
        size++;
    struct bytes rest = bytes_after(url, size);
    if (size == 0 || !bytes_take_prefix(&rest, "://"))
        return url;
    while (rest.size > 0 && rest.data[0] != '/' && rest.data[0] != '?')
        rest = bytes_after(rest, 1);
    return rest.size > 0 && rest.data[0] == '/' ? rest : bytes_of("/");
}

bool request_is_bare_address(struct bytes word)
{
    size_t colons = 0, others = 0;
    for (size_t i = 0; i < word.size; i++) {
        colons += word.data[i] == ':';
        others += !ascii_is_digit(word.data[i]) && word.data[i] != '.';
    }
    return word.size > 0 && (others == 0 || (colons >= 2 && word.data[0] != '['));
}

struct bytes request_without_port(struct bytes host)
{
    size_t size = host.size;
    while (size > 0 && ascii_is_digit(host.data[size - 1]))
        size--;
    bool has_port =
        size > 1 && size < host.size && host.data[size - 1] == ':' && !request_is_bare_address(host);
    return has_port ? bytes_first(host, size - 1) : host;
}

struct bytes request_client(struct bytes addresses)
{
    struct bytes client = request_without_port(take_until(&addresses, ','));
    bool in_brackets = client.size > 2 && client.data[0] == '[' && client.data[client.size - 1] == ']';
    return in_brackets ? (struct bytes){client.data + 1, client.size - 2} : client;
}
