/* One reservation for all the tables of a job. Runs on any worker. */
#include "server/engine/group_quota.h"

#include "proto/base/invariant.h"

static bool on_reserve(void *context, uint64_t size)
{
    struct group_quota *groups = context;
    pthread_mutex_lock(&groups->lock);
    bool is_given = reservation_resize(&groups->memory, groups->memory.bytes + size);
    pthread_mutex_unlock(&groups->lock);
    return is_given;
}

static void on_release(void *context, uint64_t size)
{
    struct group_quota *groups = context;
    pthread_mutex_lock(&groups->lock);
    INVARIANT(size <= groups->memory.bytes);
    (void)reservation_resize(&groups->memory, groups->memory.bytes - size);
    pthread_mutex_unlock(&groups->lock);
}

void group_quota_init(struct group_quota *groups, struct allowance *allowance, struct quota *quota)
{
    *groups = (struct group_quota){.lock = PTHREAD_MUTEX_INITIALIZER, .memory.quota = quota};
    allowance->reserve = on_reserve;
    allowance->release = on_release;
    allowance->quota = groups;
}

void group_quota_fini(struct group_quota *groups)
{
    reservation_release(&groups->memory);
    pthread_mutex_destroy(&groups->lock);
}
