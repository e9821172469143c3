/* Runs one job or tail, or with --explain and --watch one after another, and waits for it. The main thread
 * sleeps here, and wakes for signals and progress; the rows are printed by the workers. */
#include "server/cli/command.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/base/build.h"
#include "proto/base/text.h"
#include "server/cli/two_passes.h"
#include "server/follow/tail.h"
#include "server/system/clock.h"
#include "server/system/interrupt.h"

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

static void on_examples(void *printer, struct example_run run)
{
    if (!printer_examples(printer, run))
        ask_to_cancel(CANNOT_WRITE);
}

static void on_warning(void *printer, const char *text)
{
    printer_warning(printer, text);
}

static void on_done(void *printer, const struct summary *summary)
{
    (void)printer;
    atomic_store(&events.summary, summary);
    sem_post(&events.wake);
}

struct local_run {
    struct command *command;
    uint64_t start_ns;
    struct heading heading;
    struct engine *engine;
    struct plan *plan;
    bool is_plan_stopped;
    struct printer *printer;
    struct job *job;
    struct tail *tail; /* in its place */
    off_t input_start; /* if standard input is read again */
    struct reservation input_memory;
};

static const struct summary *wait_for(const struct local_run *run)
{
    while (!atomic_load(&events.summary)) {
        struct timespec tick = clock_timespec(clock_now_ns() + TICK_NS);
        bool woken = sem_clockwait(&events.wake, CLOCK_MONOTONIC, &tick) == 0 || errno == EINTR;
        const char *reason = atomic_load(&events.stop.reason);
        if (reason && run->tail) {
            tail_stop(run->tail, reason, reason == interrupt_reason());
        } else if (reason) {
            job_cancel(run->job, reason);
        } else if (!woken) {
            struct job_progress progress = run->job ? job_progress(run->job) : (struct job_progress){0};
            if (!printer_progress(run->printer, progress.files, progress.bytes))
                ask_to_cancel(CANNOT_WRITE);
        }
    }
    return atomic_load(&events.summary);
}

/* A compile that is stopped still gives a plan, with which every row is `cancelled`. */
static struct plan *compile(struct local_run *run, struct error *error)
{
    struct compile_limits limits = {.stop = &events.stop};
    struct plan *plan = plan_new_within(&run->command->query, engine_kernels(run->engine),
                                        engine_catalog(run->engine), &limits, error);
    run->is_plan_stopped = stop_check(&events.stop, NULL);
    return plan;
}

/* The engine serves every round. So does the plan, unless it holds a time that moves. */
static bool prepare(struct local_run *run, const struct printer_settings *printing, struct error *error)
{
    const struct query *query = &run->command->query;
    events.summary = NULL;
    events.stop.reason = interrupt_reason();
    events.stop.deadline_ns = query->timeout_ms ? run->start_ns + query->timeout_ms * NS_PER_MS : 0;
    events.stop.deadline_reason = JOB_TIMEOUT_REASON;
    if (!heading_init(&run->heading, query, NULL, error))
        return false;
    run->printer = printer_new(&run->heading, printing, error);
    if (!run->printer || (!run->engine && !(run->engine = engine_new(&run->command->engine, error))))
        return false;
    interrupt_catch(ask_to_cancel);
    return run->plan || (run->plan = compile(run, error));
}

/* Half of those that the process may have, once it has asked for all that it can get. */
static uint64_t claim_open_files(void)
{
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    return (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0
                ? limit.rlim_max
                : limit.rlim_cur) /
           2;
}

static bool start(struct local_run *run, struct error *error)
{
    const struct query *query = &run->command->query;
    const struct job_request request = {
        .query = query,
        .plan = run->plan,
        .path_list = run->command->has_read_list ? NULL : run->command->path_list,
        .deadline_ns = events.stop.deadline_ns,
        .warnings = printer_warnings(),
        .fetched = run->command->fetched,
        .deadline_reason = JOB_TIMEOUT_REASON,
        .on_row = query->events.pass == PASS_FIRST ? NULL : on_row,
        .on_examples = on_examples,
        .on_done = on_done,
        .context = run->printer,
    };
    if (query->events.examples.tails)
        return (run->tail = tail_start(
                    run->engine,
                    &(struct tail_request){request, claim_open_files(), .on_warning = on_warning}, error));
    if (run->input_start >= 0)
        (void)lseek(STDIN_FILENO, run->input_start, SEEK_SET);
    run->job = job_start(run->engine, &request);
    return run->job || error_no_memory(error);
}

static void end_round(struct local_run *run)
{
    job_free(run->job);
    tail_free(run->tail);
    printer_free(run->printer);
    heading_fini(&run->heading);
    run->job = NULL;
    run->tail = NULL;
    run->printer = NULL;
    const struct query *query = &run->command->query;
    if (run->is_plan_stopped || query->times.has_moving_times || query->events.pass != PASS_ANY) {
        plan_release(run->plan);
        run->plan = NULL;
    }
}

/* Its printer only shows the progress. */
static bool find_suspects(struct local_run *run, const struct printer_settings *printing, struct error *error)
{
    struct query *query = &run->command->query;
    query_forget_suspects(query);
    if (!query_seeks_suspects(query))
        return true;
    query->events.pass = PASS_FIRST;
    run->command->fetched = (struct traffic){0};
    const struct summary *summary = prepare(run, printing, error) && start(run, error) ? wait_for(run) : NULL;
    bool good = summary && summary_add_suspects(summary, query, error);
    if (good)
        run->command->fetched = summary->fetched;
    end_round(run);
    return good;
}

static enum exit_status count(struct local_run *run, const struct printer_settings *printing)
{
    struct error error;
    return find_suspects(run, printing, &error) && prepare(run, printing, &error) && start(run, &error)
               ? printer_end(run->printer, wait_for(run))
               : printer_fail(&error);
}

static enum exit_status count_round(void *context, const struct printer_settings *printing)
{
    struct local_run *run = context;
    run->start_ns = clock_now_ns();
    enum exit_status status = count(run, printing);
    end_round(run);
    return status;
}

static bool prepare_paths(struct local_run *run, struct error *error)
{
    const struct command *command = run->command;
    const struct query *query = &command->query;
    const char *option = command->watch_ms              ? "--watch"
                         : query->events.examples.tails ? "--tail"
                         : query_seeks_suspects(query)  ? "--explain"
                                                        : NULL;
    return !option || (paths_check_no_pipes(command, option, error) &&
                       (!string_list_has(&query->paths, bytes_of("-")) ||
                        input_keep(command, &run->input_memory, &run->input_start, error)));
}

enum exit_status local_count(struct command *command)
{
    struct error error;
    struct local_run run = {.command = command, .start_ns = command->start_ns, .input_start = -1};
    if (!prepare_paths(&run, &error)) {
        reservation_release(&run.input_memory);
        return printer_fail(&error);
    }
    sem_init(&events.wake, 0, 0);
    enum exit_status status =
        command->watch_ms ? watch_run(command, count_round, &run) : count(&run, &command->printing);
    /* Stopping the workers and freeing takes a twentieth of a short count. */
    if (run.job && !BUILD_FREES_AT_EXIT && !engine_has_fetched(run.engine))
        exit((int)status);
    end_round(&run);
    plan_release(run.plan);
    if (run.engine)
        engine_free(run.engine);
    reservation_release(&run.input_memory);
    return status;
}
