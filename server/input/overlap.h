/* The files that a walk's earlier paths have led to, so that `logs logs/app.log` counts app.log once. One
 * thread uses a set at a time. */
#ifndef HAYRAKE_INPUT_OVERLAP_H
#define HAYRAKE_INPUT_OVERLAP_H

#include "proto/base/quota.h"
#include "server/input/place.h"

/* A zeroed set is empty. */
struct overlap {
    uint64_t argument; /* the walk raises it for each path that is named */

    /* Private. */
    void *files;
    struct reservation memory;
};

void overlap_fini(struct overlap *overlap);

/* Whether the file at `place` was met under an earlier argument. If not, it is kept if `keeps`, and a lack of
 * memory for that sets `outcome`. `roots` may be NULL. */
bool overlap_has(struct overlap *overlap, const struct place *place, uint64_t inode, bool keeps,
                 const struct roots *roots, struct outcome *outcome);

#endif
