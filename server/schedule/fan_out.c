/* The fan-out. Helpers run only on_help(), and touch an item only while they have marked it busy. */
#include "server/schedule/fan_out.h"

#include "proto/base/invariant.h"
#include "server/system/clock.h"

#define HELPER_TURN_NS (3 * NS_PER_MS)
#define OWNER_TURN_NS NS_PER_MS

/* With the lock held. */
static struct fan_out_item *oldest_ready(const struct fan_out *fan_out)
{
    struct fan_out_item *item = fan_out->is_abandoned ? NULL : TAILQ_FIRST(&fan_out->items);
    while (item && item->state != FAN_OUT_READY)
        item = TAILQ_NEXT(item, link);
    return item;
}

/* Called with the lock held, which it lets go while it works. False if there was nothing to take. */
static bool take_turn(struct fan_out *fan_out, uint64_t until_ns)
{
    struct fan_out_item *item = oldest_ready(fan_out);
    if (!item)
        return false;
    item->state = FAN_OUT_BUSY;
    bool has_more = oldest_ready(fan_out) != NULL;
    pthread_mutex_unlock(&fan_out->lock);
    /* Each who takes an item calls the next helper, so as many come as there are items. */
    if (has_more)
        fan_out->helpers->offer(fan_out->helpers, &fan_out->subtask);
    bool is_done = fan_out->work(fan_out->context, item, until_ns);
    pthread_mutex_lock(&fan_out->lock);
    INVARIANT(item->state == FAN_OUT_BUSY);
    item->state = is_done ? FAN_OUT_DONE : FAN_OUT_READY;
    pthread_cond_signal(&fan_out->turn_ended);
    return true;
}

static void unlock_and_offer(struct fan_out *fan_out)
{
    bool has_work = oldest_ready(fan_out) != NULL;
    pthread_mutex_unlock(&fan_out->lock);
    if (has_work)
        fan_out->helpers->offer(fan_out->helpers, &fan_out->subtask);
}

static void on_help(struct subtask *subtask)
{
    struct fan_out *fan_out = (struct fan_out *)subtask;
    uint64_t until_ns = clock_now_ns() + HELPER_TURN_NS;
    pthread_mutex_lock(&fan_out->lock);
    while (take_turn(fan_out, until_ns) && clock_now_ns() < until_ns)
        continue;
    unlock_and_offer(fan_out);
}

void fan_out_init(struct fan_out *fan_out, struct helpers *helpers, fan_out_work *work, void *context)
{
    *fan_out = (struct fan_out){
        .subtask.run = on_help,
        .helpers = helpers,
        .work = work,
        .context = context,
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .turn_ended = PTHREAD_COND_INITIALIZER,
    };
    TAILQ_INIT(&fan_out->items);
}

void fan_out_fini(struct fan_out *fan_out)
{
    pthread_mutex_lock(&fan_out->lock);
    fan_out->is_abandoned = true;
    pthread_mutex_unlock(&fan_out->lock);
    fan_out->helpers->recall(fan_out->helpers, &fan_out->subtask);
    pthread_cond_destroy(&fan_out->turn_ended);
    pthread_mutex_destroy(&fan_out->lock);
}

void fan_out_push(struct fan_out *fan_out, struct fan_out_item *item)
{
    fan_out->count++;
    pthread_mutex_lock(&fan_out->lock);
    item->state = FAN_OUT_READY;
    TAILQ_INSERT_TAIL(&fan_out->items, item, link);
    unlock_and_offer(fan_out);
}

struct fan_out_item *fan_out_peek(struct fan_out *fan_out)
{
    struct fan_out_item *first = TAILQ_FIRST(&fan_out->items);
    if (!first)
        return NULL;
    pthread_mutex_lock(&fan_out->lock);
    bool is_done = first->state == FAN_OUT_DONE;
    pthread_mutex_unlock(&fan_out->lock);
    return is_done ? first : NULL;
}

void fan_out_pop(struct fan_out *fan_out)
{
    pthread_mutex_lock(&fan_out->lock);
    struct fan_out_item *first = TAILQ_FIRST(&fan_out->items);
    INVARIANT(first && first->state == FAN_OUT_DONE);
    TAILQ_REMOVE(&fan_out->items, first, link);
    pthread_mutex_unlock(&fan_out->lock);
    fan_out->count--;
}

void fan_out_advance(struct fan_out *fan_out)
{
    struct fan_out_item *first = TAILQ_FIRST(&fan_out->items);
    uint64_t now_ns = clock_now_ns();
    pthread_mutex_lock(&fan_out->lock);
    if (first && first->state != FAN_OUT_DONE && !take_turn(fan_out, now_ns + OWNER_TURN_NS)) {
        struct timespec until = clock_timespec(now_ns + 2 * HELPER_TURN_NS);
        (void)pthread_cond_clockwait(&fan_out->turn_ended, &fan_out->lock, CLOCK_MONOTONIC, &until);
    }
    unlock_and_offer(fan_out);
}

struct fan_out_item *fan_out_next(const struct fan_out *fan_out, const struct fan_out_item *item)
{
    return item ? TAILQ_NEXT(item, link) : TAILQ_FIRST(&fan_out->items);
}
