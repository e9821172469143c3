/* A follower whose events wait in a queue for their reader. Runs on two threads of its own. */
#include "server/follow/tail.h"

#include <stdlib.h>
#include <sys/param.h>

#include "server/follow/follower.h"
#include "server/system/thread.h"

/* With this much waiting, the follower reads no further. */
#define QUEUE_BYTES MIB
#define MAX_RUN_BYTES (256 * KIB)
/* Passes are spaced so that listing the files takes a fiftieth of a core, within these bounds. */
#define IDLE_COST_FACTOR 50
#define MIN_INTERVAL_NS (50 * NS_PER_MS)
#define MAX_INTERVAL_NS (2 * NS_PER_SECOND)
/* For what is left to show after a stop. A fleet's client waits twice as long. */
#define LAST_PASS_NS NS_PER_SECOND

/* An item of the queue is its kind and a text. For events, that is their path, and their records follow. */
enum tail_item {
    ITEM_EVENTS,
    ITEM_WARNING,
    ITEM_LIVE
};

struct tail {
    struct tail_request request;
    struct stop stop;
    struct stop last_stop; /* of the passes after that; a tail that is cut short has both at once */
    struct heading heading;
    struct summary summary;
    pthread_t following, giving;

    /* The follower's. */
    struct standing_query standing;
    struct shown_events shown;
    struct follower follower;
    struct buffer path, records; /* of the events that are not yet in the queue */
    struct outcome outcome;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct buffer queue;
    size_t giving_bytes; /* taken from it */
    bool is_held, has_ended;
};

static bool is_stopped(struct tail *tail)
{
    return stop_check(&tail->stop, NULL);
}

/* With the lock held. A deadline signals nothing, so no wait is long. */
static void wait_for_change(struct tail *tail, uint64_t until_ns)
{
    struct timespec until = clock_timespec(MIN(until_ns, clock_now_ns() + 100 * NS_PER_MS));
    (void)pthread_cond_clockwait(&tail->changed, &tail->lock, CLOCK_MONOTONIC, &until);
}

/* ---- The thread that follows ---- */

static void enqueue(struct tail *tail, enum tail_item kind, struct bytes text, struct bytes records)
{
    pthread_mutex_lock(&tail->lock);
    wire_add_number(&tail->queue, kind);
    wire_add_bytes(&tail->queue, text);
    wire_add_bytes(&tail->queue, records);
    bool has_failed = tail->queue.failed;
    pthread_cond_broadcast(&tail->changed);
    pthread_mutex_unlock(&tail->lock);
    if (has_failed)
        tail_stop(tail, ERROR_NO_MEMORY, false);
}

static void flush_events(struct tail *tail)
{
    if (tail->records.failed || tail->path.failed)
        tail_stop(tail, ERROR_NO_MEMORY, false);
    else if (tail->records.size > 0)
        enqueue(tail, ITEM_EVENTS, buffer_bytes(&tail->path), buffer_bytes(&tail->records));
    buffer_truncate(&tail->records, 0);
}

static void on_example(void *context, const struct example *example)
{
    struct tail *tail = context;
    if (tail->records.size >= MAX_RUN_BYTES ||
        !bytes_equal(example->origin.path, buffer_bytes(&tail->path))) {
        flush_events(tail);
        buffer_truncate(&tail->path, 0);
        buffer_add(&tail->path, example->origin.path);
    }
    example_run_add_position(&tail->records, example->position);
    example_add_body(&tail->records, &tail->heading.schema.examples, example);
}

static void on_log(void *context, const char *text)
{
    flush_events(context);
    enqueue(context, ITEM_WARNING, bytes_of(text), (struct bytes){0});
}

/* With the lock held. */
static bool is_full(const struct tail *tail)
{
    return tail->queue.size + tail->giving_bytes >= QUEUE_BYTES;
}

static bool is_behind(void *context)
{
    struct tail *tail = context;
    pthread_mutex_lock(&tail->lock);
    bool is_behind = is_full(tail);
    pthread_mutex_unlock(&tail->lock);
    return is_behind;
}

