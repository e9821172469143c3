/* Runs one job and waits for it. The main thread sleeps here, and wakes for signals and progress; the rows
 * are printed by the workers. */
#include "server/cli/local.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "server/cli/interrupt.h"
#include "server/engine/job.h"
#include "server/system/build.h"
#include "server/system/clock.h"

#define TICK_NS (100 * NS_PER_MS)
#define CANNOT_WRITE "the result cannot be written"

/* What wakes the main thread. It is static because a signal handler has no other way to reach it. */
static struct {
    sem_t wake;
    struct stop stop; /* of the compile, and from then on the reason to cancel the job */
    _Atomic(const struct summary *) summary;
} events;

static void ask_to_cancel(const char *reason)
{
    const char *none = NULL;
    if (atomic_compare_exchange_strong(&events.stop.reason, &none, reason))
        sem_post(&events.wake);
}

static void on_row(void *printer, const struct row *row)
{
    if (!printer_row(printer, row))
        ask_to_cancel(CANNOT_WRITE);
}

static void on_done(void *printer, const struct summary *summary)
{
    (void)printer;
    atomic_store(&events.summary, summary);
    sem_post(&events.wake);
}

static const struct summary *wait_for(struct job *job, struct printer *printer)
{
    while (!atomic_load(&events.summary)) {
        struct timespec tick = clock_timespec(clock_now_ns() + TICK_NS);
        bool woken = sem_clockwait(&events.wake, CLOCK_MONOTONIC, &tick) == 0 || errno == EINTR;
        const char *reason = atomic_load(&events.stop.reason);
        if (reason) {
            job_cancel(job, reason);
        } else if (!woken) {
            struct job_progress progress = job_progress(job);
            if (!printer_progress(printer, progress.files, progress.bytes))
                ask_to_cancel(CANNOT_WRITE);
        }
    }
    return atomic_load(&events.summary);
}

struct run {
    const struct command *command;
    uint64_t start_ns;
    struct heading heading;
    struct engine *engine;
    struct plan *plan;
    struct printer *printer;
    struct job *job;
};

/* A compile that is stopped still gives a plan, with which every row is `cancelled`. */
static struct plan *compile(const struct run *run, struct error *error)
{
    const struct query *query = &run->command->query;
    events.stop.deadline_ns = query->timeout_ms ? run->start_ns + query->timeout_ms * NS_PER_MS : 0;
    events.stop.deadline_reason = JOB_TIMEOUT_REASON;
    sem_init(&events.wake, 0, 0);
    interrupt_catch(ask_to_cancel);
    struct compile_limits limits = {.quota = engine_quota(run->engine), .stop = &events.stop};
    return plan_new_within(query, engine_kernels(run->engine), &limits, error);
}

static bool prepare(struct run *run, struct error *error)
{
    const struct query *query = &run->command->query;
    if (!heading_init(&run->heading, query))
        return error_no_memory(error);
    run->printer = printer_new(&run->heading, &run->command->printing, error);
    if (run->printer)
        run->engine = engine_new(&run->command->engine, error);
    if (run->engine)
        run->plan = compile(run, error);
    return run->plan != NULL;
}

static bool start(struct run *run, struct error *error)
{
    const struct query *query = &run->command->query;
    const struct job_request request = {
        .query = query,
        .plan = run->plan,
        .path_list = run->command->path_list,
        .deadline_ns = events.stop.deadline_ns,
        .warnings = printer_warnings(),
        .deadline_reason = JOB_TIMEOUT_REASON,
        .on_row = on_row,
        .on_done = on_done,
        .context = run->printer,
    };
    run->job = job_start(run->engine, &request);
    return run->job || error_no_memory(error);
}

static void run_fini(struct run *run)
{
    if (run->job)
        job_free(run->job);
    if (run->plan)
        plan_release(run->plan);
    if (run->engine)
        engine_free(run->engine);
    printer_free(run->printer);
    heading_fini(&run->heading);
}

enum exit_status local_count(const struct command *command)
{
    struct run run = {.command = command, .start_ns = command->start_ns};
    struct error error;
    enum exit_status status = prepare(&run, &error) && start(&run, &error)
                                  ? printer_end(run.printer, wait_for(run.job, run.printer))
                                  : printer_fail(&error);
    /* Stopping the workers and freeing takes a twentieth of a short count. */
    if (run.job && !BUILD_FREES_AT_EXIT)
        exit((int)status);
    run_fini(&run);
    return status;
}
