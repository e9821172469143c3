/* Reads and compares addresses. Any thread. */
#include "proto/base/ip_range.h"

#include <arpa/inet.h>

#include "proto/base/digits.h"

#define IPV4_BITS 32

/* Tells how many bits the spelling has, or 0 if it is no address. */
static unsigned parse_address(struct bytes text, uint8_t address[IP_ADDRESS_BITS / 8])
{
    static const uint8_t mapped[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    char copy[INET6_ADDRSTRLEN];
    if (text.size < 2 || text.size >= sizeof copy || memchr(text.data, 0, text.size))
        return 0;
    *(char *)mempcpy(copy, text.data, text.size) = 0;
    memcpy(address, mapped, sizeof mapped);
    if (inet_pton(AF_INET, copy, address + sizeof mapped) == 1)
        return IPV4_BITS;
    return inet_pton(AF_INET6, copy, address) == 1 ? IP_ADDRESS_BITS : 0;
}

bool ip_range_parse(struct bytes text, struct ip_range *range)
{
    const uint8_t *slash = text.size > 0 ? memchr(text.data, '/', text.size) : NULL;
    size_t size = slash ? (size_t)(slash - text.data) : text.size;
    unsigned spelt = parse_address(bytes_first(text, size), range->address);
    uint64_t bits = spelt;
    text = bytes_after(text, size + (slash != NULL));
    if (spelt == 0 || (slash && (!digits_take(&text, 10, &bits) || text.size > 0 || bits > spelt)))
        return false;
    range->bits = IP_ADDRESS_BITS - spelt + (unsigned)bits;
    return true;
}

bool ip_range_holds(const struct ip_range *range, struct bytes address)
{
    uint8_t bytes[IP_ADDRESS_BITS / 8];
    size_t whole = range->bits / 8;
    return parse_address(address, bytes) > 0 && memcmp(bytes, range->address, whole) == 0 &&
           (range->bits % 8 == 0 || (bytes[whole] ^ range->address[whole]) >> (8 - range->bits % 8) == 0);
}