static void wait_for_pass(struct tail *tail)
{
    struct stop *stop = tail->follower.settings.stop;
    uint64_t interval_ns =
        MIN(MAX(tail->follower.listing_ns * IDLE_COST_FACTOR, MIN_INTERVAL_NS), MAX_INTERVAL_NS);
    uint64_t until_ns = clock_now_ns() + interval_ns;
    pthread_mutex_lock(&tail->lock);
    while (!stop_check(stop, NULL) && clock_now_ns() < until_ns &&
           (!tail->follower.is_paused || is_full(tail)))
        wait_for_change(tail, until_ns);
    pthread_mutex_unlock(&tail->lock);
}

static void pass(struct tail *tail)
{
    follower_pass(&tail->follower);
    flush_events(tail);
}

/* False if it was stopped before it knew the latest. With --show all, the last passes may still give the
 * rest.
 */
static bool show_old(struct tail *tail)
{
    pass(tail);
    while (tail->shown.shows_all_old && !tail->follower.has_started && !is_stopped(tail)) {
        wait_for_pass(tail);
        pass(tail);
    }
    if (is_stopped(tail) && !tail->follower.has_started)
        return tail->shown.shows_all_old;
    if (!shown_events_show_old(&tail->shown))
        tail_stop(tail, ERROR_NO_MEMORY, false);
    flush_events(tail);
    enqueue(tail, ITEM_LIVE, (struct bytes){0}, (struct bytes){0});
    return true;
}

/* False if some of what the logs held at the stop was not read. */
static bool show_new(struct tail *tail)
{
    for (wait_for_pass(tail); !is_stopped(tail); wait_for_pass(tail))
        pass(tail);
    tail->last_stop.deadline_ns = clock_now_ns() + LAST_PASS_NS;
    tail->last_stop.deadline_reason = tail->stop.reason;
    follower_wind_up(&tail->follower, &tail->last_stop);
    for (pass(tail); tail->follower.is_paused && !stop_check(&tail->last_stop, NULL); pass(tail))
        wait_for_pass(tail);
    return !stop_check(&tail->last_stop, NULL);
}

/* The warnings have told each cause as it came. */
static void judge(struct tail *tail)
{
    const struct follower *follower = &tail->follower;
    uint64_t doubts = follower->repeats;
    for (size_t i = 0; i < LOSS_CAUSES; i++)
        doubts += follower->losses[i];
    if (follower->gauges.problems > 0)
        outcome_set(&tail->outcome, STATUS_UNREADABLE, "%s",
                    follower->told_problem.text[0] ? follower->told_problem.text
                                                   : "a file cannot be read, as a warning has said");
    else if (doubts > 0)
        outcome_set(&tail->outcome, STATUS_CHANGED,
                    "events may be missing or repeated, as a warning has said");
}

static void *follow(void *context)
{
    struct tail *tail = context;
    if (show_old(tail) && show_new(tail))
        judge(tail);
    else if (!stop_check(&tail->last_stop, &tail->outcome))
        (void)stop_check(&tail->stop, &tail->outcome);
    /* Closing a deleted file can take long, and tail_free() may run on a daemon's loop. */
    follower_fini(&tail->follower);
    pthread_mutex_lock(&tail->lock);
    tail->has_ended = true;
    pthread_cond_broadcast(&tail->changed);
    pthread_mutex_unlock(&tail->lock);
    return NULL;
}

/* ---- The thread that gives ---- */

static void wait_while_held(struct tail *tail)
{
    pthread_mutex_lock(&tail->lock);
    while (tail->is_held && !tail->has_ended)
        pthread_cond_wait(&tail->changed, &tail->lock);
    pthread_mutex_unlock(&tail->lock);
}

static void give_items(struct tail *tail, struct bytes items)
{
    const struct tail_request *request = &tail->request;
    for (struct wire wire = {.rest = items}; wire.rest.size > 0;) {
        uint64_t kind = wire_take_number(&wire);
        struct bytes text = wire_take_bytes(&wire, SIZE_MAX), records = wire_take_bytes(&wire, SIZE_MAX);
        if (wire.failed)
            return;
        wait_while_held(tail);
        if (kind == ITEM_EVENTS) {
            request->job.on_examples(request->job.context,
                                     (struct example_run){.origin.path = text, .records = records});
        } else if (kind == ITEM_WARNING) {
            struct error warning;
            error_write(&warning, "%.*s", (int)text.size, text.data);
            request->on_warning(request->job.context, warning.text);
        } else if (request->on_live) {
            request->on_live(request->job.context);
        }
    }
}

