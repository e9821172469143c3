/* How decoders share their part of the memory quota. Runs on any worker. */
#include "server/decode/budget.h"

#include "proto/base/text.h"
#include "server/system/invariant.h"

/* Optional memory fits in this part of the budget, so that it does not crowd out what a decoder must have. */
#define SPARE_PART 4
/* While files that wait hold more than this part, no other begins, or they would pile up until none fits. */
#define IDLE_PART 8

void budget_init(struct budget *budget, struct quota *parent, uint64_t limit_bytes)
{
    *budget = (struct budget){.lock = PTHREAD_MUTEX_INITIALIZER};
    quota_init(&budget->quota, parent, "--decoder-budget", limit_bytes);
}

void budget_fini(struct budget *budget)
{
    INVARIANT(budget->idle_bytes == 0);
    quota_fini(&budget->quota);
    pthread_mutex_destroy(&budget->lock);
}

static struct budget *lock_budget(struct account *account)
{
    account->held.quota = &account->budget->quota;
    pthread_mutex_lock(&account->budget->lock);
    return account->budget;
}

static void unlock_budget(struct budget *budget)
{
    INVARIANT(budget->idle_bytes <= budget->quota.used_bytes);
    pthread_mutex_unlock(&budget->lock);
}

static void set_idle(struct account *account, uint64_t bytes)
{
    struct budget *budget = account->budget;
    bool has_fallen = bytes < account->idle_bytes;
    budget->idle_bytes += bytes - account->idle_bytes;
    account->idle_bytes = bytes;
    if (has_fallen)
        wait_list_wake(quota_releases(&budget->quota));
}

/* A file may wait only for what other decoders hold, since memory outside the budget may be kept until this
 * very file is done. If it holds memory itself, its need must also fit beside all that waiting files hold. So
 * the last one to wait can always go on, and there is no deadlock. */
static bool start_waiting(struct account *account, uint64_t bytes)
{
    struct budget *budget = account->budget;
    uint64_t held = account->held.bytes;
    uint64_t idle = held > 0 ? budget->idle_bytes - account->idle_bytes + held : 0;
    uint64_t room = quota_room(&budget->quota, held + bytes);
    bool may_wait = account->blocking_calls == 0 && bytes <= room && idle <= room - bytes;
    set_idle(account, may_wait ? held : 0);
    return may_wait;
}

static bool must_let_others_finish(const struct account *account, uint64_t bytes)
{
    uint64_t capacity = quota_capacity(&account->budget->quota);
    return account->held.bytes == 0 && account->blocking_calls == 0 && bytes <= capacity &&
           account->budget->idle_bytes > capacity / IDLE_PART;
}

static bool resize(struct lease *lease, uint64_t bytes, bool (*reserve)(struct reservation *, uint64_t))
{
    struct account *account = lease->account;
    INVARIANT(lease->bytes <= account->held.bytes);
    if (bytes == lease->bytes)
        return true;
    if (!reserve(&account->held, account->held.bytes - lease->bytes + bytes))
        return false;
    set_idle(account, 0);
    lease->bytes = bytes;
    return true;
}

static enum grant require(struct lease *lease, uint64_t bytes, const char *name, struct outcome *outcome)
{
    struct account *account = lease->account;
    if (must_let_others_finish(account, bytes))
        return GRANT_WAIT;
    if (resize(lease, bytes, reservation_resize))
        return GRANT_GIVEN;
    (void)resize(lease, 0, reservation_resize);
    if (start_waiting(account, bytes))
        return GRANT_WAIT;
    (void)reservation_fail(&account->held, name, bytes, outcome);
    return GRANT_REFUSED;
}

enum grant lease_require(struct lease *lease, uint64_t bytes, const char *name, struct outcome *outcome)
{
    struct account *account = lease->account;
    if (bytes > account->decoder_bytes) {
        outcome_set(outcome, STATUS_LIMIT, "%s needs %s of memory, more than --max-decoder-memory (%s)", name,
                    excerpt_of_size(bytes).text, excerpt_of_size(account->decoder_bytes).text);
        return GRANT_REFUSED;
    }
    if (bytes <= lease->bytes)
        return GRANT_GIVEN;
    struct budget *budget = lock_budget(account);
    enum grant grant = require(lease, bytes, name, outcome);
    unlock_budget(budget);
    return grant;
}

bool lease_try_spare(struct lease *lease, uint64_t bytes)
{
    if (bytes <= lease->bytes)
        return true;
    struct budget *budget = lock_budget(lease->account);
    bool is_given =
        bytes <= lease->account->decoder_bytes &&
        budget->quota.used_bytes + bytes - lease->bytes <= quota_capacity(&budget->quota) / SPARE_PART &&
        resize(lease, bytes, reservation_try_spare);
    unlock_budget(budget);
    return is_given;
}

void lease_release(struct lease *lease)
{
    if (lease->bytes == 0)
        return;
    struct budget *budget = lock_budget(lease->account);
    (void)resize(lease, 0, reservation_resize);
    unlock_budget(budget);
}
