/* The quick way through an object: from one stop of its key index to the next. */
#ifndef HAYRAKE_LAYOUTS_JSON_JSON_WALK_H
#define HAYRAKE_LAYOUTS_JSON_JSON_WALK_H

#include "server/layouts/scan/scanner.h"

/* Gives the scanner the fields of the object that `text` is, as the parser would. Returns false, and leaves
 * the event with no values, if the object is not valid, has a key with an escape, or cannot be indexed.
 * Objects are not listed. */
bool json_walk(struct scanner *scanner, struct bytes text);

#endif
