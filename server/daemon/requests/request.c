/* A request's way through the engine. on_row() and on_done() run on workers, the rest on the loop's thread.
 */
#include "server/daemon/requests/request.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/invariant.h"
#include "server/system/clock.h"

/* A running request holds up to this much for each worker, in pieces too small to be refused: its job, the
 * files in hand, and small tables. */
#define REQUEST_BYTES_PER_WORKER (128 * KIB)
/* Requests that would take this part of --max-memory start at once. The headroom covers what they really
 * take. */
#define PLACES_PART 4

enum {
    /* Beyond the places, so many start at each check. A burst of short requests thus keeps to about the
     * places, while long ones cannot shut others out as long as there is memory. */
    EXTRA_PER_CHECK = 8,
    DEADLINE_CHECK_MS = 20, /* for those in the queue; the engine watches the others */
    /* A request that is cancelled in the queue is answered on the loop's thread, so its result must be
     * small. */
    UNBEGUN_MAX_COUNTS = 200000
};

static void request_free(struct request *request)
{
    if (request->is_stream)
        pushes_fini(&request->pushes);
    reply_fini(&request->reply);
    buffer_fini(&request->arguments);
    free(request);
}

static void log_end(struct request *request)
{
    const struct reply *reply = &request->reply;
    enum verdict verdict = reply->is_complete ? VERDICT_OK : VERDICT_INCOMPLETE;
    bool is_refused = request->on_end && reply->refusal.code;
    bool is_job = request->job_id[0];
    request_log_add(
        request->requests->backend->log,
        &(struct request_log_entry){.client = request->client,
                                    .command = is_job               ? COMMAND_JOB
                                               : request->is_stream ? COMMAND_STREAM
                                                                    : COMMAND_COUNT,
                                    .verdict = request->on_end ? verdict : VERDICT_ABANDONED,
                                    .refusal = is_refused ? &reply->refusal : NULL,
                                    .started_ns = request->started_ns,
                                    .job = is_job ? request->job_id : NULL,
                                    .ends_job = is_job,
                                    .progress = &request->progress,
                                    .arguments = buffer_bytes(&request->arguments),
                                    .detail = is_refused ? NULL : buffer_text(&reply->first_problem)});
}

static void move_to(struct request *request, enum request_state state)
{
    struct requests *requests = request->requests;
    TAILQ_REMOVE(&requests->lists[request->state], request, link);
    requests->counts[request->state]--;
    request->state = state;
    if (state == REQUEST_ENDED) {
        requests->count--;
        return;
    }
    TAILQ_INSERT_TAIL(&requests->lists[state], request, link);
    requests->counts[state]++;
}

static void admit(struct requests *requests);
static void end_unbegun(struct request *request, const char *reason);
static void start_work(struct request *request);
static void watch_deadline(struct request *request);

static void order_plan(struct request *request)
{
    move_to(request, REQUEST_QUEUED);
    if (request->requests->backend->upstream)
        start_work(request);
    else
        plans_order(request->requests->backend->plans, request->shared, &request->order);
}

static void on_delivery(void *context)
{
    struct request *request = context;
    struct requests *requests = request->requests;
    work_read_progress(&request->work, &request->progress);
    work_free(&request->work);
    plan_release(request->plan);
    request->plan = NULL;
    request->reply.formulas = NULL;
    if ((request->is_recalling || request->has_second_pass) && !request->reply.refusal.code) {
        request->has_second_pass &= request->is_recalling;
        request->is_recalling = false;
        if (request->cancel_reason)
            end_unbegun(request, request->cancel_reason);
        else
            order_plan(request);
        watch_deadline(request);
        return;
    }
    requests->stream_count -= request->is_stream;
    shared_query_release(request->shared);
    reservation_release(&request->extra_place);
    move_to(request, REQUEST_ENDED);
    log_end(request);
    admit(requests);
    if (request->on_end)
        request->on_end(request->context);
    else
        request_free(request);
}

/* A worker may find the reply refused before work_start() has returned. Both threads call this, after
 * their own store, so at least one of them sees both. */
static void stop_if_pointless(struct request *request)
{
    if (request->is_pointless)
        work_cancel(&request->work, "the result was refused", false);
}

static void on_row(void *context, const struct row *row)
{
    struct request *request = context;
    if (request->is_pointless || reply_row(&request->reply, row))
        return;
    request->is_pointless = true;
    stop_if_pointless(request);
}

/* ---- Streams. Their news is posted before their end, and so is delivered while the request lives. ---- */

static void on_news(void *context)
{
    struct request *request = context;
    if (request->on_end)
        request->on_end(request->context);
}

