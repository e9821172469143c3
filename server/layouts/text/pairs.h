/* `key=value` pairs among other text. */
#ifndef HAYRAKE_LAYOUTS_TEXT_PAIRS_H
#define HAYRAKE_LAYOUTS_TEXT_PAIRS_H

#include "server/layouts/scan/scanner.h"

static inline bool is_key_byte(uint8_t byte)
{
    return ascii_is_alnum(byte) || byte == '_' || byte == '.' || byte == '-' || byte == '@' || byte >= 0x80;
}

/* Gives the scanner the pairs anywhere in one line. Punctuation that ends a value, as in "(a=1, b=2)", is no
 * part of it, and the parameters of a URL are no pairs. */
void pairs_scan(struct scanner *scanner, struct bytes line);

/* Where a value with no quotes ends, whose first word ends at `stop`. A date goes on with its clock, and so
 * does a list of numbers such as "0.1, 0.2 : 0.3" if another pair or the end of the line follows it. */
const uint8_t *pairs_value_end(const uint8_t *start, const uint8_t *stop, const uint8_t *end);

/* A few words may follow a value and be its own. The later kinds make that likelier. */
enum value_cut {
    VALUE_NOT_CUT,
    CUT_AT_END,
    CUT_BEFORE_PAIR,
    CUT_BEFORE_COMMA
};
enum value_cut pairs_find_cut(struct bytes value, const uint8_t *end);

#endif
