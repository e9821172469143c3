/* Counts a file that must be read in order: a compressed file, an archive, or one with no size. */
#ifndef HAYRAKE_ENGINE_STREAM_H
#define HAYRAKE_ENGINE_STREAM_H

#include "server/engine/scan.h"

/* Adds the task, which finishes the scan. False, with the scan's outcome set, when out of memory. */
bool stream_start(struct scan *scan, struct worker *worker);

#endif
