/* Counts a plain file in spans, on as many workers as come. */
#ifndef HAYRAKE_ENGINE_SPANS_H
#define HAYRAKE_ENGINE_SPANS_H

#include "server/engine/scan.h"

/* Adds the tasks, the last of which finishes the scan. False, with the scan's outcome set, when out of
 * memory. */
bool spans_start(struct scan *scan, struct worker *worker);

#endif
