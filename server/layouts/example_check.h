/* Runs the `example` and `expect` lines of a description. */
#ifndef HAYRAKE_LAYOUTS_EXAMPLE_CHECK_H
#define HAYRAKE_LAYOUTS_EXAMPLE_CHECK_H

#include "server/layouts/catalog.h"

/* Adds a line to `report` for each user's description: its first fault, or how much of it holds. Whether all
 * of them hold. */
bool examples_check(const struct layout_catalog *catalog, struct buffer *report);

#endif
