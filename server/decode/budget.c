/* The memory that all decoders may hold together. Runs on any worker. */
#include "server/decode/budget.h"

#include "proto/base/text.h"

/* Optional memory fits in this share of the budget, so that it does not crowd out what a decoder must have.
 */
#define SPARE_SHARE 4
/* While files that wait hold more than this share, no other begins, or they would pile up until none fits. */
#define IDLE_SHARE 8

/* Returns what all the files that wait now hold. */
static uint64_t set_idle(struct account *account, uint64_t bytes)
{
    uint64_t change = bytes - account->idle_bytes;
    account->idle_bytes = bytes;
    return atomic_fetch_add(&account->budget->idle_bytes, change) + change;
}

static void stop_waiting(struct account *account)
{
    if (account->idle_bytes > 0)
        (void)set_idle(account, 0);
}

/* A file that holds memory may wait for more only if that fits beside all that waiting files hold. So the
 * last one to wait can always go on, and there is no deadlock. */
static bool start_waiting(struct account *account, uint64_t bytes)
{
    if (account->held_bytes == 0 ||
        set_idle(account, account->held_bytes) <= account->budget->limit_bytes - bytes)
        return true;
    stop_waiting(account);
    return false;
}

static bool must_let_others_finish(const struct account *account)
{
    return account->held_bytes == 0 && account->blocking_calls == 0 &&
           atomic_load(&account->budget->idle_bytes) > account->budget->limit_bytes / IDLE_SHARE;
}

static bool grow(struct lease *lease, uint64_t bytes, uint64_t ceiling)
{
    if (bytes <= lease->bytes)
        return true;
    struct budget *budget = lease->account->budget;
    uint64_t more = bytes - lease->bytes;
    uint64_t used = atomic_load(&budget->used_bytes);
    do {
        if (more > ceiling || used > ceiling - more)
            return false;
    } while (!atomic_compare_exchange_weak(&budget->used_bytes, &used, used + more));
    stop_waiting(lease->account);
    lease->account->held_bytes += more;
    lease->bytes = bytes;
    return true;
}

static enum grant refuse(struct outcome *outcome, const char *name, uint64_t bytes, const char *limit_name,
                         uint64_t limit_bytes)
{
    outcome_set(outcome, STATUS_LIMIT, "%s needs %s of memory, more than %s (%s)", name,
                excerpt_of_size(bytes).text, limit_name, excerpt_of_size(limit_bytes).text);
    return GRANT_REFUSED;
}

enum grant lease_require(struct lease *lease, uint64_t bytes, const char *name, struct outcome *outcome)
{
    struct account *account = lease->account;
    uint64_t budget_bytes = account->budget->limit_bytes;
    if (bytes > account->decoder_bytes)
        return refuse(outcome, name, bytes, "--max-decoder-memory", account->decoder_bytes);
    if (bytes > budget_bytes)
        return refuse(outcome, name, bytes, "--decoder-budget", budget_bytes);
    if (bytes == 0 || (!must_let_others_finish(account) && grow(lease, bytes, budget_bytes)))
        return GRANT_GIVEN;
    lease_release(lease);
    if (account->blocking_calls > 0 || !start_waiting(account, bytes))
        return refuse(outcome, name, bytes, "is left of --decoder-budget", budget_bytes);
    return GRANT_WAIT;
}

bool lease_try_spare(struct lease *lease, uint64_t bytes)
{
    struct account *account = lease->account;
    return bytes <= account->decoder_bytes && grow(lease, bytes, account->budget->limit_bytes / SPARE_SHARE);
}

void lease_release(struct lease *lease)
{
    if (lease->bytes == 0)
        return;
    stop_waiting(lease->account);
    atomic_fetch_sub(&lease->account->budget->used_bytes, lease->bytes);
    lease->account->held_bytes -= lease->bytes;
    lease->bytes = 0;
}
