/* The files that a walk's earlier paths have led to, so that `logs logs/app.log` counts app.log once. A
 * path that is spelled out twice is counted twice, as by wc. One thread uses a set at a time. */
#ifndef HAYRAKE_INPUT_OVERLAP_H
#define HAYRAKE_INPUT_OVERLAP_H

#include "proto/base/quota.h"
#include "server/input/place.h"

/* A zeroed set is empty. */
struct overlap {
    uint64_t argument; /* a hash of the path that was named last */
    void *files;
    struct reservation memory;
    bool has_given_up;
};

void overlap_fini(struct overlap *overlap);

/* The files from here on are those of this path. */
void overlap_begin_argument(struct overlap *overlap, const char *path);

/* Whether the file was met under another argument. If not, it is kept if `keeps`. A lack of memory
 * for that sets `outcome`, and the set then stays empty. `roots` may be NULL. */
bool overlap_has(struct overlap *overlap, const char *path, struct object_id id, bool keeps,
                 const struct roots *roots, struct outcome *outcome);

#endif
