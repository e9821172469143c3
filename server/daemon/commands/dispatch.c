/* From input to commands. Runs on the loop's thread. */
#include "server/daemon/commands/dispatch.h"

#include "server/daemon/commands/commands.h"
#include "server/system/clock.h"

#define TURN_REQUESTS 128
#define KEPT_PARSER_BYTES (4 * KIB)

/* Before the token: room for HELLO with the longest token and two names, and no more. */
static const struct resp_limits unauthenticated_limits = {.bytes = 8 * KIB, .words = 32};

static void run_request(struct resp_session *session)
{
    session->holds = commands_run(session) ? HOLDS_NOTHING : HOLDS_REQUEST;
    if (session->holds == HOLDS_NOTHING && resp_request_memory_bytes(&session->parser) > KEPT_PARSER_BYTES)
        resp_request_fini(&session->parser);
    (void)resp_session_account_input(session);
}

static void run_held(struct resp_session *session)
{
    if (session->holds == HOLDS_REQUEST) {
        run_request(session);
    } else if (session->holds == HOLDS_COMPLAINT) {
        refusal_add_resp(&session->base.outbox.tail, &session->complaint);
        session->holds = HOLDS_NOTHING;
    }
}

static void complain_of_quotes(struct resp_session *session, const struct error *error)
{
    (void)refuse(&session->complaint, "ERR", "%s", error->text);
    session->holds = HOLDS_COMPLAINT;
    transaction_abort(&session->transaction);
    request_log_add(session->base.backend->log, &(struct request_log_entry){.client = session->base.client,
                                                                            .command = COMMAND_UNKNOWN,
                                                                            .refusal = &session->complaint,
                                                                            .started_ns = clock_now_ns()});
}

static void dismiss_for(struct resp_session *session, enum resp_event event, const struct error *error)
{
    struct refusal refusal;
    if (!session->base.access.is_granted && (event == RESP_TOO_LARGE || event == RESP_TOO_MANY_WORDS))
        (void)refuse(&refusal, "NOAUTH", "give the token with AUTH first: until then, %s", error->text);
    else
        (void)refuse_for_parser(&refusal, event, error);
    session_dismiss(&session->base, &refusal);
}

static enum resp_event parse(struct resp_session *session, struct bytes *input, struct error *error)
{
    const struct service_limits *limits = session->base.backend->limits;
    struct resp_limits allowed = {.bytes = limits->request_bytes, .words = limits->arguments};
    if (!session->base.access.is_granted)
        allowed = unauthenticated_limits;
    if (input->size)
        return resp_request_feed(&session->parser, input, &allowed, error);

    enum resp_event event = resp_request_end(&session->parser, &allowed, error);
    if (event != RESP_PARTIAL)
        return event;
    session->base.state = SESSION_FINISHED;
    if (!resp_request_is_begun(&session->parser))
        return RESP_PARTIAL;
    error_write(error, "Protocol error: the input ends inside a request");
    return RESP_BROKEN;
}

static enum resp_event parse_queued(struct resp_session *session, struct error *error)
{
    struct transaction *transaction = &session->transaction;
    enum resp_event event = parse(session, &transaction->rest, error);
    session->parser.is_inline = transaction->is_inline;
    if (transaction->rest.size == 0)
        transaction_fini(transaction);
    return event;
}

static void take_request(struct resp_session *session, struct bytes *input)
{
    struct error error;
    session->is_in_exec = session->transaction.rest.size > 0;
    enum resp_event event =
        session->is_in_exec ? parse_queued(session, &error) : parse(session, input, &error);
    session->base.exchanges += event != RESP_PARTIAL;
    if (!resp_session_account_input(session)) {
        struct refusal refusal;
        (void)refuse_for_memory(&session->input_memory, &refusal);
        session_dismiss(&session->base, &refusal);
    } else if (event == RESP_READY) {
        run_request(session);
    } else if (event == RESP_REFUSED) {
        complain_of_quotes(session, &error);
    } else if (event != RESP_PARTIAL) {
        dismiss_for(session, event, &error);
    }
}

/* Whether it has something to parse even without new bytes: a transaction, or the end of the input. */
static bool has_own_input(const struct resp_session *session)
{
    return session->base.input_is_over || session->transaction.rest.size;
}

static bool wants_input(const struct resp_session *session)
{
    const struct backend *backend = session->base.backend;
    uint64_t unsent = outbox_size(&session->base.outbox);
    bool may_hold_much = session->base.access.is_granted && !quota_is_spent(backend->quota);
    return session->base.state == SESSION_OPEN && session->holds == HOLDS_NOTHING &&
           session->request_count < backend->limits->pipeline && unsent < backend->limits->output_bytes &&
           (unsent < QUOTA_SMALL_BYTES / 2 || may_hold_much);
}

static void run(struct session *base, struct bytes *input)
{
    struct resp_session *session = (struct resp_session *)base;
    resp_session_collect_replies(session);
    for (unsigned taken = 0;; taken++) {
        if (session->request_count == 0)
            run_held(session);
        bool has_input = input->size || has_own_input(session);
        if (!has_input || !wants_input(session) || taken == TURN_REQUESTS)
            break;
        take_request(session, input);
    }
    base->awaits_job = session->holds == HOLDS_REQUEST;
}

static bool has_work(const struct session *base, bool has_input)
{
    const struct resp_session *session = (const struct resp_session *)base;
    return ((has_input || has_own_input(session)) && wants_input(session)) ||
           resp_session_has_pushes(session);
}

static bool is_in_request(const struct session *base)
{
    const struct resp_session *session = (const struct resp_session *)base;
    return resp_request_is_begun(&session->parser) || session->transaction.is_open;
}

/* A library would take it for the reply to its next request. */
static bool hears_when_idle(const struct session *base)
{
    return base->exchanges == 0 || ((const struct resp_session *)base)->parser.is_inline;
}

const struct protocol resp_protocol = {.session_bytes = sizeof(struct resp_session),
                                       .tls_advice = "use tls:HOST:PORT, or redis-cli --tls",
                                       .add_refusal = refusal_add_resp,
                                       .init = resp_session_init,
                                       .fini = resp_session_fini,
                                       .run = run,
                                       .has_work = has_work,
                                       .is_answered = resp_session_is_answered,
                                       .is_in_request = is_in_request,
                                       .hears_when_idle = hears_when_idle,
                                       .tick = resp_session_push_progress,
                                       .on_client_done = resp_session_on_client_done,
                                       .complain = resp_session_complain};
