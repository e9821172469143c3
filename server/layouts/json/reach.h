/* Names that go on inside a value: through the members of an array, and into text that is JSON. */
#ifndef HAYRAKE_LAYOUTS_JSON_REACH_H
#define HAYRAKE_LAYOUTS_JSON_REACH_H

#include "server/layouts/scanner.h"

/* Gives the scanner what the wanted names find in `value`, which is decoded. `first` is a target's `reach`.
 * A name that finds several values gets them as an array. */
void reach_into(struct scanner *scanner, size_t first, struct bytes value);

#endif
