/* The background jobs. Runs on the loop's thread. */
#include "server/daemon/requests/jobs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#define SWEEP_MS 250

bool random_id_make(char id[static RANDOM_ID_BYTES], struct error *error)
{
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_set(error, "no random bytes for an id: %s", strerror(errno));
    (void)snprintf(id, RANDOM_ID_BYTES, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    return true;
}

void jobs_init(struct jobs *jobs, const struct backend *backend, void (*on_awaited_end)(void *context),
               void *context)
{
    *jobs = (struct jobs){.backend = backend, .on_awaited_end = on_awaited_end, .context = context};
    TAILQ_INIT(&jobs->all);
    uv_timer_init(backend->loop, &jobs->timer);
    jobs->timer.data = jobs;
}

void jobs_fini(struct jobs *jobs)
{
    for (struct background_job *job = TAILQ_FIRST(&jobs->all), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        background_job_forget(job);
    }
}

static void wake_those_who_wait(struct background_job *job)
{
    if (job->is_awaited)
        job->jobs->on_awaited_end(job->jobs->context);
    job->is_awaited = false;
}

void background_job_forget(struct background_job *job)
{
    wake_those_who_wait(job);
    TAILQ_REMOVE(&job->jobs->all, job, link);
    job->jobs->count--;
    request_release(job->request);
    free(job);
}

void background_job_cancel(struct background_job *job)
{
    job->is_awaited = true;
    request_cancel(job->request, "the job was cancelled");
}

const char *background_job_state(const struct background_job *job)
{
    if (job->request->state != REQUEST_ENDED)
        return job->request->state < REQUEST_RUNNING ? "queued" : "running";
    return job->request->reply.has_cancelled_rows ? "cancelled" : "done";
}

static void on_end(void *context)
{
    struct background_job *job = context;
    job->ended_ms = uv_now(job->jobs->backend->loop);
    wake_those_who_wait(job);
}

static void on_sweep(uv_timer_t *timer)
{
    struct jobs *jobs = timer->data;
    uint64_t ttl_ms = jobs->backend->limits->job_ttl_ms, shortages = quota_shortages(jobs->backend->quota);
    bool memory_was_short = shortages != jobs->seen_shortages;
    jobs->seen_shortages = shortages;
    for (struct background_job *job = TAILQ_FIRST(&jobs->all), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        bool is_old =
            ttl_ms && job->request->state == REQUEST_ENDED && uv_now(timer->loop) - job->ended_ms >= ttl_ms;
        if (is_old || (memory_was_short && job->was_fetched))
            background_job_forget(job);
    }
    if (jobs->count == 0)
        uv_timer_stop(timer);
}

static struct background_job *oldest_fetched(struct jobs *jobs)
{
    struct background_job *job = TAILQ_FIRST(&jobs->all);
    while (job && !job->was_fetched)
        job = TAILQ_NEXT(job, link);
    return job;
}

static bool begin(struct background_job *job, struct request_spec spec, struct refusal *refusal)
{
    struct error error;
    if (!random_id_make(job->id, &error))
        return refuse(refusal, "BUSY", "%s", error.text);
    spec.job = job->id;
    spec.on_end = on_end;
    spec.context = job;
    job->request = request_start(job->jobs->backend->requests, &spec, refusal);
    return job->request != NULL;
}

static void keep(struct jobs *jobs, struct background_job *job)
{
    TAILQ_INSERT_TAIL(&jobs->all, job, link);
    jobs->count++;
    if (uv_is_active((uv_handle_t *)&jobs->timer))
        return;
    jobs->seen_shortages = quota_shortages(jobs->backend->quota);
    uv_timer_start(&jobs->timer, on_sweep, SWEEP_MS, SWEEP_MS);
}

struct background_job *jobs_start(struct jobs *jobs, struct request_spec spec, struct refusal *refusal)
{
    if (jobs->backend->requests->is_stopping) {
        (void)refuse(refusal, "BUSY", REQUESTS_STOPPING_REASON);
        return NULL;
    }
    bool is_full = jobs->count >= jobs->backend->limits->jobs;
    struct background_job *replaced = is_full ? oldest_fetched(jobs) : NULL;
    if (is_full && !replaced) {
        (void)refuse_at_limit(refusal, "BUSY", LIMIT_JOBS,
                              "fetch or forget a job first: %" PRIu64 " are kept", jobs->count);
        return NULL;
    }
    struct background_job *job = calloc(1, sizeof *job);
    if (!job) {
        (void)refuse_no_memory(refusal);
        return NULL;
    }
    job->jobs = jobs;
    if (!begin(job, spec, refusal)) {
        free(job);
        return NULL;
    }
    keep(jobs, job);
    if (replaced)
        background_job_forget(replaced);
    return job;
}

struct background_job *jobs_find(struct jobs *jobs, struct bytes id)
{
    struct background_job *job = TAILQ_FIRST(&jobs->all);
    while (job && !bytes_equal(id, (struct bytes){(const uint8_t *)job->id, sizeof job->id - 1}))
        job = TAILQ_NEXT(job, link);
    return job;
}

bool jobs_have_news(struct jobs *jobs, uint64_t since_ms)
{
    struct background_job *job;
    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->request->state == REQUEST_ENDED && job->ended_ms >= since_ms && !job->was_fetched)
            return true;
    }
    return false;
}
