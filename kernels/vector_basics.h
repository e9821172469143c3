/* What the sources of all vector tiers share. vector_loops.h says what a tier defines first. */
#ifndef HAYRAKE_KERNELS_VECTOR_BASICS_H
#define HAYRAKE_KERNELS_VECTOR_BASICS_H

#include <string.h>

#include "kernels/tiers.h"

#define INLINED VECTOR_TARGET static inline __attribute__((always_inline))

#define VECTORS_PER_STEP (SEPARATOR_STEP_BYTES / sizeof(vector))

INLINED vector vector_load(const uint8_t *at)
{
    vector loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

#endif