static void hold(void *context, bool is_held)
{
    work_hold(&((struct request *)context)->work, is_held);
}

static void check_pushed(struct request *request, bool is_pushed)
{
    if (is_pushed)
        return;
    reply_fail(&request->reply, NULL);
    request->is_pointless = true;
    stop_if_pointless(request);
}

static void on_examples(void *context, struct example_run run)
{
    struct request *request = context;
    check_pushed(request, request->is_pointless || pushes_add_examples(&request->pushes, run));
}

static void on_example(void *context, const struct example *example)
{
    struct request *request = context;
    check_pushed(request, request->is_pointless || pushes_add_example(&request->pushes, example));
}

static void on_warning(void *context, const char *text)
{
    check_pushed(context, pushes_add_word(&((struct request *)context)->pushes, "warning", text));
}

static void on_live(void *context)
{
    check_pushed(context, pushes_add_word(&((struct request *)context)->pushes, "live", NULL));
}

bool request_has_pushes(struct request *request)
{
    return request->is_stream && pushes_are_waiting(&request->pushes);
}

void request_take_pushes(struct request *request, struct buffer *taken)
{
    pushes_take(&request->pushes, taken);
}

/* ---- The way through the engine ---- */

static void on_done(void *context, const struct summary *summary)
{
    struct request *request = context;
    if (request->is_recalling) {
        if (whole_result_recall(&request->whole, summary, &request->reply))
            request->is_recalling = request->has_second_pass = false;
    } else if (!request->has_second_pass) {
        reply_end(&request->reply, summary);
        whole_result_keep(&request->whole, summary, &request->reply);
    } else if (summary_add_suspects(summary, &request->shared->query, &(struct error){0})) {
        request->fetched = summary->fetched;
    } else {
        reply_fail(&request->reply, NULL);
    }
    mailbox_post(request->requests->backend->mailbox, &request->message);
}

/* Without a refusal, the cause is a lack of memory. */
static void fail(struct request *request, const struct refusal *refusal)
{
    reply_fail(&request->reply, refusal);
    mailbox_post(request->requests->backend->mailbox, &request->message);
}

static void on_relay_failure(void *context, const struct error *error, enum fleet_blame blame)
{
    static const char *const codes[] = {
        [BLAME_DAEMON] = "UPSTREAM", [BLAME_QUERY] = "ERR", [BLAME_LOAD] = "BUSY"};
    fail(context, &(struct refusal){codes[blame], LIMIT_NONE, *error});
}

static void start_work(struct request *request)
{
    move_to(request, REQUEST_RUNNING);
    struct job_request job = {.query = &request->shared->query,
                              .plan = request->plan,
                              .fetched = request->fetched,
                              .deadline_ns = request->deadline_ns,
                              .deadline_reason = request->deadline_reason,
                              .files = request->is_recalling      ? FILES_DIGESTED
                                       : request->whole.is_wanted ? FILES_COUNTED_AND_DIGESTED
                                                                  : FILES_COUNTED,
                              .on_row = request->is_recalling || request->has_second_pass ? NULL : on_row,
                              .on_examples = on_examples,
                              .on_done = on_done,
                              .context = request};
    if (work_start(&request->work, request->requests->backend,
                   (struct relay_request){
                       {job, .on_warning = on_warning, on_live}, .on_example = on_example, on_relay_failure}))
        stop_if_pointless(request);
    else
        fail(request, NULL);
}

static void on_plan(void *context, struct plan *plan, const struct refusal *refusal)
{
    struct request *request = context;
    if (!plan) {
        move_to(request, REQUEST_RUNNING);
        fail(request, refusal);
        return;
    }
    request->plan = plan_retain(plan);
    request->reply.formulas = plan_formulas(plan);
    start_work(request);
}

static void add_unbegun_rows(struct request *request, struct summary *summary, const char *reason)
{
    const struct query *query = &request->shared->query;
    size_t row_count = request->on_end ? UNBEGUN_MAX_COUNTS / (query->keys.count + 10) + 1 : 1;
    for (size_t i = 0; i < query->paths.count && i < row_count; i++) {
        struct row row = {.path = query->paths.items[i],
                          .format = RESULT_NO_FORMAT,
                          .status = STATUS_CANCELLED,
                          .detail = reason,
                          .order = i};
        summary_add(summary, &row);
        reply_row(&request->reply, &row);
    }
}

/* The engine can do nothing without a plan, so the rows of a request that never got one are made here.
 * Formulas may hold regexes, which this thread must not compile. */
