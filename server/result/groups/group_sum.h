/* The sum of many groups, for a total or for the rest that --top leaves out. It counts their distinct values
 * where they lie, so it can be read but not added to or encoded. One thread uses it. */
#ifndef HAYRAKE_RESULT_GROUPS_GROUP_SUM_H
#define HAYRAKE_RESULT_GROUPS_GROUP_SUM_H

#include "server/result/groups/groups.h"

/* A group's cells are prefetched this many groups before it is added. */
#define GROUP_SUM_LEAD 8

struct group_sum {
    /* After group_sum_finish(), for group_number(). */
    struct groups *groups;
    struct group *total;

    /* Private. */
    struct buffer members; /* their addresses, if they have distinct values */
    const struct group *waiting[GROUP_SUM_LEAD];
    size_t next; /* of those */
};

/* group_sum_fini() must follow. */
void group_sum_init(struct group_sum *sum, const struct group_shape *shape);
void group_sum_fini(struct group_sum *sum);

/* `group` stays as it is until the last group_sum_finish(). NULL adds nothing. */
void group_sum_add(struct group_sum *sum, const struct group *group);
/* False if memory ran out at any step. More may be added, and the sum finished again. */
bool group_sum_finish(struct group_sum *sum);

#endif
