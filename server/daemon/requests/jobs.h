/* Scans that outlive their connection, kept under random ids. For the loop's thread alone. */
#ifndef HAYRAKE_REQUESTS_JOBS_H
#define HAYRAKE_REQUESTS_JOBS_H

#include "server/daemon/requests/request.h"

struct background_job {
    char id[RANDOM_ID_BYTES];
    struct request *request;
    bool was_fetched; /* it may then make room for another */
    TAILQ_ENTRY(background_job) link;

    /* Private. */
    struct jobs *jobs;
    uint64_t ended_ms;
    bool is_awaited;
};

struct jobs {
    TAILQ_HEAD(, background_job) all; /* the oldest first */
    uint64_t count;

    /* Private. */
    const struct backend *backend;
    void (*on_awaited_end)(void *context);
    void *context;
    uv_timer_t timer;
    uint64_t seen_shortages;
};

/* `on_awaited_end` is called when a job that was cancelled has ended, or is forgotten. */
void jobs_init(struct jobs *jobs, const struct backend *backend, void (*on_awaited_end)(void *context),
               void *context);
void jobs_fini(struct jobs *jobs);

/* It fills in the id and the callback of `spec`. NULL if the request is refused. */
struct background_job *jobs_start(struct jobs *jobs, struct request_spec spec, struct refusal *refusal);
struct background_job *jobs_find(struct jobs *jobs, struct bytes id);
/* Whether a job that ended at or after `since_ms`, on the loop's clock, has not been fetched. */
bool jobs_have_news(struct jobs *jobs, uint64_t since_ms);

void background_job_cancel(struct background_job *job);
/* Cancels it too. */
void background_job_forget(struct background_job *job);
/* "queued", "running", "done" or "cancelled". */
const char *background_job_state(const struct background_job *job);

/* An id that cannot be guessed, for a job or for the daemon itself. It waits only if the machine has just
 * started and has no random bytes yet. */
bool random_id_make(char id[static RANDOM_ID_BYTES], struct error *error);

#endif
