/* The JOB commands. Runs on the loop's thread. */
#include "server/daemon/commands/job_commands.h"

#include "proto/resp/resp_write.h"

static bool run_start(struct call *call)
{
    struct background_job *job = jobs_start(call->setup->jobs, call->arguments + 1, call->argument_count - 1,
                                            call->session->client, call->refusal);
    if (!job)
        return false;
    call->entry->job = job->id;
    resp_add_text(call->out, job->id);
    return true;
}

static bool run_list(struct call *call)
{
    resp_add_map(call->out, call->session->version, call->setup->jobs->count);
    struct background_job *job;
    TAILQ_FOREACH (job, &call->setup->jobs->all, link) {
        resp_add_text(call->out, job->id);
        resp_add_text(call->out, background_job_state(job));
    }
    return true;
}

static bool run_status(struct call *call, struct background_job *job)
{
    struct job_progress progress = request_progress(job->request);
    resp_add_map(call->out, call->session->version, 3);
    resp_add_text(call->out, "state");
    resp_add_text(call->out, background_job_state(job));
    resp_add_text(call->out, "files");
    resp_add_integer(call->out, progress.files);
    resp_add_text(call->out, "bytes");
    resp_add_integer(call->out, progress.bytes);
    return true;
}

static bool run_result(struct call *call, struct background_job *job)
{
    if (job->request->state != REQUEST_ENDED)
        return refuse(call->refusal, "NOTREADY", "the job is %s", background_job_state(job));
    job->was_fetched = true;
    reply_send(&job->request->reply, call->session->version, &call->session->outbox);
    return true;
}

/* OK comes when the job has ended, so that its result can be fetched straight after. */
static bool run_cancel(struct call *call, struct background_job *job)
{
    call->must_wait = job->request->state != REQUEST_ENDED;
    if (call->must_wait)
        background_job_cancel(job);
    else
        resp_add_simple(call->out, "OK");
    return true;
}

static bool run_forget(struct call *call, struct background_job *job)
{
    background_job_forget(job);
    resp_add_simple(call->out, "OK");
    return true;
}

static const struct {
    const char *name;
    bool (*run)(struct call *call, struct background_job *job);
} commands_with_id[] = {
    {"STATUS", run_status}, {"RESULT", run_result}, {"CANCEL", run_cancel}, {"FORGET", run_forget}};

bool job_commands_run(struct call *call)
{
    if (call->argument_count >= 1 && command_word_is(call->arguments[0], "START"))
        return run_start(call);
    if (call->argument_count == 1 && command_word_is(call->arguments[0], "LIST"))
        return run_list(call);
    for (size_t i = 0; call->argument_count == 2 && i < LENGTH_OF(commands_with_id); i++) {
        if (!command_word_is(call->arguments[0], commands_with_id[i].name))
            continue;
        struct background_job *job = jobs_find(call->setup->jobs, call->arguments[1]);
        return job ? commands_with_id[i].run(call, job)
                   : refuse(call->refusal, "ERR", "no such job: '%s'", excerpt_of(call->arguments[1]).text);
    }
    return refuse(
        call->refusal, "ERR",
        "expected JOB START OPTIONS PATH..., JOB LIST, or JOB STATUS, RESULT, CANCEL or FORGET and an id");
}
