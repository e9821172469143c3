/* The inside of a table of groups, which only groups.c and groups_encoding.c see. */
#ifndef HAYRAKE_RESULT_GROUPS_GROUPS_PARTS_H
#define HAYRAKE_RESULT_GROUPS_GROUPS_PARTS_H

#include "server/result/groups/cells.h"
#include "server/result/groups/counts.h"
#include "server/result/groups/groups.h"
#include "server/result/groups/key_table.h"

/* A group is the payload of its entry. */
struct groups {
    const struct group_shape *shape;
    struct key_table table;
    struct group *total; /* NULL until an overlapping shape needs it */
    struct group_memory memory;
};

static inline void *group_cell(const struct group *group, const struct shaped_measure *measure)
{
    return (char *)group + measure->offset;
}

void groups_free_cells(struct groups *groups, const struct group *group);
/* Adds `source`, whose memory is charged to `groups`, and frees its cells even on failure. Of each pair of
 * cells, the lighter is the one to be copied. */
bool groups_absorb_group(struct groups *groups, struct group *target, struct group *source);

#endif
