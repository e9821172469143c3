/* A request's way through the engine. on_row() and on_done() run on workers, the rest on the loop's thread.
 */
#include "server/daemon/requests/inquiry.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/daemon/service.h"
#include "server/system/clock.h"

enum {
    DEADLINE_CHECK_MS = 20, /* for those in the queue; the engine watches the others */
    /* An inquiry that is cancelled in the queue is answered on the loop's thread, so its result must be
     * small. */
    UNBEGUN_MAX_COUNTS = 200000
};

static void inquiry_free(struct inquiry *inquiry)
{
    answer_fini(&inquiry->answer);
    buffer_fini(&inquiry->arguments);
    free(inquiry);
}

static void record_end(struct inquiry *inquiry)
{
    const struct answer *answer = &inquiry->answer;
    enum verdict verdict = answer->is_complete ? VERDICT_OK : VERDICT_INCOMPLETE;
    bool is_refused = inquiry->on_end && answer->refusal.code;
    bool is_job = inquiry->job_id[0];
    record_request(&inquiry->service->recorder,
                   &(struct record){.client = inquiry->client,
                                    .command = is_job ? COMMAND_JOB : COMMAND_COUNT,
                                    .verdict = inquiry->on_end ? verdict : VERDICT_ABANDONED,
                                    .refusal = is_refused ? &answer->refusal : NULL,
                                    .started_ns = inquiry->started_ns,
                                    .job = is_job ? inquiry->job_id : NULL,
                                    .ends_job = is_job,
                                    .progress = &inquiry->progress,
                                    .arguments = buffer_bytes(&inquiry->arguments),
                                    .detail = is_refused ? NULL : buffer_text(&answer->first_problem)});
}

static void on_delivery(void *context)
{
    struct inquiry *inquiry = context;
    struct inquiries *inquiries = &inquiry->service->inquiries;
    struct job *job = atomic_exchange(&inquiry->job, NULL);
    if (job) {
        inquiry->progress = job_progress(job);
        job_free(job);
    }
    if (inquiry->plan)
        plan_release(inquiry->plan);
    question_release(inquiry->question);
    TAILQ_REMOVE(&inquiries->running, inquiry, link);
    inquiries->count--;
    inquiry->state = INQUIRY_ENDED;
    record_end(inquiry);
    if (inquiry->on_end)
        inquiry->on_end(inquiry->context);
    else
        inquiry_free(inquiry);
}

/* A worker may find the answer refused before job_start() has returned the job. Both threads call this, after
 * their own store, so at least one of them sees both. */
static void stop_if_pointless(struct inquiry *inquiry)
{
    struct job *job = inquiry->job;
    if (job && inquiry->is_pointless)
        job_cancel(job, "the result was refused");
}

static void on_row(void *context, const struct row *row)
{
    struct inquiry *inquiry = context;
    if (inquiry->is_pointless || answer_row(&inquiry->answer, row))
        return;
    inquiry->is_pointless = true;
    stop_if_pointless(inquiry);
}

static void on_done(void *context, const struct summary *summary)
{
    struct inquiry *inquiry = context;
    answer_end(&inquiry->answer, summary);
    mailbox_post(&inquiry->service->mailbox, &inquiry->letter);
}

static void fail(struct inquiry *inquiry, const struct refusal *refusal)
{
    answer_fail(&inquiry->answer, refusal);
    mailbox_post(&inquiry->service->mailbox, &inquiry->letter);
}

static void fail_no_memory(struct inquiry *inquiry)
{
    struct refusal refusal;
    (void)refuse_no_memory(&refusal);
    fail(inquiry, &refusal);
}

static void leave_queue(struct inquiry *inquiry)
{
    struct inquiries *inquiries = &inquiry->service->inquiries;
    TAILQ_REMOVE(&inquiries->queued, inquiry, link);
    TAILQ_INSERT_TAIL(&inquiries->running, inquiry, link);
    inquiries->queued_count--;
    inquiry->state = INQUIRY_RUNNING;
}

static void on_plan(void *context, struct plan *plan, const struct refusal *refusal)
{
    struct inquiry *inquiry = context;
    leave_queue(inquiry);
    if (!plan) {
        fail(inquiry, refusal);
        return;
    }
    inquiry->plan = plan_retain(plan);
    struct job_request request = {.query = &inquiry->question->query,
                                  .plan = plan,
                                  .deadline_ns = inquiry->deadline_ns,
                                  .deadline_reason = inquiry->deadline_reason,
                                  .on_row = on_row,
                                  .on_done = on_done,
                                  .context = inquiry};
    inquiry->job = job_start(inquiry->service->engine, &request);
    if (inquiry->job)
        stop_if_pointless(inquiry);
    else
        fail_no_memory(inquiry);
}

/* The engine can do nothing without a plan, so the rows of an inquiry that never got one are made here. */
static void end_unbegun(struct inquiry *inquiry, const char *reason)
{
    leave_queue(inquiry);
    const struct query *query = &inquiry->question->query;
    struct summary summary;
    if (!summary_init(&summary, query->keys.count)) {
        fail_no_memory(inquiry);
        return;
    }
    summary.is_shard = query->shard.count > 0;
    size_t row_count = inquiry->on_end ? UNBEGUN_MAX_COUNTS / (query->keys.count + 10) + 1 : 1;
    for (size_t i = 0; i < query->paths.count && i < row_count; i++) {
        struct row row = {.path = query->paths.items[i],
                          .format = RESULT_NO_FORMAT,
                          .status = STATUS_CANCELLED,
                          .detail = reason,
                          .counts = summary.total, /* zeros */
                          .order = i};
        summary_add(&summary, &row);
        answer_row(&inquiry->answer, &row);
    }
    on_done(inquiry, &summary);
    summary_fini(&summary);
}

