/* IP addresses in any spelling, and ranges of them. An IPv4 address is the IPv6 address that maps it. */
#ifndef HAYRAKE_BASE_IP_RANGE_H
#define HAYRAKE_BASE_IP_RANGE_H

#include "proto/base/bytes.h"

#define IP_ADDRESS_BITS 128

struct ip_range {
    uint8_t address[IP_ADDRESS_BITS / 8];
    unsigned bits; /* that all its addresses share */
};

/* An address, or a range such as 10.0.0.0/8. */
bool ip_range_parse(struct bytes text, struct ip_range *range);

/* False if the text is no address. */
bool ip_range_holds(const struct ip_range *range, struct bytes address);

#endif
