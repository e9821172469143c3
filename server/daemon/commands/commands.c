/* The commands, and their table. Runs on the loop's thread. */
#include "server/daemon/commands/commands.h"

#include "proto/base/ascii.h"
#include "proto/base/version.h"
#include "proto/resp/resp_write.h"
#include "server/system/clock.h"

#define MAX_NAME_BYTES KIB

/* One request, while its command runs. */
struct call {
    struct resp_session *session;
    const struct backend *backend;
    const struct bytes *arguments; /* the words after the command */
    size_t argument_count;
    struct buffer *out;
    struct refusal *refusal;
    struct request_log_entry *entry;
    bool must_wait; /* set by a command that has not replied, and is to be run again when there is news */
};

/* Writes the reply, or returns false with the refusal set. */
typedef bool command_handler(struct call *call);

static bool word_is(struct bytes word, const char *name)
{
    return equal_in_any_case(word, bytes_of(name));
}

static bool is_subcommand(const struct call *call, const char *name, size_t argument_count)
{
    return call->argument_count == 1 + argument_count && word_is(call->arguments[0], name);
}

static bool reply_ok(struct call *call)
{
    resp_add_simple(call->out, "OK");
    return true;
}

static void add_pair(struct buffer *out, const char *key, const char *value)
{
    resp_add_text(out, key);
    resp_add_text(out, value);
}

static void add_number_pair(struct buffer *out, const char *key, uint64_t value)
{
    resp_add_text(out, key);
    resp_add_integer(out, value);
}

static bool run_count(struct call *call)
{
    return resp_session_start_count(call->session, false, call->refusal);
}

/* A push may not come inside the reply to EXEC. */
static bool run_stream(struct call *call)
{
    return call->session->transaction.is_open ? refuse(call->refusal, "ERR", "STREAM cannot follow MULTI")
                                              : resp_session_start_count(call->session, true, call->refusal);
}

static bool run_echo(struct call *call)
{
    resp_add_bulk(call->out, call->arguments[0]);
    return true;
}

static bool run_ping(struct call *call)
{
    if (call->argument_count)
        return run_echo(call);
    resp_add_simple(call->out, "PONG");
    return true;
}

static bool run_info(struct call *call)
{
    struct buffer text = {0};
    call->backend->add_info(call->backend->stats, &text);
    bool failed = text.failed;
    if (!failed)
        resp_add_bulk(call->out, buffer_bytes(&text));
    buffer_fini(&text);
    return !failed || refuse_no_memory(call->refusal);
}

static bool run_progress(struct call *call)
{
    static const struct option_spec interval = {.name = "PROGRESS", .max = 3600000};
    uint64_t interval_ms;
    struct error error;
    if (call->session->version < 3)
        return refuse(call->refusal, "ERR", "PROGRESS sends pushes, which need HELLO 3");
    if (!option_number(&interval, &interval_ms, call->arguments[0], &error))
        return refuse(call->refusal, "ERR", "PROGRESS takes milliseconds: %s", error.text);
    call->session->push_interval_ms = interval_ms;
    return reply_ok(call);
}

static bool run_quit(struct call *call)
{
    call->session->base.state = SESSION_FINISHED;
    return reply_ok(call);
}

/* The commands of Redis that its libraries send on their own. */

static bool set_name(struct call *call, struct bytes name)
{
    if (name.size > MAX_NAME_BYTES)
        return refuse(call->refusal, "ERR", "a client's name may have %s",
                      excerpt_of_size(MAX_NAME_BYTES).text);
    struct buffer *kept = &call->session->name;
    buffer_fini(kept);
    buffer_add(kept, name);
    return !kept->failed || refuse_no_memory(call->refusal);
}

static bool run_client(struct call *call)
{
    const struct resp_session *session = call->session;
    if (is_subcommand(call, "SETNAME", 1))
        return set_name(call, call->arguments[1]) && reply_ok(call);
    if (is_subcommand(call, "ID", 0))
        resp_add_integer(call->out, session->base.id);
    else if (!is_subcommand(call, "GETNAME", 0))
        return refuse(call->refusal, "ERR",
                      "unknown command 'CLIENT' in this form; there are CLIENT SETNAME NAME, GETNAME and ID");
    else if (session->name.size)
        resp_add_bulk(call->out, buffer_bytes(&session->name));
    else
        resp_add_null(call->out, session->version);
    return true;
}

/* The refusal starts with the words of Redis, by which libraries know it. */
static bool run_select(struct call *call)
{
    if (!bytes_equal(call->arguments[0], bytes_of("0")))
        return refuse(call->refusal, "ERR", "DB index is out of range: there is only database 0");
    return reply_ok(call);
}

