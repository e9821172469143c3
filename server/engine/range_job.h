/* Counts a range of one open file, as a job of the engine. This is how a file is followed: each job starts at
 * the cursor that the last one gave. An event is counted by the job in which it closes, so the counts of all
 * the jobs add up to those of the whole text, wherever it was cut. */
#ifndef HAYRAKE_ENGINE_RANGE_JOB_H
#define HAYRAKE_ENGINE_RANGE_JOB_H

#include <semaphore.h>

#include "server/decode/unpack.h"
#include "server/engine/job.h"
#include "server/execute/tally.h"
#include "server/schedule/pool.h"

#define RANGE_TO_END UINT64_MAX

/* It borrows all that it points to. The callbacks run on workers, and neither runs twice at once. */
struct range_request {
    const struct query *query;
    struct plan *plan;

    const struct object *object; /* a sized one */
    const char *path;
    bool is_plain;       /* its text is its bytes after the hole; any other is decoded from its start */
    uint64_t hole_bytes; /* of a plain one */
    /* Of one that is not: the text from the cursor's lead to the range's end, if the caller has that. */
    struct bytes last_bytes;
    /* NULL if the query reads no events. A whole text that is decoded may also do without. */
    struct content_profile *profile;

    struct cursor from;
    /* The end of a line, unless the text ends here or its layout takes pieces. For a decoded text that ends,
     * it may be RANGE_TO_END. */
    uint64_t to;
    bool ends_text;   /* so the events that are open there are counted too */
    bool is_in_order; /* one worker reads a plain file, which then is not misread */

    /* Gets groups whenever there are many, so that a large file's keys need not all be in memory. They are
     * then not in the result, and hold only if it is RANGE_COUNTED. It may be NULL. */
    void (*on_groups)(void *context, struct aggregate *counts);
    /* Sees each step of the decoding, which ends if it returns false. It may be NULL. */
    bool (*on_step)(void *context, enum unpack_event event, const struct unpack_step *step);
    void *context;
};

/* From the best to the worst. */
enum range_ending {
    RANGE_COUNTED,
    RANGE_MISREAD,     /* its spans did not fit together, so it must be read in order */
    RANGE_NEEDS_START, /* a stream that the cursor does not know goes on in it */
    RANGE_FAILED
};

struct range_result {
    enum range_ending ending;
    struct outcome outcome;   /* why it failed; or else what was left out, or is in doubt */
    struct aggregate *counts; /* if it is RANGE_COUNTED; they live as long as the job */
    struct cursor next;       /* likewise, unless the text ends */
};

struct range_job;

/* NULL when out of memory, which the two calls below accept. */
struct range_job *range_job_start(struct engine *engine, const struct range_request *request);
/* This and range_job_free() block, so they are not for a worker. A stop ends the job promptly. */
struct range_result range_job_wait(struct range_job *range, struct stop *stop);
/* Cancels it if it is running. */
void range_job_free(struct range_job *range);

/* ---- For the engine's own files ---- */

struct scan;

struct range_job {
    struct range_request request;
    struct job *job;
    sem_t done;
    bool has_ended;
    pthread_mutex_t lock; /* for on_groups() and the next cursor */
    struct range_result result;
};

/* The job's first task, in place of its walker. */
enum task_state range_job_run(struct task *task, struct worker *worker);
/* Hands in the groups of a tally that has many. */
void range_job_relieve(struct job *job, struct tally *tally);
/* For each tally that has read to the end of a range after which the text may go on. */
void range_job_suspend(struct range_job *range, struct tally *tally);
/* In place of the scan's row. */
void range_job_end(struct scan *scan);

#endif
