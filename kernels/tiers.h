/* What each tier offers to the dispatch table. Each `_install` overwrites the entries that it improves, and
 * may be called only on a CPU that has its instructions. */
#ifndef HAYRAKE_KERNELS_TIERS_H
#define HAYRAKE_KERNELS_TIERS_H

#include "kernels/kernels.h"

void scalar_install(struct kernels *kernels);

#endif