static bool run_multi(struct call *call)
{
    struct transaction *transaction = &call->session->transaction;
    if (transaction->is_open)
        return refuse(call->refusal, "ERR", "MULTI calls can not be nested");
    transaction->is_open = true;
    return reply_ok(call);
}

/* Keeps the request for EXEC, in place of running it. */
static bool queue_request(struct call *call)
{
    struct transaction *transaction = &call->session->transaction;
    const struct resp_request *parser = &call->session->parser;
    struct buffer *queue = &transaction->queue;
    if (!transaction->is_aborted) {
        queue->limit = call->backend->limits->request_bytes;
        resp_add_array(queue, parser->word_count);
        for (size_t i = 0; i < parser->word_count; i++)
            resp_add_bulk(queue, parser->words[i]);
        transaction->count++;
    }
    if (queue->failed && !queue->over_limit)
        return refuse_no_memory(call->refusal);
    if (queue->failed)
        return refuse_at_limit(call->refusal, "ERR", LIMIT_REQUEST_SIZE,
                               "the requests after MULTI take more than %s",
                               excerpt_of_size(queue->limit).text);
    resp_add_simple(call->out, "QUEUED");
    return true;
}

static bool run_exec(struct call *call)
{
    struct transaction *transaction = &call->session->transaction;
    if (!transaction->is_open)
        return refuse(call->refusal, "ERR", "EXEC without MULTI");
    if (transaction->is_aborted) {
        transaction_fini(transaction);
        return refuse(call->refusal, "EXECABORT", "Transaction discarded because of previous errors.");
    }
    resp_add_array(call->out, transaction->count);
    transaction->is_open = false;
    transaction->is_inline = call->session->parser.is_inline;
    transaction->rest = buffer_bytes(&transaction->queue);
    return true;
}

static bool run_discard(struct call *call)
{
    if (!call->session->transaction.is_open)
        return refuse(call->refusal, "ERR", "DISCARD without MULTI");
    transaction_fini(&call->session->transaction);
    return reply_ok(call);
}

/* AUTH and HELLO. Their errors are logged, so they never repeat an argument. */

static bool check_token(struct call *call, struct bytes offered)
{
    struct resp_session *session = call->session;
    bool is_right = access_offer_token(&session->base.access, call->backend, offered, call->refusal);
    if (session->base.access.wrong_tokens >= ACCESS_MAX_WRONG_TOKENS)
        session->base.state = SESSION_DISMISSED;
    return is_right;
}

/* There are no users, so any name will do. */
static bool run_auth(struct call *call)
{
    /* Clients know this case by how Redis begins its message. */
    if (!call->backend->token && call->argument_count == 1)
        return refuse(call->refusal, "ERR",
                      "AUTH <password> called without any password configured for the default user: "
                      "hayraked runs without --token-file");
    return check_token(call, call->arguments[call->argument_count - 1]) && reply_ok(call);
}

static void add_greeting(const struct resp_session *session, struct buffer *out)
{
    resp_add_map(out, session->version, 8);
    add_pair(out, "server", "hayrake");
    add_pair(out, "version", HAYRAKE_VERSION);
    add_number_pair(out, "proto", (uint64_t)session->version);
    add_number_pair(out, "id", session->base.id);
    add_pair(out, "mode", "standalone");
    add_pair(out, "role", "master");
    resp_add_text(out, "modules");
    resp_add_array(out, 0);
    add_pair(out, "instance", session->base.backend->instance_id);
}

/* Checks what follows the version, and finds the token and the name in it, if they are there. */
static bool parse_hello_options(struct call *call, const struct bytes **token, const struct bytes **name)
{
    for (size_t i = 1; i < call->argument_count;) {
        size_t following = call->argument_count - i - 1;
        if (word_is(call->arguments[i], "AUTH") && following >= 2) {
            *token = &call->arguments[i + 2];
            i += 3;
        } else if (word_is(call->arguments[i], "SETNAME") && following >= 1) {
            *name = &call->arguments[i + 1];
            i += 2;
        } else {
            return refuse(call->refusal, "ERR", "expected HELLO [2|3 [AUTH USER TOKEN] [SETNAME NAME]]");
        }
    }
    return true;
}

