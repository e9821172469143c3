/* The bound on the program's memory. Runs on any thread, and takes a lock only when memory is short. */
#include "proto/base/quota.h"

#include "proto/base/invariant.h"
#include "proto/base/text.h"

/* The part of the top quota, as a divisor, that spare reservations must leave free. */
#define SPARE_PART 4
/* For what is never reserved: code and libraries, small allocations and the allocator's slack. */
#define BASE_HEADROOM_BYTES (16 * MIB)
#define HEADROOM_PART 8
/* A count's working buffers are no larger than this. They may use a part of what is set aside, so that a
 * count that has waited for its decoder's memory does not then fail for want of a little more. */
#define WORKING_BYTES (512 * KIB)
#define WORKING_PART 8
/* The headroom covers this much of the allocator's idle pages, so that a purge is seldom needed. */
#define IDLE_HEADROOM_BYTES (6 * MIB)

static struct quota program_quota = {
    .option = "--max-memory",
    .limit_bytes = UINT64_MAX,
    .releases = WAIT_LIST_INITIALIZER(program_quota.releases),
    .reclaim_lock = PTHREAD_MUTEX_INITIALIZER,
    .purge_lock = PTHREAD_MUTEX_INITIALIZER,
};

static uint64_t less_or_zero(uint64_t from, uint64_t amount)
{
    return from > amount ? from - amount : 0;
}

static struct quota *top_of(struct quota *quota)
{
    while (quota->parent)
        quota = quota->parent;
    return quota;
}

struct quota *quota_top(void)
{
    return &program_quota;
}

void quota_init(struct quota *quota, struct quota *parent, const char *option, uint64_t limit_bytes)
{
    *quota = (struct quota){.parent = parent,
                            .option = option,
                            .limit_bytes = limit_bytes,
                            .reclaim_lock = PTHREAD_MUTEX_INITIALIZER,
                            .purge_lock = PTHREAD_MUTEX_INITIALIZER};
    wait_list_init(&quota->releases);
}

uint64_t quota_headroom_bytes(uint64_t limit_bytes)
{
    return BASE_HEADROOM_BYTES + limit_bytes / HEADROOM_PART;
}

void quota_set_top(uint64_t limit_bytes, uint64_t fixed_bytes)
{
    uint64_t wanted_bytes = quota_headroom_bytes(limit_bytes) + fixed_bytes;
    /* In a very small cgroup, trying is better than refusing everything. */
    uint64_t most_bytes = limit_bytes / 4 * 3;
    program_quota.limit_bytes = limit_bytes;
    quota_set_aside(&program_quota, wanted_bytes < most_bytes ? wanted_bytes : most_bytes);
}

void quota_fini(struct quota *quota)
{
    INVARIANT(quota->used_bytes == quota->set_aside_bytes && LIST_EMPTY(&quota->reclaimers));
    wait_list_fini(&quota->releases);
    pthread_mutex_destroy(&quota->reclaim_lock);
    pthread_mutex_destroy(&quota->purge_lock);
}

void quota_set_aside(struct quota *quota, uint64_t bytes)
{
    INVARIANT(!quota->parent);
    quota->used_bytes += bytes - quota->set_aside_bytes;
    quota->set_aside_bytes = bytes;
}

void quota_set_purge(struct quota *quota, uint64_t (*purge)(void))
{
    INVARIANT(!quota->parent);
    quota->purge = purge;
}

void quota_add_reclaimer(struct quota *quota, struct reclaimer *reclaimer)
{
    struct quota *top = top_of(quota);
    pthread_mutex_lock(&top->reclaim_lock);
    LIST_INSERT_HEAD(&top->reclaimers, reclaimer, link);
    pthread_mutex_unlock(&top->reclaim_lock);
}

void quota_remove_reclaimer(struct quota *quota, struct reclaimer *reclaimer)
{
    struct quota *top = top_of(quota);
    pthread_mutex_lock(&top->reclaim_lock);
    LIST_REMOVE(reclaimer, link);
    pthread_mutex_unlock(&top->reclaim_lock);
}

