/* The rules whose fields the log names itself. Neither replaces a field that the event already has. */
#ifndef HAYRAKE_LAYOUTS_DESCRIBED_NAMED_PAIRS_H
#define HAYRAKE_LAYOUTS_DESCRIBED_NAMED_PAIRS_H

#include "server/layouts/scanner.h"

/* `words` are those of a RULE_PAIRS. A value is in quotes, or runs to the end of its line or to a separator
 * that another key follows. */
void named_pairs_scan(struct scanner *scanner, struct bytes words, struct bytes text);

/* `array` is JSON: objects with a "key" and a "value", which may lie in an object that names its type. Each
 * gives the fields KEY and `name`.KEY. */
void named_attributes_scan(struct scanner *scanner, struct bytes name, struct bytes array);

#endif
