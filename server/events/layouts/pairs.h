/* `key=value` pairs among other text. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_PAIRS_H
#define HAYRAKE_EVENTS_LAYOUTS_PAIRS_H

#include "server/events/layouts/scanner.h"

static inline bool is_key_byte(uint8_t byte)
{
    return ascii_is_alnum(byte) || byte == '_' || byte == '.' || byte == '-' || byte == '@' || byte >= 0x80;
}

/* Gives the scanner the pairs anywhere in one line. Punctuation that ends a value, as in "(a=1, b=2)", is no
 * part of it, and the parameters of a URL are no pairs. */
void pairs_scan(struct scanner *scanner, struct bytes line);

#endif
