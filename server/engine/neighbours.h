/* Completes the context of examples that lay near the edge of a span, by reading around them. For the worker
 * that holds the scan. */
#ifndef HAYRAKE_ENGINE_NEIGHBOURS_H
#define HAYRAKE_ENGINE_NEIGHBOURS_H

#include "server/engine/scan.h"

/* For a plain file whose events can be told from the middle, once its aggregate has all its spans. A failure
 * goes to its outcome. */
void neighbours_complete(struct scan *scan);

#endif