static void end_unbegun(struct request *request, const char *reason)
{
    move_to(request, REQUEST_RUNNING);
    request->is_recalling = false;
    const struct query *query = &request->shared->query;
    struct heading heading = {0};
    struct summary summary = {0};
    if (formulas_are_needed(query) || request->has_second_pass) {
        struct refusal refusal = {0};
        (void)refuse(&refusal, "INCOMPLETE", "cancelled before it began: %s", reason);
        fail(request, &refusal);
    } else if (heading_init(&heading, query, NULL, &(struct error){0}) &&
               summary_init(&summary, &heading, NULL)) {
        add_unbegun_rows(request, &summary, reason);
        summary_finish(&summary);
        on_done(request, &summary);
    } else {
        fail(request, NULL);
    }
    summary_fini(&summary);
    heading_fini(&heading);
}

void request_cancel(struct request *request, const char *reason)
{
    request->cancel_reason = reason;
    if (request->state == REQUEST_QUEUED)
        plans_withdraw(&request->order);
    if (request->state < REQUEST_RUNNING)
        end_unbegun(request, reason);
    else
        work_cancel(&request->work, reason, !request->requests->is_stopping && !request->is_pointless);
}

void request_release(struct request *request)
{
    if (request->state == REQUEST_ENDED) {
        request_free(request);
        return;
    }
    request->on_end = NULL;
    request->is_pointless = true;
    request_cancel(request, "nobody waits for the result");
}

struct job_progress request_progress(const struct request *request)
{
    struct job_progress progress = request->progress;
    work_read_progress(&request->work, &progress);
    return progress;
}

static void start_oldest(struct requests *requests)
{
    order_plan(TAILQ_FIRST(&requests->lists[REQUEST_WAITING]));
}

static void admit(struct requests *requests)
{
    while (requests->counts[REQUEST_WAITING] > 0 &&
           requests->count - requests->counts[REQUEST_WAITING] < requests->places)
        start_oldest(requests);
}

static void admit_extra(struct requests *requests)
{
    for (size_t i = 0; i < EXTRA_PER_CHECK && requests->counts[REQUEST_WAITING] > 0 &&
                       reservation_try_spare(&TAILQ_FIRST(&requests->lists[REQUEST_WAITING])->extra_place,
                                             requests->place_bytes);
         i++)
        start_oldest(requests);
}

static void cancel_overdue(struct request_list *list)
{
    uint64_t now_ns = clock_now_ns();
    for (struct request *request = TAILQ_FIRST(list), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->deadline_ns && now_ns >= request->deadline_ns)
            request_cancel(request, request->deadline_reason);
    }
}

static void on_deadline_check(uv_timer_t *timer)
{
    struct requests *requests = timer->data;
    cancel_overdue(&requests->lists[REQUEST_WAITING]);
    cancel_overdue(&requests->lists[REQUEST_QUEUED]);
    admit_extra(requests);
    if (requests->counts[REQUEST_WAITING] + requests->counts[REQUEST_QUEUED] == 0)
        uv_timer_stop(timer);
}

static void watch_deadline(struct request *request)
{
    uv_timer_t *timer = &request->requests->timer;
    if (request->state < REQUEST_RUNNING && !uv_is_active((uv_handle_t *)timer))
        uv_timer_start(timer, on_deadline_check, DEADLINE_CHECK_MS, DEADLINE_CHECK_MS);
}

static void set_deadline(struct request *request)
{
    uint64_t asked_ms = request->shared->query.timeout_ms,
             allowed_ms = request->is_tail ? 0 : request->requests->backend->limits->scan_ms;
    bool is_asked = asked_ms && (allowed_ms == 0 || asked_ms <= allowed_ms);
    uint64_t limit_ms = is_asked ? asked_ms : allowed_ms;
    request->deadline_ns = limit_ms ? request->started_ns + limit_ms * NS_PER_MS : 0;
    request->deadline_reason =
        is_asked ? JOB_TIMEOUT_REASON : "the scan took too long (hayraked --max-scan-time)";
}

static void enqueue(struct request *request, const char *cancel_reason)
{
    struct requests *requests = request->requests;
    TAILQ_INSERT_TAIL(&requests->lists[REQUEST_WAITING], request, link);
    requests->counts[REQUEST_WAITING]++;
    requests->count++;
    if (cancel_reason)
        end_unbegun(request, cancel_reason);
    admit(requests);
    watch_deadline(request);
}