struct wait_list *quota_releases(struct quota *quota)
{
    return &top_of(quota)->releases;
}

bool quota_is_spent(const struct quota *quota)
{
    for (; quota; quota = quota->parent) {
        if (quota->used_bytes > quota->limit_bytes)
            return true;
    }
    return false;
}

uint64_t quota_shortages(const struct quota *quota)
{
    uint64_t shortages = 0;
    for (; quota; quota = quota->parent)
        shortages += quota->shortages;
    return shortages;
}

/* How far a reservation of `bytes` may fill one level. */
static uint64_t ceiling_for(const struct quota *level, uint64_t bytes, bool is_spare)
{
    if (level->parent || (!is_spare && bytes <= QUOTA_EVERYDAY_BYTES))
        return level->limit_bytes;
    return level->limit_bytes - level->limit_bytes / (is_spare ? SPARE_PART : QUOTA_EVERYDAY_PART);
}

static bool could_ever_hold(const struct quota *level, uint64_t bytes)
{
    return bytes <= less_or_zero(ceiling_for(level, bytes, false), level->set_aside_bytes);
}

bool quota_can_spare(uint64_t bytes)
{
    return bytes <= less_or_zero(ceiling_for(&program_quota, bytes, true), program_quota.used_bytes);
}

uint64_t quota_capacity(const struct quota *quota)
{
    uint64_t least = UINT64_MAX;
    for (; quota; quota = quota->parent) {
        uint64_t capacity = less_or_zero(ceiling_for(quota, UINT64_MAX, false), quota->set_aside_bytes);
        least = capacity < least ? capacity : least;
    }
    return least;
}

uint64_t quota_room(const struct quota *quota, uint64_t bytes)
{
    uint64_t least = UINT64_MAX, inside = quota->used_bytes;
    for (const struct quota *level = quota; level; level = level->parent) {
        uint64_t outside = level == quota ? level->set_aside_bytes : less_or_zero(level->used_bytes, inside);
        outside += less_or_zero(level->fragmented_bytes, IDLE_HEADROOM_BYTES);
        uint64_t room = less_or_zero(ceiling_for(level, bytes, false), outside);
        least = room < least ? room : least;
    }
    return least;
}

/* The most that the allocator may be holding unused, beyond what the headroom covers. */
static uint64_t idle_bytes(const struct quota *level)
{
    return less_or_zero(level->released_bytes + level->fragmented_bytes, IDLE_HEADROOM_BYTES);
}

static bool take_if_free(struct quota *level, uint64_t more, uint64_t ceiling)
{
    uint64_t used = level->used_bytes;
    do {
        if (more > less_or_zero(ceiling, used + idle_bytes(level)))
            return false;
    } while (!atomic_compare_exchange_weak(&level->used_bytes, &used, used + more));
    return true;
}

static bool try_take(struct quota *level, uint64_t more, uint64_t ceiling)
{
    if (take_if_free(level, more, ceiling))
        return true;
    if (!level->purge)
        return false;
    pthread_mutex_lock(&level->purge_lock);
    uint64_t released = level->released_bytes;
    if (released > 0 && idle_bytes(level) > 0) {
        level->fragmented_bytes = level->purge();
        level->released_bytes -= released;
    }
    bool is_taken = take_if_free(level, more, ceiling);
    pthread_mutex_unlock(&level->purge_lock);
    return is_taken;
}

static bool take_with_reclaim(struct quota *top, uint64_t more, uint64_t ceiling)
{
    pthread_mutex_lock(&top->reclaim_lock);
    bool is_taken = try_take(top, more, ceiling);
    for (struct reclaimer *cache = LIST_FIRST(&top->reclaimers); cache && !is_taken;
         cache = LIST_NEXT(cache, link)) {
        cache->reclaim(cache, less_or_zero(top->used_bytes + idle_bytes(top) + more, ceiling));
        is_taken = try_take(top, more, ceiling);
    }
    pthread_mutex_unlock(&top->reclaim_lock);
    return is_taken;
}

