/* A job's life, from its first task to its summary. Runs on the caller's thread and on workers. */
#include "server/engine/job.h"

#include <stdlib.h>
#include <sys/param.h>

#include "server/engine/event_stream.h"
#include "server/engine/range_job.h"
#include "server/engine/rounds.h"
#include "server/engine/sorted.h"
#include "server/execute/profile.h"

#define MIN_SLICE_BYTES (4 * KIB)
#define FIRST_PATTERN_SLICE_BYTES (32 * KIB)

static void on_ordered_row(void *context, const struct row *row)
{
    struct job *job = context;
    struct row shown = *row;
    pthread_mutex_lock(&job->summary_lock);
    summary_add(&job->summary, &shown);
    rounds_bound_job(job, aggregate_examples(job->summary.aggregate));
    pthread_mutex_unlock(&job->summary_lock);
    job->files++;
    job->engine->rows[shown.status] += job->request.files != FILES_DIGESTED;
    if (job->request.on_row)
        job->request.on_row(job->request.context, &shown);
}

static void on_reorder_room(void *job)
{
    job_wake(job);
}

/* A row with no counts, after all the others. */
static void add_last_row(struct job *job, struct bytes path, enum status status, const char *detail)
{
    struct row row = {.path = path,
                      .format = RESULT_NO_FORMAT,
                      .status = status,
                      .detail = detail,
                      .order = job->next_order};
    on_ordered_row(job, &row);
}

/* It is about the whole job, and is named for the first path. */
static void add_shortage_row(struct job *job, const char *detail)
{
    const struct string_list *paths = &job->request.query->paths;
    add_last_row(job, paths->count ? paths->items[0] : bytes_of("-"), STATUS_LIMIT, detail);
}

static enum task_state run_recheck(struct task *task, struct worker *worker)
{
    while (recheck_step(((struct job *)task->group)->recheck)) {
        if (worker_should_yield(worker))
            return TASK_AGAIN;
    }
    return TASK_DONE;
}

/* If anything changed under the job, a rotation may have run through it. False if it goes on to look for one.
 */
static bool check_for_rotation(struct job *job)
{
    if (job->recheck) {
        const char *path;
        const struct outcome *outcome =
            recheck_conclude(job->recheck, aggregate_warnings(job->summary.aggregate), &path);
        if (outcome->status != STATUS_OK)
            add_last_row(job, bytes_of(path), outcome->status, outcome->detail);
        return true;
    }
    bool is_told = job->summary.statuses[STATUS_CHANGED] || job->summary.statuses[STATUS_CANCELLED];
    if (is_told || !recheck_is_needed(&job->snapshot))
        return true;
    if (!(job->recheck = recheck_new(&job->walking))) {
        add_last_row(job, bytes_of(job->snapshot.first->path), STATUS_LIMIT, ERROR_NO_MEMORY);
        return true;
    }
    job->task.run = run_recheck;
    pool_start(job->engine->pool, &job->group, &job->task);
    return false;
}

static void on_group_empty(struct task_group *group)
{
    struct job *job = (struct job *)group;
    if (!check_for_rotation(job))
        return;
    if (job->has_lost_rows)
        add_shortage_row(job, "some rows are missing: " ERROR_NO_MEMORY);
    job->summary.fetched = traffic_of(&job->fetching.traffic);
    traffic_share(&job->engine->fetched, job->summary.fetched);
    traffic_add(&job->summary.fetched, job->request.fetched);
    remembered_end_job(job);
    walk_add_warnings(job->walk, aggregate_warnings(job->summary.aggregate));
    job->summary.listing = job->listing;
    job->summary.stop = &job->stop;
    job->summary.helpers = pool_helpers(job->engine->pool);
    if (!summary_sum_up(&job->summary)) {
        summary_drop_counts(&job->summary);
        add_shortage_row(job, "the total and the groups are left out, since putting them together needs more "
                              "memory than is left; raise --max-memory");
    }
    summary_finish(&job->summary);
    job->request.on_done(job->request.context, &job->summary);
}

/* With its context, each event of a slice may be streamed many times over. */
static size_t fit_slice(const struct job *job, uint64_t bytes)
{
    uint64_t copies = job_streams_context(job) ? 1 + 2 * job->heading.schema.examples.context : 1;
    return MAX(MIN(bytes, READER_BUFFER_BYTES / copies) / MIN_SLICE_BYTES, 1) * MIN_SLICE_BYTES;
}

