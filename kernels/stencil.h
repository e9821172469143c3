/* Finding a short row of byte sets, such as the one that took=[0-9]{3} describes. The rules of kernels.h
 * apply. */
#ifndef HAYRAKE_KERNELS_STENCIL_H
#define HAYRAKE_KERNELS_STENCIL_H

#include "kernels/literal.h"

#define STENCIL_MAX_BYTES 32
#define STENCIL_PROBES 4

/* Zero it, add its places, then finish it. */
struct stencil {
    size_t size;
    struct probe probes[STENCIL_PROBES];
    bool folds;           /* some probe does */
    uint32_t places[256]; /* bit i of places[b] tells whether the byte b fits at place i */
};

/* The first start, not before `from`, at which the stencil fits wholly in the data; or LITERAL_NONE. */
typedef size_t stencil_find_fn(const struct stencil *stencil, const uint8_t *data, size_t size, size_t from);

void stencil_add_place(struct stencil *stencil, const bool members[256]);
/* It has at least one place. */
void stencil_finish(struct stencil *stencil);

/* For the tier that kernels_select() chose. */
stencil_find_fn *stencil_select(enum kernel_tier tier);

#endif