/* From `level` up to, but not including, `end`. */
static void give_back(struct quota *level, const struct quota *end, uint64_t bytes)
{
    for (; level != end; level = level->parent) {
        if (level->purge)
            level->released_bytes += bytes;
        uint64_t before = atomic_fetch_sub(&level->used_bytes, bytes);
        INVARIANT(before >= bytes + level->set_aside_bytes);
    }
}

static struct quota *quota_of(const struct reservation *reservation)
{
    return reservation->quota ? reservation->quota : &program_quota;
}

/* Sets the size whatever the limits are. */
static void force(struct reservation *reservation, uint64_t bytes)
{
    uint64_t before = reservation->bytes;
    reservation->bytes = bytes;
    if (bytes > before) {
        for (struct quota *level = quota_of(reservation); level; level = level->parent)
            level->used_bytes += bytes - before;
    } else if (bytes < before) {
        give_back(quota_of(reservation), NULL, before - bytes);
        wait_list_wake(quota_releases(quota_of(reservation)));
    }
}

/* Takes `more` from one level, for a reservation that then has `bytes`. */
static bool take(struct quota *level, uint64_t more, uint64_t bytes, bool is_spare)
{
    uint64_t ceiling = ceiling_for(level, bytes, is_spare);
    if (try_take(level, more, ceiling))
        return true;
    if (is_spare || level->parent || !could_ever_hold(level, bytes))
        return false;
    return take_with_reclaim(level, more, ceiling) ||
           (bytes <= WORKING_BYTES &&
            take_if_free(level, more, ceiling + level->set_aside_bytes / WORKING_PART));
}

/* The top is asked last, so that no cache is emptied for what a narrower limit refuses. Returns the level
 * that refused, or NULL. */
static struct quota *grow(struct reservation *reservation, uint64_t bytes, bool is_spare)
{
    uint64_t more = bytes - reservation->bytes;
    for (struct quota *level = quota_of(reservation); level; level = level->parent) {
        if (!take(level, more, bytes, is_spare)) {
            give_back(quota_of(reservation), level, more);
            return level;
        }
    }
    reservation->bytes = bytes;
    return NULL;
}

bool reservation_resize(struct reservation *reservation, uint64_t bytes)
{
    if (bytes <= reservation->bytes || bytes <= QUOTA_SMALL_BYTES) {
        force(reservation, bytes);
        return true;
    }
    struct quota *refuser = grow(reservation, bytes, false);
    if (refuser) {
        refuser->shortages++;
        reservation->refuser = refuser;
    }
    return !refuser;
}

bool reservation_add(struct reservation *reservation, uint64_t bytes)
{
    return reservation_resize(reservation, reservation->bytes + bytes);
}

bool reservation_record(struct reservation *reservation, uint64_t bytes)
{
    if (reservation_resize(reservation, bytes))
        return true;
    force(reservation, bytes);
    return false;
}

bool reservation_try_spare(struct reservation *reservation, uint64_t bytes)
{
    if (bytes > reservation->bytes)
        return !grow(reservation, bytes, true);
    force(reservation, bytes);
    return true;
}

bool reservation_explain(const struct reservation *reservation, const char *what, uint64_t bytes,
                         struct error *error)
{
    const struct quota *level = reservation->refuser;
    INVARIANT(level);
    return error_set(error, "%s needs %s of memory, more than %s%s (%s)", what, excerpt_of_size(bytes).text,
                     bytes <= level->limit_bytes ? "is left of " : "", level->option,
                     excerpt_of_size(level->limit_bytes).text);
}

bool reservation_fail(const struct reservation *reservation, const char *what, uint64_t bytes,
                      struct outcome *outcome)
{
    struct error error;
    (void)reservation_explain(reservation, what, bytes, &error);
    outcome_set(outcome, STATUS_LIMIT, "%s", error.text);
    return false;
}
