/* The ordered parallel stage. Helpers run only on_help(), and touch an item only while they have marked it
 * busy. */
#include "server/schedule/ordered_stage.h"

#include "proto/base/invariant.h"
#include "server/system/clock.h"

#define HELPER_TURN_NS (3 * NS_PER_MS)
#define OWNER_TURN_NS NS_PER_MS

/* With the lock held. */
static struct stage_item *oldest_ready(const struct ordered_stage *stage)
{
    struct stage_item *item = stage->is_abandoned ? NULL : TAILQ_FIRST(&stage->items);
    while (item && item->state != STAGE_ITEM_READY)
        item = TAILQ_NEXT(item, link);
    return item;
}

/* Called with the lock held, which it lets go while it works. False if there was nothing to take. */
static bool take_turn(struct ordered_stage *stage, uint64_t until_ns)
{
    struct stage_item *item = oldest_ready(stage);
    if (!item)
        return false;
    item->state = STAGE_ITEM_BUSY;
    bool has_more = oldest_ready(stage) != NULL;
    pthread_mutex_unlock(&stage->lock);
    /* Each who takes an item calls the next helper, so as many come as there are items. */
    if (has_more)
        stage->helpers->offer(stage->helpers, &stage->subtask);
    bool is_done = stage->work(stage->context, item, until_ns);
    pthread_mutex_lock(&stage->lock);
    INVARIANT(item->state == STAGE_ITEM_BUSY);
    item->state = is_done ? STAGE_ITEM_DONE : STAGE_ITEM_READY;
    pthread_cond_signal(&stage->turn_ended);
    return true;
}

static void unlock_and_offer(struct ordered_stage *stage)
{
    bool has_work = oldest_ready(stage) != NULL;
    pthread_mutex_unlock(&stage->lock);
    if (has_work)
        stage->helpers->offer(stage->helpers, &stage->subtask);
}

static void on_help(struct subtask *subtask)
{
    struct ordered_stage *stage = (struct ordered_stage *)subtask;
    uint64_t until_ns = clock_now_ns() + HELPER_TURN_NS;
    pthread_mutex_lock(&stage->lock);
    while (take_turn(stage, until_ns) && clock_now_ns() < until_ns)
        continue;
    unlock_and_offer(stage);
}

void ordered_stage_init(struct ordered_stage *stage, struct helpers *helpers, stage_work *work, void *context)
{
    *stage = (struct ordered_stage){
        .subtask.run = on_help,
        .helpers = helpers,
        .work = work,
        .context = context,
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .turn_ended = PTHREAD_COND_INITIALIZER,
    };
    TAILQ_INIT(&stage->items);
}

void ordered_stage_fini(struct ordered_stage *stage)
{
    pthread_mutex_lock(&stage->lock);
    stage->is_abandoned = true;
    pthread_mutex_unlock(&stage->lock);
    stage->helpers->recall(stage->helpers, &stage->subtask);
    pthread_cond_destroy(&stage->turn_ended);
    pthread_mutex_destroy(&stage->lock);
}

void ordered_stage_push(struct ordered_stage *stage, struct stage_item *item)
{
    stage->count++;
    pthread_mutex_lock(&stage->lock);
    item->state = STAGE_ITEM_READY;
    TAILQ_INSERT_TAIL(&stage->items, item, link);
    unlock_and_offer(stage);
}

struct stage_item *ordered_stage_peek(struct ordered_stage *stage)
{
    struct stage_item *first = TAILQ_FIRST(&stage->items);
    if (!first)
        return NULL;
    pthread_mutex_lock(&stage->lock);
    bool is_done = first->state == STAGE_ITEM_DONE;
    pthread_mutex_unlock(&stage->lock);
    return is_done ? first : NULL;
}

void ordered_stage_pop(struct ordered_stage *stage)
{
    pthread_mutex_lock(&stage->lock);
    struct stage_item *first = TAILQ_FIRST(&stage->items);
    INVARIANT(first && first->state == STAGE_ITEM_DONE);
    TAILQ_REMOVE(&stage->items, first, link);
    pthread_mutex_unlock(&stage->lock);
    stage->count--;
}

void ordered_stage_advance(struct ordered_stage *stage)
{
    struct stage_item *first = TAILQ_FIRST(&stage->items);
    uint64_t now_ns = clock_now_ns();
    pthread_mutex_lock(&stage->lock);
    if (first && first->state != STAGE_ITEM_DONE && !take_turn(stage, now_ns + OWNER_TURN_NS)) {
        struct timespec until = clock_timespec(now_ns + 2 * HELPER_TURN_NS);
        (void)pthread_cond_clockwait(&stage->turn_ended, &stage->lock, CLOCK_MONOTONIC, &until);
    }
    unlock_and_offer(stage);
}

struct stage_item *ordered_stage_next(const struct ordered_stage *stage, const struct stage_item *item)
{
    return item ? TAILQ_NEXT(item, link) : TAILQ_FIRST(&stage->items);
}
