/* One client's conversation. Runs on the loop's thread. */
#include "server/daemon/commands/session.h"

#include <stdio.h>

#include "proto/resp/resp_write.h"
#include "server/daemon/commands/commands.h"
#include "server/daemon/service.h"
#include "server/system/clock.h"

#define TURN_REQUESTS 128
#define KEPT_PARSER_BYTES (4 * KIB)
#define CLIENT_DONE_REASON "the client closed its side of the connection"

/* Before the token: room for HELLO with the longest token and two names, and no more. */
static const struct resp_limits unauthenticated_limits = {.bytes = 8 * KIB, .words = 32};

void session_init(struct session *session, struct service *service, const char *client,
                  void (*on_news)(void *context), void *context)
{
    *session = (struct session){.service = service,
                                .id = service->connections.accepted,
                                .version = 2,
                                .is_authenticated = !service->token,
                                .request_charge.ledger = &service->ledger,
                                .on_news = on_news,
                                .context = context};
    (void)snprintf(session->client, sizeof session->client, "%s", client);
    outbox_init(&session->outbox, &service->ledger);
    STAILQ_INIT(&session->requests);
}

static void free_parser(struct session *session)
{
    resp_request_fini(&session->parser);
    charge_set(&session->request_charge, 0);
}

static void release_first_request(struct session *session)
{
    struct request *request = STAILQ_FIRST(&session->requests);
    STAILQ_REMOVE_HEAD(&session->requests, owner_link);
    session->request_count--;
    request_release(request);
}

void session_fini(struct session *session)
{
    while (session->request_count)
        release_first_request(session);
    outbox_fini(&session->outbox);
    free_parser(session);
}

bool session_start_count(struct session *session, struct refusal *refusal)
{
    const struct resp_request *parsed = &session->parser;
    struct request_spec spec = {.words = parsed->words + 1,
                                .word_count = parsed->word_count - 1,
                                .version = session->version,
                                .client = session->client,
                                .on_end = session->on_news,
                                .context = session->context};
    if (session->service->is_stopping)
        spec.cancel_reason = SERVICE_STOPPING_REASON;
    else if (session->client_is_done && !parsed->is_inline)
        spec.cancel_reason = CLIENT_DONE_REASON;
    struct request *request = request_start(session->service, &spec, refusal);
    if (!request)
        return false;
    request->is_inline = parsed->is_inline;
    if (session->request_count == 0)
        session->pushed_ms = uv_now(&session->service->loop);
    STAILQ_INSERT_TAIL(&session->requests, request, owner_link);
    session->request_count++;
    return true;
}

bool session_push_progress(struct session *session)
{
    uint64_t now_ms = uv_now(&session->service->loop);
    bool is_due = session->push_interval_ms && now_ms - session->pushed_ms >= session->push_interval_ms;
    if (!is_due || session->version < 3 || session->request_count == 0 || outbox_size(&session->outbox))
        return false;
    session->pushed_ms = now_ms;
    struct job_progress progress = request_progress(STAILQ_FIRST(&session->requests));
    struct buffer *out = &session->outbox.tail;
    resp_add_push(out, 3);
    resp_add_text(out, "progress");
    resp_add_integer(out, progress.files);
    resp_add_integer(out, progress.bytes);
    return true;
}

/* A library that closes has given up, while nc and socat close their sending side and wait. */
void session_note_client_done(struct session *session)
{
    if (session->client_is_done)
        return;
    session->client_is_done = true;
    struct request *request;
    STAILQ_FOREACH (request, &session->requests, owner_link) {
        if (!request->is_inline)
            request_cancel(request, CLIENT_DONE_REASON);
    }
}

void session_dismiss(struct session *session, const struct refusal *refusal)
{
    request_log_add_dismissal(&session->service->request_log, session->client, refusal);
    session->complaint = *refusal;
    session->holds = HOLDS_COMPLAINT;
    session->state = SESSION_DISMISSED;
    free_parser(session);
}

static void collect_replies(struct session *session)
{
    while (session->request_count && STAILQ_FIRST(&session->requests)->state == REQUEST_ENDED) {
        reply_send(&STAILQ_FIRST(&session->requests)->reply, session->version, &session->outbox);
        release_first_request(session);
        session->exchanges++;
    }
}

static void run_request(struct session *session)
{
    session->holds = commands_run(session) ? HOLDS_NOTHING : HOLDS_REQUEST;
    if (session->holds == HOLDS_NOTHING && resp_request_memory_bytes(&session->parser) > KEPT_PARSER_BYTES)
        free_parser(session);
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
    request_log_add(&session->service->request_log,
                    &(struct request_log_entry){.client = session->client,
                                                .command = COMMAND_UNKNOWN,
                                                .refusal = &session->complaint,
                                                .started_ns = clock_now_ns()});
}

static void dismiss_for(struct session *session, enum resp_event event, const struct error *error)
{
    struct refusal refusal;
    if (event == RESP_BROKEN || event == RESP_NO_MEMORY)
        (void)refuse(&refusal, event == RESP_BROKEN ? "ERR" : "BUSY", "%s", error->text);
    else if (!session->is_authenticated)
        (void)refuse(&refusal, "NOAUTH", "give the token with AUTH first: until then, %s", error->text);
    else
        (void)refuse_at_limit(&refusal, "ERR", event == RESP_TOO_LARGE ? LIMIT_REQUEST_SIZE : LIMIT_ARGUMENTS,
                              "%s", error->text);
    session_dismiss(session, &refusal);
}

static enum resp_event parse(struct session *session, struct bytes *input, struct error *error)
{
    const struct service_limits *limits = session->service->limits;
    struct resp_limits allowed = {.bytes = limits->request_bytes, .words = limits->arguments};
    if (!session->is_authenticated)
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

static void take_request(struct session *session, struct bytes *input)
{
    struct error error;
    enum resp_event event = parse(session, input, &error);
    session->exchanges += event != RESP_PARTIAL;
    if (!charge_set(&session->request_charge, resp_request_memory_bytes(&session->parser))) {
        struct refusal refusal;
        ledger_refuse(&session->service->ledger, &refusal);
        session_dismiss(session, &refusal);
    } else if (event == RESP_READY) {
        run_request(session);
    } else if (event == RESP_REFUSED) {
        complain_of_quotes(session, &error);
    } else if (event != RESP_PARTIAL) {
        dismiss_for(session, event, &error);
    }
}

bool session_wants_input(const struct session *session)
{
    const struct service *service = session->service;
    uint64_t unsent = outbox_size(&session->outbox);
    bool may_hold_much = session->is_authenticated && !ledger_is_spent(&service->ledger);
    return session->state == SESSION_OPEN && session->holds == HOLDS_NOTHING &&
           session->request_count < service->limits->pipeline && unsent < service->limits->output_bytes &&
           (unsent < LEDGER_SMALL_BYTES / 2 || may_hold_much);
}

bool session_is_answered(const struct session *session)
{
    return session->request_count == 0 && session->holds == HOLDS_NOTHING;
}

void session_run(struct session *session, struct bytes *input)
{
    collect_replies(session);
    for (unsigned taken = 0;; taken++) {
        if (session->request_count == 0)
            run_held(session);
        bool has_input = input->size || session->input_is_over;
        if (!has_input || !session_wants_input(session) || taken == TURN_REQUESTS)
            return;
        take_request(session, input);
    }
}
