/* From input to commands. Runs on the loop's thread. */
#include "server/daemon/commands/dispatch.h"

#include "server/daemon/commands/commands.h"
#include "server/system/clock.h"

#define TURN_REQUESTS 128
#define KEPT_PARSER_BYTES (4 * KIB)

/* Before the token: room for HELLO with the longest token and two names, and no more. */
static const struct resp_limits unauthenticated_limits = {.bytes = 8 * KIB, .words = 32};

static void run_request(struct session *session)
{
    session->holds = commands_run(session) ? HOLDS_NOTHING : HOLDS_REQUEST;
    if (session->holds == HOLDS_NOTHING && resp_request_memory_bytes(&session->parser) > KEPT_PARSER_BYTES)
        resp_request_fini(&session->parser);
    (void)session_account_input(session);
}

static void run_held(struct session *session)
{
    if (session->holds == HOLDS_REQUEST) {
        run_request(session);
    } else if (session->holds == HOLDS_COMPLAINT) {
        outbox_add_refusal(&session->outbox, &session->complaint);
        session->holds = HOLDS_NOTHING;
    }
}

static void complain_of_quotes(struct session *session, const struct error *error)
{
    (void)refuse(&session->complaint, "ERR", "%s", error->text);
    session->holds = HOLDS_COMPLAINT;
    transaction_abort(&session->transaction);
    request_log_add(session->backend->log, &(struct request_log_entry){.client = session->client,
                                                                       .command = COMMAND_UNKNOWN,
                                                                       .refusal = &session->complaint,
                                                                       .started_ns = clock_now_ns()});
}

static void dismiss_for(struct session *session, enum resp_event event, const struct error *error)
{
    struct refusal refusal;
    if (event == RESP_BROKEN)
        (void)refuse(&refusal, "ERR", "%s", error->text);
    else if (event == RESP_NO_MEMORY)
        (void)refuse_no_memory(&refusal);
    else if (!session->access.is_granted)
        (void)refuse(&refusal, "NOAUTH", "give the token with AUTH first: until then, %s", error->text);
    else
        (void)refuse_at_limit(&refusal, "ERR", event == RESP_TOO_LARGE ? LIMIT_REQUEST_SIZE : LIMIT_ARGUMENTS,
                              "%s", error->text);
    session_dismiss(session, &refusal);
}

static enum resp_event parse(struct session *session, struct bytes *input, struct error *error)
{
    const struct service_limits *limits = session->backend->limits;
    struct resp_limits allowed = {.bytes = limits->request_bytes, .words = limits->arguments};
    if (!session->access.is_granted)
        allowed = unauthenticated_limits;
    if (input->size)
        return resp_request_feed(&session->parser, input, &allowed, error);

    enum resp_event event = resp_request_end(&session->parser, &allowed, error);
    if (event != RESP_PARTIAL)
        return event;
    session->state = SESSION_FINISHED;
    if (!resp_request_is_begun(&session->parser))
        return RESP_PARTIAL;
    error_write(error, "Protocol error: the input ends inside a request");
    return RESP_BROKEN;
}

static enum resp_event parse_queued(struct session *session, struct error *error)
{
    struct transaction *transaction = &session->transaction;
    enum resp_event event = parse(session, &transaction->rest, error);
    session->parser.is_inline = transaction->is_inline;
    if (transaction->rest.size == 0)
        transaction_fini(transaction);
    return event;
}

static void take_request(struct session *session, struct bytes *input)
{
    struct error error;
    session->is_in_exec = session->transaction.rest.size > 0;
    enum resp_event event =
        session->is_in_exec ? parse_queued(session, &error) : parse(session, input, &error);
    session->exchanges += event != RESP_PARTIAL;
    if (!session_account_input(session)) {
        struct refusal refusal;
        (void)refuse_for_memory(&session->input_memory, &refusal);
        session_dismiss(session, &refusal);
    } else if (event == RESP_READY) {
        run_request(session);
    } else if (event == RESP_REFUSED) {
        complain_of_quotes(session, &error);
    } else if (event != RESP_PARTIAL) {
        dismiss_for(session, event, &error);
    }
}

bool dispatch_has_own_input(const struct session *session)
{
    return session->input_is_over || session->transaction.rest.size;
}

bool dispatch_wants_input(const struct session *session)
{
    const struct backend *backend = session->backend;
    uint64_t unsent = outbox_size(&session->outbox);
    bool may_hold_much = session->access.is_granted && !quota_is_spent(backend->quota);
    return session->state == SESSION_OPEN && session->holds == HOLDS_NOTHING &&
           session->request_count < backend->limits->pipeline && unsent < backend->limits->output_bytes &&
           (unsent < QUOTA_SMALL_BYTES / 2 || may_hold_much);
}

void dispatch_run(struct session *session, struct bytes *input)
{
    session_collect_replies(session);
    for (unsigned taken = 0;; taken++) {
        if (session->request_count == 0)
            run_held(session);
        bool has_input = input->size || dispatch_has_own_input(session);
        if (!has_input || !dispatch_wants_input(session) || taken == TURN_REQUESTS)
            return;
        take_request(session, input);
    }
}
