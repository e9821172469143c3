/* The table of commands, and the short ones. Runs on the loop's thread. */
#include "server/daemon/commands/commands.h"

#include "proto/resp/resp_write.h"
#include "server/daemon/commands/greeting.h"
#include "server/daemon/commands/job_commands.h"
#include "server/daemon/commands/redis_commands.h"
#include "server/system/clock.h"

static bool run_count(struct call *call)
{
    return session_start_count(call->session, call->refusal);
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
    call->setup->add_info(call->setup->info_context, &text);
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
    resp_add_simple(call->out, "OK");
    return true;
}

static bool run_quit(struct call *call)
{
    resp_add_simple(call->out, "OK");
    call->session->state = SESSION_FINISHED;
    return true;
}

static bool run_unknown(struct call *call)
{
    /* The word could be a token that was typed on its own, so the log names only those that clients send
     * unasked. */
    static const char *const greetings[] = {"COMMAND", "CONFIG"};
    for (size_t i = 0; i < LENGTH_OF(greetings); i++) {
        if (command_word_is(call->session->parser.words[0], greetings[i]))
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
    [COMMAND_JOB] = {job_commands_run, 0, SIZE_MAX, .is_logged = true},
    [COMMAND_PING] = {run_ping, 0, 1, .is_public = false},
    [COMMAND_ECHO] = {run_echo, 1, 1, .is_public = false},
    [COMMAND_HELLO] = {greeting_hello, 0, SIZE_MAX, .is_public = true},
    [COMMAND_AUTH] = {greeting_auth, 1, 2, .is_public = true},
    [COMMAND_INFO] = {run_info, 0, SIZE_MAX, .is_public = false},
    [COMMAND_PROGRESS] = {run_progress, 1, 1, .is_public = false},
    [COMMAND_QUIT] = {run_quit, 0, SIZE_MAX, .is_public = true, .is_never_queued = true},
    [COMMAND_CLIENT] = {redis_client, 0, SIZE_MAX, .is_public = false},
    [COMMAND_MULTI] = {redis_multi, 0, 0, .is_never_queued = true},
    [COMMAND_EXEC] = {redis_exec, 0, 0, .is_never_queued = true},
    [COMMAND_DISCARD] = {redis_discard, 0, 0, .is_never_queued = true},
    [COMMAND_SELECT] = {redis_select, 1, 1, .is_public = false},
    [COMMAND_UNKNOWN] = {run_unknown, 0, SIZE_MAX, .is_never_queued = true},
};

static enum command_id find_command(struct bytes word)
{
    enum command_id command = COMMAND_COUNT;
    while (command < COMMAND_UNKNOWN && !command_word_is(word, command_names[command]))
        command++;
    return command;
}

static bool run(struct call *call, enum command_id command, bool is_queued)
{
    const struct command_spec *spec = &specs[command];
    if (!call->session->is_authenticated && !spec->is_public)
        return refuse(call->refusal, "NOAUTH", "Authentication required: give the token with AUTH");
    if (call->argument_count < spec->min_arguments || call->argument_count > spec->max_arguments)
        return refuse(call->refusal, "ERR", "wrong number of arguments for %s", command_names[command]);
    return is_queued ? redis_queue(call) : spec->run(call);
}

static void log_call(const struct call *call)
{
    struct buffer arguments = {0};
    if (call->session->is_authenticated && specs[call->entry->command].is_logged)
        request_log_format_arguments(&arguments, call->arguments, call->argument_count);
    call->entry->arguments = buffer_bytes(&arguments);
    request_log_add(call->setup->log, call->entry);
    buffer_fini(&arguments);
}

/* A web page can make a browser post commands to a loopback port, but not without these words first. */
static bool drop_if_http(struct session *session)
{
    struct bytes word = session->parser.words[0];
    if (!command_word_is(word, "POST") && !command_word_is(word, "Host:"))
        return false;
    struct refusal refusal;
    (void)refuse(&refusal, "ERR", "it speaks HTTP, which only the address of --metrics serves");
    request_log_add_dismissal(session->setup->log, session->client, &refusal);
    session->state = SESSION_DROPPED;
    return true;
}

bool commands_run(struct session *session)
{
    if (drop_if_http(session))
        return true;
    enum command_id command = find_command(session->parser.words[0]);
    if (session->request_count && command != COMMAND_COUNT)
        return false;

    struct refusal refusal;
    struct request_log_entry entry = {
        .client = session->client, .command = command, .started_ns = clock_now_ns()};
    struct call call = {.session = session,
                        .setup = session->setup,
                        .arguments = session->parser.words + 1,
                        .argument_count = session->parser.word_count - 1,
                        .out = &session->outbox.tail,
                        .refusal = &refusal,
                        .entry = &entry};
    bool is_queued = session->transaction.is_open && !specs[command].is_never_queued;
    if (!run(&call, command, is_queued)) {
        /* A refusal cannot pass the COUNTs before it, and its cause may be gone when they are. */
        if (session->request_count)
            return false;
        outbox_add_refusal(&session->outbox, &refusal);
        entry.refusal = &refusal;
        if (session->transaction.is_open && command != COMMAND_MULTI)
            transaction_abort(&session->transaction);
    } else if (call.must_wait || is_queued || command == COMMAND_COUNT) {
        /* It is logged when it has run. */
        return !call.must_wait;
    }
    log_call(&call);
    return true;
}
