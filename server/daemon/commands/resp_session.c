/* A conversation in RESP. Runs on the loop's thread. */
#include "server/daemon/commands/resp_session.h"

#include "proto/resp/resp_write.h"
#include "server/document/parts_writer.h"

/* What a request may take however short memory is. */
#define LEAST_INPUT_BYTES (4 * KIB)

void transaction_fini(struct transaction *transaction)
{
    buffer_fini(&transaction->queue);
    *transaction = (struct transaction){.queue.memory.quota = transaction->queue.memory.quota};
}

void transaction_abort(struct transaction *transaction)
{
    if (!transaction->is_open)
        return;
    transaction_fini(transaction);
    transaction->is_open = transaction->is_aborted = true;
}

void resp_session_init(struct session *base)
{
    struct resp_session *session = (struct resp_session *)base;
    struct quota *quota = base->backend->quota;
    session->version = 2;
    session->input_memory.quota = session->parser.content.memory.quota = quota;
    session->transaction.queue.memory.quota = quota;
    STAILQ_INIT(&session->requests);
}

bool resp_session_account_input(struct resp_session *session)
{
    struct reservation *memory = &session->input_memory;
    const struct resp_request *parser = &session->parser;
    uint64_t before = session->base.input_bytes;
    session->base.input_bytes = resp_request_memory_bytes(parser) + session->transaction.queue.capacity;
    memory->refuser = parser->content.memory.refuser;
    if (memory->refuser ||
        !reservation_record(memory, resp_request_memory_bytes(parser) - parser->content.capacity))
        return false;
    /* Small reservations are never refused, but those of thousands of connections add up. */
    memory->refuser = memory->quota->parent;
    return session->base.input_bytes <= before || session->base.input_bytes <= LEAST_INPUT_BYTES ||
           !quota_is_spent(memory->refuser);
}

static void free_input(struct resp_session *session)
{
    resp_request_fini(&session->parser);
    transaction_fini(&session->transaction);
    (void)resp_session_account_input(session);
}

static void release_first_request(struct resp_session *session)
{
    struct request *request = STAILQ_FIRST(&session->requests);
    STAILQ_REMOVE_HEAD(&session->requests, owner_link);
    session->request_count--;
    session->exec_request_count -= session->exec_request_count > 0;
    request_release(request);
}

void resp_session_fini(struct session *base)
{
    struct resp_session *session = (struct resp_session *)base;
    while (session->request_count)
        release_first_request(session);
    buffer_fini(&session->name);
    free_input(session);
}

/* RESP 2 has no pushes, and gets arrays, as a subscriber of Redis does. */
static void begin_push(struct emitter *push, const char *kind, size_t argument_count)
{
    (push->resp_version == 2 ? resp_add_array : resp_add_push)(push->out, 1 + argument_count);
    resp_add_text(push->out, kind);
}

static void begin_events(struct emitter *push)
{
    begin_push(push, "events", 1);
    emit_list(push, NULL);
}

static void add_word_push(struct emitter *push, const char *kind, const char *text)
{
    begin_push(push, kind, text != NULL);
    if (text)
        resp_add_text(push->out, text);
}

static const struct push_writer resp_pushes = {begin_events, emit_example, emit_end, add_word_push};

bool resp_session_start_count(struct resp_session *session, bool is_stream, struct refusal *refusal)
{
    const struct resp_request *parsed = &session->parser;
    struct request_spec spec = {.words = parsed->words + 1,
                                .word_count = parsed->word_count - 1,
                                .form = session->version == 2 ? REPORT_RESP2 : REPORT_RESP3,
                                .push_writer = is_stream ? &resp_pushes : NULL,
                                .refuses_format = is_stream,
                                .client = session->base.client,
                                .on_end = session->base.on_news,
                                .context = session->base.context};
    if (session->base.client_is_done && !parsed->is_inline)
        spec.cancel_reason = RESP_HALF_CLOSE_REASON;
    struct request *request = request_start(session->base.backend->requests, &spec, refusal);
    if (!request)
        return false;
    request->outlasts_half_close = parsed->is_inline;
    if (session->request_count == 0)
        session->pushed_ms = uv_now(session->base.backend->loop);
    STAILQ_INSERT_TAIL(&session->requests, request, owner_link);
    session->request_count++;
    session->exec_request_count += session->is_in_exec;
    return true;
}

/* Reports on the first unanswered COUNT, if PROGRESS asked for that and it is due. */
bool resp_session_push_progress(struct session *base)
{
    struct resp_session *session = (struct resp_session *)base;
    uint64_t now_ms = uv_now(session->base.backend->loop);
    bool is_due = session->push_interval_ms && now_ms - session->pushed_ms >= session->push_interval_ms;
    if (!is_due || session->version < 3 || session->request_count == 0 || outbox_size(&session->base.outbox))
        return false;
    /* A push may not come inside an array. */
    if (session->exec_request_count)
        return false;
    session->pushed_ms = now_ms;
    struct job_progress progress = request_progress(STAILQ_FIRST(&session->requests));
    struct buffer *out = &session->base.outbox.tail;
    resp_add_push(out, 3);
    resp_add_text(out, "progress");
    resp_add_integer(out, progress.files);
    resp_add_integer(out, progress.bytes);
    return true;
}

/* A library that closes has given up, while nc and socat close their sending side and wait. */
void resp_session_on_client_done(struct session *base)
{
    struct resp_session *session = (struct resp_session *)base;
    struct request *request;
    STAILQ_FOREACH (request, &session->requests, owner_link) {
        if (!request->outlasts_half_close)
            request_cancel(request, RESP_HALF_CLOSE_REASON);
    }
}

void resp_session_complain(struct session *base, const struct refusal *refusal)
{
    struct resp_session *session = (struct resp_session *)base;
    session->complaint = *refusal;
    session->holds = HOLDS_COMPLAINT;
    free_input(session);
}

bool resp_session_has_pushes(const struct resp_session *session)
{
    return session->request_count > 0 && outbox_size(&session->base.outbox) < SESSION_LOW_BYTES &&
           request_has_pushes(STAILQ_FIRST(&session->requests));
}

static void collect_pushes(struct resp_session *session)
{
    struct payload *pushes = payload_new(NULL);
    if (pushes)
        request_take_pushes(STAILQ_FIRST(&session->requests), &pushes->content);
    outbox_add_payload(&session->base.outbox, pushes);
    payload_release(pushes);
    session->base.is_tailing = STAILQ_FIRST(&session->requests)->is_tail;
}

void resp_session_collect_replies(struct resp_session *session)
{
    session->base.is_tailing &= outbox_size(&session->base.outbox) > 0;
    if (resp_session_has_pushes(session))
        collect_pushes(session);
    while (session->request_count && STAILQ_FIRST(&session->requests)->state == REQUEST_ENDED &&
           !request_has_pushes(STAILQ_FIRST(&session->requests))) {
        outbox_add_reply(&session->base.outbox, &STAILQ_FIRST(&session->requests)->reply, session->version);
        release_first_request(session);
        session->base.exchanges++;
    }
}

bool resp_session_is_answered(const struct session *base)
{
    const struct resp_session *session = (const struct resp_session *)base;
    bool exec_goes_on = session->base.state == SESSION_OPEN && session->transaction.rest.size;
    return session->request_count == 0 && session->holds == HOLDS_NOTHING && !exec_goes_on;
}