void inquiry_cancel(struct inquiry *inquiry, const char *reason)
{
    if (inquiry->state == INQUIRY_QUEUED) {
        plans_withdraw(&inquiry->service->plans, &inquiry->order);
        end_unbegun(inquiry, reason);
    } else if (inquiry->job) {
        job_cancel(inquiry->job, reason);
    }
}

void inquiry_release(struct inquiry *inquiry)
{
    if (inquiry->state == INQUIRY_ENDED) {
        inquiry_free(inquiry);
        return;
    }
    inquiry->on_end = NULL;
    inquiry->is_pointless = true;
    inquiry_cancel(inquiry, "nobody waits for the result");
}

struct job_progress inquiry_progress(const struct inquiry *inquiry)
{
    return inquiry->job ? job_progress(inquiry->job) : inquiry->progress;
}

static void on_deadline_check(uv_timer_t *timer)
{
    struct inquiries *inquiries = timer->data;
    uint64_t now_ns = clock_now_ns();
    for (struct inquiry *inquiry = TAILQ_FIRST(&inquiries->queued), *next; inquiry; inquiry = next) {
        next = TAILQ_NEXT(inquiry, link);
        if (inquiry->deadline_ns && now_ns >= inquiry->deadline_ns)
            inquiry_cancel(inquiry, inquiry->deadline_reason);
    }
    if (inquiries->queued_count == 0)
        uv_timer_stop(timer);
}

static void set_deadline(struct inquiry *inquiry)
{
    uint64_t asked_ms = inquiry->question->query.timeout_ms, allowed_ms = inquiry->service->limits->scan_ms;
    bool is_asked = asked_ms && (allowed_ms == 0 || asked_ms <= allowed_ms);
    uint64_t limit_ms = is_asked ? asked_ms : allowed_ms;
    inquiry->deadline_ns = limit_ms ? inquiry->started_ns + limit_ms * NS_PER_MS : 0;
    inquiry->deadline_reason =
        is_asked ? JOB_TIMEOUT_REASON : "the scan took too long (hayraked --max-scan-time)";
}

static void enqueue(struct inquiry *inquiry, const char *cancel_reason)
{
    struct inquiries *inquiries = &inquiry->service->inquiries;
    TAILQ_INSERT_TAIL(&inquiries->queued, inquiry, link);
    inquiries->queued_count++;
    inquiries->count++;
    if (cancel_reason)
        end_unbegun(inquiry, cancel_reason);
    else
        plans_order(&inquiry->service->plans, inquiry->question, &inquiry->order);
    if (inquiry->state == INQUIRY_QUEUED && !uv_is_active((uv_handle_t *)&inquiries->timer))
        uv_timer_start(&inquiries->timer, on_deadline_check, DEADLINE_CHECK_MS, DEADLINE_CHECK_MS);
}

struct inquiry *inquiry_start(struct service *service, const struct inquiry_request *request,
                              struct refusal *refusal)
{
    if (service->inquiries.count >= service->limits->requests) {
        (void)refuse_at_limit(refusal, "BUSY", LIMIT_REQUESTS, "%" PRIu64 " requests are queued or running",
                              service->inquiries.count);
        return NULL;
    }
    uint64_t started_ns = clock_now_ns();
    struct question *question = question_new(request->words, request->word_count,
                                             &service->settings->scan_limits, &service->ledger, refusal);
    if (!question)
        return NULL;
    struct inquiry *inquiry = malloc(sizeof *inquiry);
    if (!inquiry) {
        question_release(question);
        (void)refuse_no_memory(refusal);
        return NULL;
    }
    *inquiry = (struct inquiry){.service = service,
                                .question = question,
                                .order = {.on_plan = on_plan, .context = inquiry},
                                .letter = {.on_delivery = on_delivery, .context = inquiry},
                                .started_ns = started_ns,
                                .on_end = request->on_end,
                                .context = request->context};
    (void)snprintf(inquiry->client, sizeof inquiry->client, "%s", request->client);
    if (request->job)
        (void)snprintf(inquiry->job_id, sizeof inquiry->job_id, "%s", request->job);
    else
        record_add_arguments(&inquiry->arguments, request->words, request->word_count);
    answer_init(&inquiry->answer, &question->query, request->version, service->limits->result_bytes,
                &service->ledger);
    set_deadline(inquiry);
    enqueue(inquiry, request->cancel_reason);
    return inquiry;
}

void inquiries_init(struct service *service)
{
    struct inquiries *inquiries = &service->inquiries;
    TAILQ_INIT(&inquiries->queued);
    TAILQ_INIT(&inquiries->running);
    uv_timer_init(&service->loop, &inquiries->timer);
    inquiries->timer.data = inquiries;
}

void inquiries_cancel(struct service *service, const char *reason)
{
    struct inquiry *inquiry;
    while ((inquiry = TAILQ_FIRST(&service->inquiries.queued)))
        inquiry_cancel(inquiry, reason);
    TAILQ_FOREACH (inquiry, &service->inquiries.running, link)
        inquiry_cancel(inquiry, reason);
}