static bool run_hello(struct call *call)
{
    int version = call->session->version;
    if (call->argument_count) {
        version = word_is(call->arguments[0], "2") ? 2 : word_is(call->arguments[0], "3") ? 3 : 0;
        if (version == 0)
            return refuse(call->refusal, "NOPROTO", "unsupported protocol version; there are 2 and 3");
    }
    const struct bytes *token = NULL, *name = NULL;
    if (!parse_hello_options(call, &token, &name) || (token && !check_token(call, *token)))
        return false;
    if (!call->session->base.access.is_granted)
        return refuse(
            call->refusal, "NOAUTH",
            "Authentication required: give the token with AUTH, or with HELLO 3 AUTH default TOKEN");
    if (name && !set_name(call, *name))
        return false;
    call->session->version = version;
    add_greeting(call->session, call->out);
    return true;
}

/* Jobs. */

static bool run_job_start(struct call *call)
{
    /* The result may be fetched in either version, and RESP 2 can be made from RESP 3. */
    struct request_spec spec = {.words = call->arguments + 1,
                                .word_count = call->argument_count - 1,
                                .form = REPORT_RESP3,
                                .client = call->session->base.client};
    struct background_job *job = jobs_start(call->backend->jobs, spec, call->refusal);
    if (!job)
        return false;
    call->entry->job = job->id;
    resp_add_text(call->out, job->id);
    return true;
}

static bool run_job_list(struct call *call)
{
    resp_add_map(call->out, call->session->version, call->backend->jobs->count);
    struct background_job *job;
    TAILQ_FOREACH (job, &call->backend->jobs->all, link)
        add_pair(call->out, job->id, background_job_state(job));
    return true;
}

static bool run_job_status(struct call *call, struct background_job *job)
{
    struct job_progress progress = request_progress(job->request);
    resp_add_map(call->out, call->session->version, 3);
    add_pair(call->out, "state", background_job_state(job));
    add_number_pair(call->out, "files", progress.files);
    add_number_pair(call->out, "bytes", progress.bytes);
    return true;
}

static bool run_job_result(struct call *call, struct background_job *job)
{
    if (job->request->state != REQUEST_ENDED)
        return refuse(call->refusal, "NOTREADY", "the job is %s", background_job_state(job));
    job->was_fetched = true;
    outbox_add_reply(&call->session->base.outbox, &job->request->reply, call->session->version);
    return true;
}

/* OK comes when the job has ended, so that its result can be fetched straight after. */
static bool run_job_cancel(struct call *call, struct background_job *job)
{
    call->must_wait = job->request->state != REQUEST_ENDED;
    if (call->must_wait)
        background_job_cancel(job);
    return call->must_wait || reply_ok(call);
}

static bool run_job_forget(struct call *call, struct background_job *job)
{
    background_job_forget(job);
    return reply_ok(call);
}

static const struct {
    const char *name;
    bool (*run)(struct call *call, struct background_job *job);
} commands_with_id[] = {{"STATUS", run_job_status},
                        {"RESULT", run_job_result},
                        {"CANCEL", run_job_cancel},
                        {"FORGET", run_job_forget}};

static bool run_job(struct call *call)
{
    if (call->argument_count >= 1 && word_is(call->arguments[0], "START"))
        return run_job_start(call);
    if (is_subcommand(call, "LIST", 0))
        return run_job_list(call);
    for (size_t i = 0; i < LENGTH_OF(commands_with_id); i++) {
        if (!is_subcommand(call, commands_with_id[i].name, 1))
            continue;
        struct background_job *job = jobs_find(call->backend->jobs, call->arguments[1]);
        return job ? commands_with_id[i].run(call, job)
                   : refuse(call->refusal, "ERR", "no such job: '%s'", excerpt_of(call->arguments[1]).text);
    }
    return refuse(
        call->refusal, "ERR",
        "expected JOB START OPTIONS PATH..., JOB LIST, or JOB STATUS, RESULT, CANCEL or FORGET and an id");
}

/* From a request to its command. */

static bool run_unknown(struct call *call)
{
    /* The word could be a token that was typed on its own, so the log names only those that clients send
     * unasked. */
    static const char *const greetings[] = {"COMMAND", "CONFIG"};
    for (size_t i = 0; i < LENGTH_OF(greetings); i++) {
        if (word_is(call->session->parser.words[0], greetings[i]))
            return refuse(call->refusal, "ERR", "unknown command '%s': it is Redis's own", greetings[i]);
    }
    call->entry->detail = "unknown command";
    return refuse(call->refusal, "ERR", "unknown command '%s'; COUNT PATH counts a file's lines",
                  excerpt_of(call->session->parser.words[0]).text);
}

