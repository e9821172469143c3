/* Formats a result for the wire. Rows and the end come on workers; the rest runs on the loop's thread. */
#include "server/daemon/requests/reply.h"

void reply_init(struct reply *reply, const struct query *query, int version, uint64_t limit_bytes,
                struct quota *quota)
{
    *reply = (struct reply){.query = query, .quota = quota, .limit_bytes = limit_bytes};
    if (query->format != FORMAT_UNSET) {
        reply->drafts[reply->draft_count++].form = (enum report_form)query->format;
        return;
    }
    if (version != 3)
        reply->drafts[reply->draft_count++].form = REPORT_RESP2;
    if (version != 2)
        reply->drafts[reply->draft_count++].form = REPORT_RESP3;
}

static void free_reports(struct reply *reply)
{
    for (size_t i = 0; i < reply->draft_count; i++) {
        if (reply->drafts[i].report)
            report_free(reply->drafts[i].report);
        reply->drafts[i].report = NULL;
    }
    heading_fini(&reply->heading);
}

static void drop_drafts(struct reply *reply)
{
    free_reports(reply);
    for (size_t i = 0; i < reply->draft_count; i++)
        payload_release(reply->drafts[i].payload);
    reply->draft_count = 0;
}

void reply_fini(struct reply *reply)
{
    drop_drafts(reply);
    buffer_fini(&reply->first_problem);
}

void reply_fail(struct reply *reply, const struct refusal *refusal)
{
    reply->refusal = *refusal;
    drop_drafts(reply);
}

/* Put off until a worker comes, since the heading of a large query is large too. */
static bool begin(struct reply *reply)
{
    if (reply->is_begun)
        return true;
    reply->is_begun = true;
    if (!heading_init(&reply->heading, reply->query))
        return refuse_no_memory(&reply->refusal);
    for (size_t i = 0; i < reply->draft_count; i++) {
        struct draft *draft = &reply->drafts[i];
        draft->payload = payload_new(reply->quota);
        if (!draft->payload)
            return refuse_no_memory(&reply->refusal);
        draft->payload->content.limit = reply->limit_bytes;
        draft->report = report_new(&reply->heading, &(struct report_style){.form = draft->form},
                                   &draft->payload->content);
        if (!draft->report)
            return refuse_no_memory(&reply->refusal);
    }
    return true;
}

static bool check_size(struct reply *reply, struct payload *payload)
{
    if (payload->content.over_limit)
        return refuse_at_limit(&reply->refusal, "ERR", LIMIT_RESULT_SIZE,
                               "ask with %s or about fewer files: the result is larger than %s",
                               reply->heading.schema.key_count ? "--top and --format json" : "--total",
                               excerpt_of_size(reply->limit_bytes).text);
    if (payload->content.memory.refuser)
        return refuse_for_memory(&payload->content.memory, &reply->refusal);
    return !payload->content.failed || refuse_no_memory(&reply->refusal);
}

/* Text, and the CSV of groups, cannot show that they are partial. */
static bool hides_problems(const struct reply *reply)
{
    return !report_shows_incomplete(reply->query, reply->drafts[0].form);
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
    bool fits = begin(reply);
    for (size_t i = 0; fits && i < reply->draft_count; i++) {
        report_row(reply->drafts[i].report, row);
        fits = check_size(reply, reply->drafts[i].payload);
    }
    if (!fits)
        drop_drafts(reply);
    return fits;
}

static bool check_complete(struct reply *reply)
{
    if (reply->is_complete || !hides_problems(reply))
        return true;
    return refuse(&reply->refusal, "INCOMPLETE", "%s",
                  reply->first_problem.failed ? ERROR_NO_MEMORY : buffer_text(&reply->first_problem));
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
    bool fits = check_complete(reply) && begin(reply);
    for (size_t i = 0; fits && i < reply->draft_count; i++) {
        report_end(reply->drafts[i].report, summary);
        fits = check_size(reply, reply->drafts[i].payload);
    }
    if (fits)
        free_reports(reply);
    else
        drop_drafts(reply);
}

void reply_send(const struct reply *reply, int version, struct outbox *outbox)
{
    if (reply->refusal.code) {
        outbox_add_refusal(outbox, &reply->refusal);
        return;
    }
    const struct draft *draft = &reply->drafts[version == 3 ? reply->draft_count - 1 : 0];
    bool is_bulk = draft->form != REPORT_RESP2 && draft->form != REPORT_RESP3;
    if (is_bulk)
        buffer_printf(&outbox->tail, "$%zu\r\n", draft->payload->content.size);
    outbox_add_payload(outbox, draft->payload);
    if (is_bulk)
        buffer_add_text(&outbox->tail, "\r\n");
}
