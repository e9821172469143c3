/* One query, running on the engine. Workers share their time evenly among the jobs. */
#ifndef HAYRAKE_ENGINE_JOB_H
#define HAYRAKE_ENGINE_JOB_H

#include "server/engine/engine.h"
#include "server/execute/plan.h"
#include "server/result/result.h"

#define JOB_TIMEOUT_REASON "the time allowed by --timeout ran out"

/* What it points to must live until on_done. The callbacks run on workers, one at a time. */
struct job_request {
    const struct query *query; /* finished, and with no limit left at 0 */
    struct plan *plan;
    const char *path_list;   /* a file of NUL-separated paths ("-": standard input) to count in place of the
                                query's, or NULL */
    struct range_job *range; /* to count in place of any paths, with no rows; or NULL */

    const struct string_list *warnings; /* about the query, for the result to hold; or NULL */
    struct traffic fetched;             /* by an earlier pass, for the result to include */

    enum {
        FILES_COUNTED,
        FILES_COUNTED_AND_DIGESTED, /* the summary gets their digest */
        FILES_DIGESTED              /* they are opened and not read, so the counts mean nothing */
    } files;

    uint64_t deadline_ns;        /* on clock_now_ns(), or 0. The caller works it out from --timeout. */
    const char *deadline_reason; /* static text: the detail of the rows that it cancels */

    /* Every row, in order. A range has none. */
    void (*on_row)(void *context, const struct row *row);
    /* If the query streams its examples: all of them, in order, and each before its row. */
    void (*on_examples)(void *context, struct example_run run);
    /* Exactly once, last, and perhaps before job_start() returns. `summary` lives until job_free(), which is
     * allowed from the moment this is called. */
    void (*on_done)(void *context, const struct summary *summary);
    void *context;
};

struct job_progress {
    uint64_t files; /* rows so far */
    uint64_t bytes; /* counted, after decoding */
};

struct job;

/* Either fails at once, out of memory, with NULL, or calls on_done. */
struct job *job_start(struct engine *engine, const struct job_request *request);

/* What is not finished becomes `cancelled`, with `reason` (static text) as its detail, and on_done follows
 * promptly. Harmless when repeated or late; allowed inside on_row. */
void job_cancel(struct job *job, const char *reason);

/* While a job is held, its work pauses, so that its callbacks soon get no more. Allowed inside them. */
void job_hold(struct job *job, bool is_held);

struct job_progress job_progress(const struct job *job);
void job_free(struct job *job);

#endif
