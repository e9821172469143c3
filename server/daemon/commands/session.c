/* One client's conversation. Runs on the loop's thread. */
#include "server/daemon/commands/session.h"

#include <stdio.h>

#include "proto/resp/resp_write.h"

/* What a request may take however short memory is. */
#define LEAST_INPUT_BYTES (4 * KIB)
/* With less than this unsent, the outbox takes more of a stream. */
#define STREAM_LOW_BYTES (64 * KIB)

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

void session_init(struct session *session, const struct backend *backend, uint64_t id, const char *client,
                  void (*on_news)(void *context), void *context)
{
    *session = (struct session){.backend = backend,
                                .id = id,
                                .version = 2,
                                .access = access_begin(backend, false),
                                .input_memory.quota = backend->quota,
                                .parser.content.memory.quota = backend->quota,
                                .transaction.queue.memory.quota = backend->quota,
                                .on_news = on_news,
                                .context = context};
    (void)snprintf(session->client, sizeof session->client, "%s", client);
    outbox_init(&session->outbox, backend->quota);
    STAILQ_INIT(&session->requests);
}

bool session_account_input(struct session *session)
{
    struct reservation *memory = &session->input_memory;
    const struct resp_request *parser = &session->parser;
    uint64_t before = session->input_bytes;
    session->input_bytes = resp_request_memory_bytes(parser) + session->transaction.queue.capacity;
    memory->refuser = parser->content.memory.refuser;
    if (memory->refuser ||
        !reservation_record(memory, resp_request_memory_bytes(parser) - parser->content.capacity))
        return false;
    /* Small reservations are never refused, but those of thousands of connections add up. */
    memory->refuser = memory->quota->parent;
    return session->input_bytes <= before || session->input_bytes <= LEAST_INPUT_BYTES ||
           !quota_is_spent(memory->refuser);
}

static void free_input(struct session *session)
{
    resp_request_fini(&session->parser);
    transaction_fini(&session->transaction);
    (void)session_account_input(session);
}

static void release_first_request(struct session *session)
{
    struct request *request = STAILQ_FIRST(&session->requests);
    STAILQ_REMOVE_HEAD(&session->requests, owner_link);
    session->request_count--;
    session->exec_request_count -= session->exec_request_count > 0;
    request_release(request);
}

void session_fini(struct session *session)
{
    while (session->request_count)
        release_first_request(session);
    outbox_fini(&session->outbox);
    buffer_fini(&session->name);
    free_input(session);
}

bool session_start_count(struct session *session, bool is_stream, struct refusal *refusal)
{
    const struct resp_request *parsed = &session->parser;
    struct request_spec spec = {.words = parsed->words + 1,
                                .word_count = parsed->word_count - 1,
                                .form = session->version == 2 ? REPORT_RESP2 : REPORT_RESP3,
                                .is_stream = is_stream,
                                .client = session->client,
                                .on_end = session->on_news,
                                .context = session->context};
    if (session->client_is_done && !parsed->is_inline)
        spec.cancel_reason = RESP_HALF_CLOSE_REASON;
    struct request *request = request_start(session->backend->requests, &spec, refusal);
    if (!request)
        return false;
    request->outlasts_half_close = parsed->is_inline;
    if (session->request_count == 0)
        session->pushed_ms = uv_now(session->backend->loop);
    STAILQ_INSERT_TAIL(&session->requests, request, owner_link);
    session->request_count++;
    session->exec_request_count += session->is_in_exec;
    return true;
}

bool session_push_progress(struct session *session)
{
    uint64_t now_ms = uv_now(session->backend->loop);
    bool is_due = session->push_interval_ms && now_ms - session->pushed_ms >= session->push_interval_ms;
    if (!is_due || session->version < 3 || session->request_count == 0 || outbox_size(&session->outbox))
        return false;
    /* A push may not come inside an array. */
    if (session->exec_request_count)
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
        if (!request->outlasts_half_close)
            request_cancel(request, RESP_HALF_CLOSE_REASON);
    }
}

void session_dismiss(struct session *session, const struct refusal *refusal)
{
    request_log_add_dismissal(session->backend->log, session->client, refusal);
    session->complaint = *refusal;
    session->holds = HOLDS_COMPLAINT;
    session->state = SESSION_DISMISSED;
    free_input(session);
}

bool session_has_pushes(const struct session *session)
{
    return session->request_count > 0 && outbox_size(&session->outbox) < STREAM_LOW_BYTES &&
           request_has_pushes(STAILQ_FIRST(&session->requests));
}

static void collect_pushes(struct session *session)
{
    struct payload *pushes = payload_new(NULL);
    if (pushes)
        request_take_pushes(STAILQ_FIRST(&session->requests), &pushes->content);
    outbox_add_payload(&session->outbox, pushes);
    payload_release(pushes);
    session->is_tailing = STAILQ_FIRST(&session->requests)->is_tail;
}

void session_collect_replies(struct session *session)
{
    session->is_tailing &= outbox_size(&session->outbox) > 0;
    if (session_has_pushes(session))
        collect_pushes(session);
    while (session->request_count && STAILQ_FIRST(&session->requests)->state == REQUEST_ENDED &&
           !request_has_pushes(STAILQ_FIRST(&session->requests))) {
        outbox_add_reply(&session->outbox, &STAILQ_FIRST(&session->requests)->reply, session->version);
        release_first_request(session);
        session->exchanges++;
    }
}

bool session_is_answered(const struct session *session)
{
    bool exec_goes_on = session->state == SESSION_OPEN && session->transaction.rest.size;
    return session->request_count == 0 && session->holds == HOLDS_NOTHING && !exec_goes_on;
}
