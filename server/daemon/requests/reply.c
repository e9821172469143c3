/* Renders a result. Rows and the end come on workers; the rest runs on the loop's thread. */
#include "server/daemon/requests/reply.h"

#include <stdlib.h>

struct payload *payload_new(struct quota *quota)
{
    struct payload *payload = malloc(sizeof *payload);
    if (payload)
        *payload = (struct payload){.content.memory.quota = quota, .references = 1};
    return payload;
}

void payload_release(struct payload *payload)
{
    if (!payload || --payload->references)
        return;
    buffer_fini(&payload->content);
    free(payload);
}

void reply_init(struct reply *reply, const struct query *query, enum report_form form,
                const struct backend *backend)
{
    *reply = (struct reply){.form = query->format == FORMAT_UNSET ? form : (enum report_form)query->format,
                            .query = query,
                            .backend = backend};
}

/* Frees all but the result, and that too after a refusal. */
static void finish(struct reply *reply)
{
    report_free(reply->report);
    reply->report = NULL;
    heading_fini(&reply->heading);
    if (reply->refusal.code) {
        payload_release(reply->payload);
        reply->payload = NULL;
    }
}

void reply_fini(struct reply *reply)
{
    finish(reply);
    payload_release(reply->payload);
    buffer_fini(&reply->first_problem);
}

void reply_fail(struct reply *reply, const struct refusal *refusal)
{
    if (refusal)
        reply->refusal = *refusal;
    else
        (void)refuse_no_memory(&reply->refusal);
    finish(reply);
}

/* Put off until a worker comes, since the heading of a large query is large too. */
static bool begin(struct reply *reply)
{
    if (!reply->report && heading_init(&reply->heading, reply->query, reply->formulas, &(struct error){0}) &&
        (reply->payload = payload_new(reply->backend->quota))) {
        const struct upstream *upstream = reply->backend->upstream;
        reply->heading.names_servers = upstream && servers_are_named(upstream->settings, reply->query);
        reply->payload->content.limit = reply->backend->limits->result_bytes;
        reply->report = report_new(&reply->heading, &(struct report_style){.form = reply->form},
                                   &reply->payload->content);
    }
    return reply->report || refuse_no_memory(&reply->refusal);
}

static void check_size(struct reply *reply)
{
    const struct buffer *content = &reply->payload->content;
    if (content->over_limit)
        (void)refuse_at_limit(&reply->refusal, "ERR", LIMIT_RESULT_SIZE,
                              "ask with %s or about fewer files: the result is larger than %s",
                              reply->heading.schema.key_count ? "--top and --format json" : "--total",
                              excerpt_of_size(content->limit).text);
    else if (content->failed)
        (void)refuse_for_memory(&content->memory, &reply->refusal);
}

/* Text, and the CSV of groups, cannot show that they are partial. */
static bool hides_problems(const struct reply *reply)
{
    return !report_shows_incomplete(reply->query, reply->form);
}

bool reply_row(struct reply *reply, const struct row *row)
{
    if (reply->refusal.code)
        return false;
    if (!status_is_complete(row->status) && reply->first_problem.size == 0)
        report_add_problem(&reply->first_problem, row);
    /* check_complete() will refuse such a result, so its rows would only take memory. */
    if (hides_problems(reply) && reply->first_problem.size)
        return true;
    if (begin(reply)) {
        report_row(reply->report, row);
        check_size(reply);
    }
    if (reply->refusal.code)
        finish(reply);
    return !reply->refusal.code;
}

static bool check_complete(struct reply *reply)
{
    if (reply->is_complete || !hides_problems(reply))
        return true;
    return refuse(&reply->refusal, "INCOMPLETE", "%s",
                  reply->first_problem.failed ? ERROR_NO_MEMORY : buffer_text(&reply->first_problem));
}

static bool check_verdict(struct reply *reply, const struct summary *summary)
{
    return summary->failures.count == 0 || report_shows_verdict(reply->form) ||
           refuse(&reply->refusal, "FAILED", "%s", string_list_text(&summary->failures, 0));
}

void reply_end(struct reply *reply, const struct summary *summary)
{
    for (size_t i = 0; i < summary->late_doubts.count; i++) {
        struct row row = summary_late_row(summary, i);
        (void)reply_row(reply, &row);
    }
    if (reply->refusal.code)
        return;
    reply->is_complete = summary_is_complete(summary);
    reply->has_cancelled_rows = summary->statuses[STATUS_CANCELLED] > 0;
    if (summary_problem(summary) && reply->first_problem.size == 0)
        buffer_add_text(&reply->first_problem, summary_problem(summary));
    if (check_verdict(reply, summary) && check_complete(reply) && begin(reply)) {
        report_end(reply->report, summary);
        check_size(reply);
    }
    finish(reply);
}
