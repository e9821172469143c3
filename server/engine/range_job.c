/* A job that counts a range. Its caller starts it and waits for it, and the rest runs on workers. */
#include "server/engine/range_job.h"

#include <errno.h>
#include <stdlib.h>

#include "server/engine/scan.h"
#include "server/result/doubts.h"

/* A tally's groups are handed in once their encoding would take this much, or its share of
 * --max-group-memory. A worker may have two tallies, and a table is some four times as large as its encoding,
 * and may double at once. */
#define HELD_GROUP_BYTES (2 * MIB)
#define SHARES_PER_WORKER 32
/* A smaller range is not worth cutting into spans. */
#define IN_ORDER_BYTES MIB
#define STOP_CHECK_NS (20 * NS_PER_MS)

void range_job_relieve(struct job *job, struct tally *tally)
{
    struct range_job *range = job->request.range;
    uint64_t share =
        job->request.query->limits.group_bytes / (SHARES_PER_WORKER * job->engine->settings.threads);
    struct aggregate *held = range->request.on_groups ? tally_held_counts(tally) : NULL;
    struct groups *groups = held ? aggregate_groups(held) : NULL;
    if (!groups || groups_encoded_bytes(groups) < (share < HELD_GROUP_BYTES ? share : HELD_GROUP_BYTES) ||
        !aggregate_check(held, &(struct outcome){0}))
        return;
    struct aggregate *counts = job_new_aggregate(job);
    if (counts && aggregate_absorb_groups(counts, held)) {
        pthread_mutex_lock(&range->lock);
        range->request.on_groups(range->request.context, counts);
        pthread_mutex_unlock(&range->lock);
    } else if (counts) {
        job_cancel(job, ERROR_NO_MEMORY);
    }
    aggregate_free(counts);
}

void range_job_suspend(struct range_job *range, struct tally *tally)
{
    struct cursor cursor = tally_suspend(tally);
    pthread_mutex_lock(&range->lock);
    cursor_join(&range->result.next, &cursor);
    pthread_mutex_unlock(&range->lock);
}

void range_job_end(struct scan *scan)
{
    struct range_job *range = scan->job->request.range;
    struct outcome *outcome = &scan->outcome;
    bool is_whole = scan->ending != RANGE_FAILED && !stop_check(&scan->job->stop, outcome) &&
                    aggregate_check(scan->aggregate, outcome);
    if (!is_whole || outcome_is_shortage(outcome) ||
        (outcome->status != STATUS_OK && outcome->status != STATUS_LIMIT))
        scan->ending = RANGE_FAILED;
    if (scan->ending == RANGE_COUNTED) {
        doubts_judge_part(scan->aggregate, scan->job->request.query, outcome);
        range->result.counts = scan->aggregate;
        scan->aggregate = NULL;
    }
    if (scan->ending == RANGE_FAILED)
        outcome_set(outcome, STATUS_LIMIT, "its events could not be counted");
    range->result.ending = scan->ending;
    range->result.outcome = *outcome;
    scan->profile = NULL;
}

/* A plain file ends for the scan where the range does. */
static bool start_scan(struct scan *scan, const struct range_request *request, struct worker *worker)
{
    scan->range = request;
    scan->object = object_borrow(request->object);
    scan->profile = request->profile;
    if (!scan_begin_row(scan))
        return false;
    if (!request->is_plain)
        return stream_start(scan, worker);
    scan->object.size = request->hole_bytes + request->to;
    scan->text = (struct byte_range){request->hole_bytes, scan->object.size};
    uint64_t lead = request->hole_bytes + cursor_next_piece(&request->from, 0).from;
    ranges_init(&scan->ranges, (struct byte_range){lead, scan->object.size});
    return spans_start(scan, worker);
}

enum task_state range_job_run(struct task *task, struct worker *worker)
{
    struct job *job = (struct job *)task->group;
    struct range_job *range = job->request.range;
    struct scan *scan = scan_new(job, &(struct walk_entry){.place.path = range->request.path}, 0, false);
    if (!scan) {
        range->result.ending = RANGE_FAILED;
        outcome_set_errno(&range->result.outcome, ENOMEM);
    } else if (!start_scan(scan, &range->request, worker)) {
        scan->ending = RANGE_FAILED;
        range_job_end(scan);
        scan_finish(scan);
    }
    return TASK_DONE;
}

static void on_done(void *context, const struct summary *summary)
{
    (void)summary;
    sem_post(&((struct range_job *)context)->done);
}

struct range_job *range_job_start(struct engine *engine, const struct range_request *request)
{
    struct range_job *range = malloc(sizeof *range);
    if (!range)
        return NULL;
    *range =
        (struct range_job){*request, .lock = PTHREAD_MUTEX_INITIALIZER, .result.next.offset = request->to};
    range->request.is_in_order |= request->to - request->from.offset <= IN_ORDER_BYTES;
    for (size_t i = 0; i < CURSOR_STREAMS; i++)
        range->result.next.streams[i].is_unknown = true;
    sem_init(&range->done, 0, 0);
    range->job = job_start(engine, &(struct job_request){.query = request->query,
                                                         .plan = request->plan,
                                                         .range = range,
                                                         .on_done = on_done,
                                                         .context = range});
    if (range->job)
        return range;
    range->has_ended = true;
    range_job_free(range);
    return NULL;
}

struct range_result range_job_wait(struct range_job *range, struct stop *stop)
{
    if (!range) {
        struct range_result result = {.ending = RANGE_FAILED};
        outcome_set_errno(&result.outcome, ENOMEM);
        return result;
    }
    while (!range->has_ended) {
        if (stop_check(stop, NULL))
            job_cancel(range->job, stop->reason);
        struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + STOP_CHECK_NS);
        range->has_ended = sem_timedwait(&range->done, &until) == 0;
    }
    return range->result;
}

void range_job_free(struct range_job *range)
{
    if (!range)
        return;
    (void)range_job_wait(range, &(struct stop){.reason = "its counts are no longer wanted"});
    aggregate_free(range->result.counts);
    job_free(range->job);
    sem_destroy(&range->done);
    pthread_mutex_destroy(&range->lock);
    free(range);
}