/* False after the last. */
static bool take_items(struct tail *tail, struct buffer *items)
{
    buffer_fini(items);
    pthread_mutex_lock(&tail->lock);
    tail->giving_bytes = 0;
    pthread_cond_broadcast(&tail->changed);
    while (tail->queue.size == 0 && !tail->has_ended)
        pthread_cond_wait(&tail->changed, &tail->lock);
    *items = tail->queue;
    tail->queue = (struct buffer){.failed = items->failed};
    tail->giving_bytes = items->size;
    pthread_mutex_unlock(&tail->lock);
    return items->size > 0;
}

static void *give(void *context)
{
    struct tail *tail = context;
    const struct job_request *job = &tail->request.job;
    struct buffer items = {0};
    while (take_items(tail, &items))
        give_items(tail, buffer_bytes(&items));
    buffer_fini(&items);
    pthread_join(tail->following, NULL);
    if (tail->outcome.status != STATUS_OK) {
        struct row row = {bytes_of("--tail"), .format = RESULT_NO_FORMAT, tail->outcome.status,
                          tail->outcome.detail};
        summary_add(&tail->summary, &row);
        job->on_row(job->context, &row);
    }
    summary_finish(&tail->summary);
    job->on_done(job->context, &tail->summary);
    return NULL;
}

/* ---- Any thread ---- */

static void destroy(struct tail *tail)
{
    shown_events_fini(&tail->shown);
    summary_fini(&tail->summary);
    heading_fini(&tail->heading);
    buffer_fini(&tail->path);
    buffer_fini(&tail->records);
    buffer_fini(&tail->queue);
    pthread_cond_destroy(&tail->changed);
    pthread_mutex_destroy(&tail->lock);
    free(tail);
}

/* Returns 0 or an errno value. */
static int start_threads(struct tail *tail)
{
    int failure = thread_start(&tail->following, follow, tail);
    if (!failure && (failure = thread_start(&tail->giving, give, tail))) {
        tail_stop(tail, "it has no reader", false);
        pthread_join(tail->following, NULL);
    }
    return failure;
}

struct tail *tail_start(struct engine *engine, const struct tail_request *request, struct error *error)
{
    const struct job_request *job = &request->job;
    struct tail *tail = malloc(sizeof *tail);
    if (!tail) {
        (void)error_no_memory(error);
        return NULL;
    }
    *tail = (struct tail){*request,
                          {.deadline_ns = job->deadline_ns, .deadline_reason = job->deadline_reason},
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
    shown_events_init(&tail->shown, job->query, (struct events_reader){on_example, is_behind, tail});
    tail->standing = (struct standing_query){.query = tail->shown.old_query, .plan = job->plan};
    const struct follower_settings settings = {&tail->standing,
                                               engine_roots(engine),
                                               engine,
                                               &tail->stop,
                                               .max_open_files = request->max_open_files,
                                               on_log,
                                               tail,
                                               &tail->shown};
    (void)follower_init(&tail->follower, &settings); /* which allocates nothing for a tail */
    int failure = 0;
    if (heading_init(&tail->heading, job->query, NULL, error) &&
        (summary_init(&tail->summary, &tail->heading, NULL) || error_no_memory(error)) &&
        (!(failure = start_threads(tail)) ||
         error_set(error, "cannot start a thread for --tail: %s", error_text_of(failure))))
        return tail;
    destroy(tail);
    return NULL;
}

void tail_stop(struct tail *tail, const char *reason, bool is_content)
{
    if (!is_content)
        stop_request(&tail->last_stop, reason);
    stop_request(&tail->stop, reason);
    pthread_mutex_lock(&tail->lock);
    pthread_cond_broadcast(&tail->changed);
    pthread_mutex_unlock(&tail->lock);
}

void tail_hold(struct tail *tail, bool is_held)
{
    pthread_mutex_lock(&tail->lock);
    tail->is_held = is_held;
    pthread_cond_broadcast(&tail->changed);
    pthread_mutex_unlock(&tail->lock);
}

void tail_free(struct tail *tail)
{
    if (!tail)
        return;
    pthread_join(tail->giving, NULL);
    destroy(tail);
}