struct job *job_start(struct engine *engine, const struct job_request *request)
{
    const struct query *query = request->query;
    struct job *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    *job = (struct job){
        .group = {.on_empty = on_group_empty, .deadline_ns = request->deadline_ns},
        .engine = engine,
        .request = *request,
        .stop = {.deadline_ns = request->deadline_ns, .deadline_reason = request->deadline_reason},
        .head_bytes = plan_events(request->plan) ? PROFILE_SAMPLE_BYTES : DETECT_HEAD_BYTES,
        .task.run = request->range ? range_job_run : walker_run,
        .walking = {.query = query,
                    .path_list = request->path_list,
                    .roots = engine->settings.roots,
                    .refuses_pipes = engine->settings.refuses_pipes,
                    .snapshot = &job->snapshot,
                    .stop = &job->stop,
                    .fetching = &job->fetching},
        .fetching = {engine->settings.fetcher, .stop = &job->stop},
        .reorder = {.emit = on_ordered_row,
                    .emit_examples = event_stream_emit,
                    .on_room = on_reorder_room,
                    .context = job},
        .summary_lock = PTHREAD_MUTEX_INITIALIZER,
        .bound_ns = TIME_NONE,
    };
    job->walking.waiter = task_waiter(&job->task);
    groups_quota_init(&job->group_quota, query->limits.group_bytes);
    reorder_init(&job->reorder);
    snapshot_init(&job->snapshot);
    job->walk = walk_new(&job->walking);
    if (!job->walk || !heading_init(&job->heading, query, plan_formulas(request->plan), &(struct error){0}) ||
        !summary_init(&job->summary, &job->heading, &job->group_quota)) {
        job_free(job);
        return NULL;
    }
    for (size_t i = 0; request->warnings && i < request->warnings->count; i++)
        warnings_add_general(aggregate_warnings(job->summary.aggregate), "%s",
                             string_list_text(request->warnings, i));
    sorted_warn_of_job(job);
    job->slice_bytes = fit_slice(job, query->pattern_count ? FIRST_PATTERN_SLICE_BYTES : READER_BUFFER_BYTES);
    pool_start(engine->pool, &job->group, &job->task);
    return job;
}

void job_cancel(struct job *job, const char *reason)
{
    stop_request(&job->stop, reason);
    job_wake(job);
}

void job_hold(struct job *job, bool is_held)
{
    if (atomic_exchange(&job->reorder.is_held, is_held) && !is_held)
        job_wake(job);
}

void job_wake(struct job *job)
{
    pool_wake_group(job->engine->pool, &job->group);
}

struct job_progress job_progress(const struct job *job)
{
    return (struct job_progress){.files = job->files, .bytes = job->bytes};
}

void job_free(struct job *job)
{
    if (!job)
        return;
    recheck_free(job->recheck);
    walk_free(job->walk);
    snapshot_fini(&job->snapshot);
    reorder_fini(&job->reorder);
    summary_fini(&job->summary);
    pthread_mutex_destroy(&job->summary_lock);
    heading_fini(&job->heading);
    quota_fini(&job->group_quota);
    free(job);
}

struct aggregate *job_new_aggregate(struct job *job)
{
    return aggregate_new(&job->heading.schema, &job->group_quota);
}

void job_take_groups(struct job *job, struct aggregate *aggregate, struct outcome *outcome)
{
    pthread_mutex_lock(&job->summary_lock);
    if (!aggregate_absorb_groups(job->summary.aggregate, aggregate))
        (void)aggregate_check(job->summary.aggregate, outcome);
    pthread_mutex_unlock(&job->summary_lock);
}

void job_lose_rows(struct job *job)
{
    job->has_lost_rows = true;
    job_cancel(job, ERROR_NO_MEMORY);
}

static size_t feed_slice(struct job *job, void (*take)(struct tally *, struct bytes), struct tally *tally,
                         struct bytes *data)
{
    struct bytes slice = bytes_first(*data, job->slice_bytes);
    *data = bytes_after(*data, slice.size);
    if (job->request.query->pattern_count == 0 || slice.size < MIN_SLICE_BYTES) {
        take(tally, slice);
        return slice.size;
    }
    uint64_t start_ns = clock_now_ns();
    take(tally, slice);
    uint64_t elapsed_ns = clock_now_ns() - start_ns + 1;
    job->slice_bytes = fit_slice(job, slice.size * POOL_TURN_NS / elapsed_ns);
    return slice.size;
}

void job_feed(struct job *job, struct tally *tally, struct bytes *data)
{
    size_t size = feed_slice(job, tally_feed, tally, data);
    job->bytes += size;
    job->engine->bytes_counted += size;
    if (job->request.range)
        range_job_relieve(job, tally);
}

void job_overrun(struct job *job, struct tally *tally, struct bytes *data)
{
    (void)feed_slice(job, tally_overrun, tally, data);
}