static const struct command_spec {
    command_handler *run;
    size_t min_arguments, max_arguments;
    bool is_public;       /* allowed before the token */
    bool is_logged;       /* with its arguments */
    bool is_never_queued; /* it runs at once, even after MULTI */
} specs[COMMAND_KINDS] = {
    [COMMAND_COUNT] = {run_count, 0, SIZE_MAX, .is_logged = true},
    [COMMAND_JOB] = {run_job, 0, SIZE_MAX, .is_logged = true},
    [COMMAND_STREAM] = {run_stream, 0, SIZE_MAX, .is_logged = true, .is_never_queued = true},
    [COMMAND_PING] = {run_ping, 0, 1, .is_public = false},
    [COMMAND_ECHO] = {run_echo, 1, 1, .is_public = false},
    [COMMAND_HELLO] = {run_hello, 0, SIZE_MAX, .is_public = true},
    [COMMAND_AUTH] = {run_auth, 1, 2, .is_public = true},
    [COMMAND_INFO] = {run_info, 0, SIZE_MAX, .is_public = false},
    [COMMAND_PROGRESS] = {run_progress, 1, 1, .is_public = false},
    [COMMAND_QUIT] = {run_quit, 0, SIZE_MAX, .is_public = true, .is_never_queued = true},
    [COMMAND_CLIENT] = {run_client, 0, SIZE_MAX, .is_public = false},
    [COMMAND_MULTI] = {run_multi, 0, 0, .is_never_queued = true},
    [COMMAND_EXEC] = {run_exec, 0, 0, .is_never_queued = true},
    [COMMAND_DISCARD] = {run_discard, 0, 0, .is_never_queued = true},
    [COMMAND_SELECT] = {run_select, 1, 1, .is_public = false},
    [COMMAND_UNKNOWN] = {run_unknown, 0, SIZE_MAX, .is_never_queued = true},
};

static enum command_id find_command(struct bytes word)
{
    enum command_id command = COMMAND_COUNT;
    while (command < COMMAND_UNKNOWN && !word_is(word, command_names[command]))
        command++;
    return command;
}

static bool run(struct call *call, enum command_id command, bool is_queued)
{
    const struct command_spec *spec = &specs[command];
    if (!call->session->base.access.is_granted && !spec->is_public)
        return refuse(call->refusal, "NOAUTH", "Authentication required: give the token with AUTH");
    if (call->argument_count < spec->min_arguments || call->argument_count > spec->max_arguments)
        return refuse(call->refusal, "ERR", "wrong number of arguments for %s", command_names[command]);
    return is_queued ? queue_request(call) : spec->run(call);
}

static void log_call(const struct call *call)
{
    struct buffer arguments = {0};
    if (call->session->base.access.is_granted && specs[call->entry->command].is_logged)
        request_log_format_arguments(&arguments, call->arguments, call->argument_count);
    call->entry->arguments = buffer_bytes(&arguments);
    request_log_add(call->backend->log, call->entry);
    buffer_fini(&arguments);
}

/* A web page can make a browser post commands to a loopback port, but not without these words first. */
static bool drop_if_http(struct resp_session *session)
{
    struct bytes word = session->parser.words[0];
    if (!word_is(word, "POST") && !word_is(word, "Host:"))
        return false;
    struct refusal refusal;
    (void)refuse(&refusal, "ERR", "it speaks HTTP, which only the addresses of --http and --metrics serve");
    request_log_add_dismissal(session->base.backend->log, session->base.client, &refusal);
    session->base.state = SESSION_DROPPED;
    return true;
}

bool commands_run(struct resp_session *session)
{
    if (drop_if_http(session))
        return true;
    enum command_id command = find_command(session->parser.words[0]);
    if (session->request_count && command != COMMAND_COUNT)
        return false;

    struct refusal refusal;
    struct request_log_entry entry = {
        .client = session->base.client, .command = command, .started_ns = clock_now_ns()};
    struct call call = {.session = session,
                        .backend = session->base.backend,
                        .arguments = session->parser.words + 1,
                        .argument_count = session->parser.word_count - 1,
                        .out = &session->base.outbox.tail,
                        .refusal = &refusal,
                        .entry = &entry};
    bool is_queued = session->transaction.is_open && !specs[command].is_never_queued;
    if (!run(&call, command, is_queued)) {
        /* A refusal cannot pass the COUNTs before it, and its cause may be gone when they are. */
        if (session->request_count)
            return false;
        refusal_add_resp(&session->base.outbox.tail, &refusal);
        entry.refusal = &refusal;
        if (command != COMMAND_MULTI)
            transaction_abort(&session->transaction);
    } else if (call.must_wait || is_queued || command == COMMAND_COUNT || command == COMMAND_STREAM) {
        /* It is logged when it has run. */
        return !call.must_wait;
    }
    log_call(&call);
    return true;
}