static bool check_stream(const struct requests *requests, const struct query *query,
                         const struct request_spec *spec, struct refusal *refusal)
{
    const struct example_options *examples = &query->events.examples;
    bool is_json = spec->form == REPORT_JSON;
    if (spec->refuses_format && query->format != FORMAT_UNSET &&
        (enum report_form)query->format != spec->form)
        return refuse(refusal, "ERR", "%s, and no other --format",
                      is_json ? "server-sent events are JSON" : "STREAM gives RESP");
    if (!spec->push_writer)
        return !examples->tails || refuse(refusal, "ERR", "--tail has no end; send it %s",
                                          is_json ? "to /api/v1/tail" : "with STREAM");
    if (!examples->tails && examples->show != QUERY_SHOW_ALL)
        return refuse(refusal, "ERR", "STREAM needs --show all or --tail");
    return requests->stream_count < requests->backend->limits->streams ||
           refuse_at_limit(refusal, "BUSY", LIMIT_STREAMS, "%" PRIu64 " streams are running",
                           requests->stream_count);
}

static void begin_stream(struct request *request, const struct request_spec *spec)
{
    request->shared->query.events.examples.is_streamed = request->is_stream = true;
    request->is_tail = request->shared->query.events.examples.tails;
    request->pushes = (struct pushes){spec->push_writer, on_news, hold, .context = request};
    pushes_init(&request->pushes, &request->shared->query, spec->form, request->requests->backend);
    request->requests->stream_count++;
}

struct request *request_start(struct requests *requests, const struct request_spec *spec,
                              struct refusal *refusal)
{
    if (requests->count >= requests->backend->limits->requests) {
        (void)refuse_at_limit(refusal, "BUSY", LIMIT_REQUESTS, "%" PRIu64 " requests are queued or running",
                              requests->count);
        return NULL;
    }
    uint64_t started_ns = clock_now_ns();
    struct shared_query *shared = shared_query_new(spec->words, spec->word_count, requests->backend, refusal);
    if (!shared)
        return NULL;
    struct request *request = NULL;
    if (!check_stream(requests, &shared->query, spec, refusal) ||
        (!(request = malloc(sizeof *request)) && !refuse_no_memory(refusal))) {
        shared_query_release(shared);
        return NULL;
    }
    *request = (struct request){.requests = requests,
                                .shared = shared,
                                .order = {.on_plan = on_plan, .context = request},
                                .message = {.on_delivery = on_delivery, .context = request},
                                .started_ns = started_ns,
                                .on_end = spec->on_end,
                                .context = spec->context};
    (void)snprintf(request->client, sizeof request->client, "%s", spec->client);
    if (spec->job)
        (void)snprintf(request->job_id, sizeof request->job_id, "%s", spec->job);
    else
        request_log_format_arguments(&request->arguments, spec->words, spec->word_count);
    reply_init(&request->reply, &shared->query, spec->form, requests->backend);
    if (spec->push_writer)
        begin_stream(request, spec);
    request->is_recalling = whole_result_look_up(&request->whole, &request->reply);
    request->has_second_pass = query_seeks_suspects(&shared->query) && shared->query.events.pass == PASS_ANY;
    if (request->has_second_pass)
        shared->query.events.pass = PASS_FIRST;
    set_deadline(request);
    enqueue(request, requests->is_stopping ? REQUESTS_STOPPING_REASON : spec->cancel_reason);
    return request;
}

void requests_init(struct requests *requests, const struct backend *backend)
{
    *requests = (struct requests){.backend = backend,
                                  .place_bytes = engine_threads(backend->engine) * REQUEST_BYTES_PER_WORKER};
    requests->places = quota_top()->limit_bytes / PLACES_PART / requests->place_bytes;
    INVARIANT(requests->places > 0);
    for (size_t state = 0; state < LENGTH_OF(requests->lists); state++)
        TAILQ_INIT(&requests->lists[state]);
    uv_timer_init(backend->loop, &requests->timer);
    requests->timer.data = requests;
}

void requests_cancel_tails(struct requests *requests)
{
    struct request *request;
    TAILQ_FOREACH (request, &requests->lists[REQUEST_RUNNING], link) {
        if (request->is_tail)
            request_cancel(request, REQUESTS_STOPPING_REASON);
    }
}

void requests_cancel(struct requests *requests, const char *reason)
{
    struct request *request;
    while ((request = TAILQ_FIRST(&requests->lists[REQUEST_WAITING])) ||
           (request = TAILQ_FIRST(&requests->lists[REQUEST_QUEUED])))
        request_cancel(request, reason);
    TAILQ_FOREACH (request, &requests->lists[REQUEST_RUNNING], link)
        request_cancel(request, reason);
}
