/* Passes each call on to the kind of work that runs. */
#include "server/daemon/requests/work.h"

#include <sys/param.h>
#include <sys/resource.h>

/* The tails hold open at most a quarter of the files that the process may, and this many each. */
#define MAX_TAIL_FILES 1024

static struct tail *start_tail(const struct backend *backend, struct tail_request request)
{
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    request.max_open_files = MIN(limit.rlim_cur / 4 / backend->limits->streams, MAX_TAIL_FILES);
    return tail_start(backend->engine, &request, &(struct error){0});
}

bool work_start(struct work *work, const struct backend *backend, struct relay_request request)
{
    request.upstream = backend->upstream;
    if (request.upstream)
        work->relay = relay_start(&request);
    else if (request.work.job.query->events.examples.tails)
        work->tail = start_tail(backend, request.work);
    else
        work->job = job_start(backend->engine, &request.work.job);
    return work->relay || work->tail || work->job;
}

void work_cancel(struct work *work, const char *reason, bool is_content)
{
    if (work->job)
        job_cancel(work->job, reason);
    if (work->tail)
        tail_stop(work->tail, reason, is_content);
    if (work->relay)
        relay_cancel(work->relay, reason);
}

void work_hold(struct work *work, bool is_held)
{
    if (work->job)
        job_hold(work->job, is_held);
    if (work->tail)
        tail_hold(work->tail, is_held);
    if (work->relay)
        relay_hold(work->relay, is_held);
}

void work_read_progress(const struct work *work, struct job_progress *progress)
{
    if (work->job)
        *progress = job_progress(work->job);
    if (work->relay)
        *progress = relay_progress(work->relay);
}

void work_free(struct work *work)
{
    struct job *job = atomic_exchange(&work->job, NULL);
    if (job)
        job_free(job);
    tail_free(atomic_exchange(&work->tail, NULL));
    relay_free(atomic_exchange(&work->relay, NULL));
}
