/* Reserves the memory of a job's groups, which --max-group-memory bounds, from --max-memory too. Safe on any
 * thread. */
#ifndef HAYRAKE_ENGINE_GROUP_QUOTA_H
#define HAYRAKE_ENGINE_GROUP_QUOTA_H

#include "proto/base/quota.h"
#include "proto/result/groups/allowance.h"

struct group_quota {
    pthread_mutex_t lock;
    struct reservation memory;
};

/* Makes `allowance`, which holds nothing yet, draw on `quota`. */
void group_quota_init(struct group_quota *groups, struct allowance *allowance, struct quota *quota);
/* After every table of the allowance has been freed. */
void group_quota_fini(struct group_quota *groups);

#endif
