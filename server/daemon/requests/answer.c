/* Formats a result for the wire. Rows and the end come on workers; the rest runs on the loop's thread. */
#include "server/daemon/requests/answer.h"

void answer_init(struct answer *answer, const struct query *query, int version, uint64_t limit_bytes,
                 struct ledger *ledger)
{
    *answer = (struct answer){.query = query, .ledger = ledger, .limit_bytes = limit_bytes};
    if (query->format != FORMAT_UNSET) {
        answer->drafts[answer->draft_count++].form = (enum report_form)query->format;
        return;
    }
    if (version != 3)
        answer->drafts[answer->draft_count++].form = REPORT_RESP2;
    if (version != 2)
        answer->drafts[answer->draft_count++].form = REPORT_RESP3;
}

static void free_reports(struct answer *answer)
{
    for (size_t i = 0; i < answer->draft_count; i++) {
        if (answer->drafts[i].report)
            report_free(answer->drafts[i].report);
        answer->drafts[i].report = NULL;
    }
    string_list_fini(&answer->options);
}

static void drop_drafts(struct answer *answer)
{
    free_reports(answer);
    for (size_t i = 0; i < answer->draft_count; i++)
        payload_release(answer->drafts[i].payload);
    answer->draft_count = 0;
}

void answer_fini(struct answer *answer)
{
    drop_drafts(answer);
    buffer_fini(&answer->first_problem);
}

void answer_fail(struct answer *answer, const struct refusal *refusal)
{
    answer->refusal = *refusal;
    drop_drafts(answer);
}

/* Put off until a worker comes, since the heading of a large query is large too. */
static bool begin(struct answer *answer)
{
    if (answer->is_begun)
        return true;
    answer->is_begun = true;
    const struct query *query = answer->query;
    if (!query_describe(query, &answer->options))
        return refuse_no_memory(&answer->refusal);
    answer->heading = (struct heading){.keys = &query->keys,
                                       .options = &answer->options,
                                       .shard = query->shard,
                                       .total_only = query->total_only};
    for (size_t i = 0; i < answer->draft_count; i++) {
        struct draft *draft = &answer->drafts[i];
        draft->payload = payload_new(answer->ledger);
        if (!draft->payload)
            return refuse_no_memory(&answer->refusal);
        draft->payload->content.limit = answer->limit_bytes;
        draft->report = report_new(&answer->heading, &(struct report_style){.form = draft->form},
                                   &draft->payload->content);
        if (!draft->report)
            return refuse_no_memory(&answer->refusal);
    }
    return true;
}

static bool check_size(struct answer *answer, struct payload *payload)
{
    if (payload->content.over_limit)
        return refuse_at_limit(&answer->refusal, "ERR", LIMIT_RESULT_SIZE,
                               "ask with --total or about fewer files: the result is larger than %s",
                               excerpt_of_size(answer->limit_bytes).text);
    if (payload->content.failed)
        return refuse_no_memory(&answer->refusal);
    return charge_set(&payload->charge, payload->content.capacity) ||
           ledger_refuse(answer->ledger, &answer->refusal);
}

bool answer_row(struct answer *answer, const struct row *row)
{
    if (answer->refusal.code)
        return false;
    if (!status_is_complete(row->status) && answer->first_problem.size == 0)
        report_add_problem(&answer->first_problem, row);
    /* check_complete() will refuse such a text, so its rows would only take memory. */
    if (answer->query->format == FORMAT_TEXT && answer->first_problem.size)
        return true;
    bool fits = begin(answer);
    for (size_t i = 0; fits && i < answer->draft_count; i++) {
        report_row(answer->drafts[i].report, row);
        fits = check_size(answer, answer->drafts[i].payload);
    }
    if (!fits)
        drop_drafts(answer);
    return fits;
}

/* Text cannot show that it is partial. */
static bool check_complete(struct answer *answer)
{
    if (answer->is_complete || answer->query->format != FORMAT_TEXT)
        return true;
    return refuse(&answer->refusal, "INCOMPLETE", "%s",
                  answer->first_problem.failed ? "out of memory for the cause"
                                               : buffer_text(&answer->first_problem));
}

void answer_end(struct answer *answer, const struct summary *summary)
{
    if (answer->refusal.code)
        return;
    answer->is_complete = summary_is_complete(summary);
    answer->has_cancelled_rows = summary->statuses[STATUS_CANCELLED] > 0;
    if (summary_only_skipped(summary) && answer->first_problem.size == 0)
        buffer_add_text(&answer->first_problem, REPORT_ONLY_SKIPPED);
    bool fits = check_complete(answer) && begin(answer);
    for (size_t i = 0; fits && i < answer->draft_count; i++) {
        report_end(answer->drafts[i].report, summary);
        fits = check_size(answer, answer->drafts[i].payload);
    }
    if (fits)
        free_reports(answer);
    else
        drop_drafts(answer);
}

void answer_send(const struct answer *answer, int version, struct outbox *outbox)
{
    if (answer->refusal.code) {
        outbox_add_refusal(outbox, &answer->refusal);
        return;
    }
    const struct draft *draft = &answer->drafts[version == 3 ? answer->draft_count - 1 : 0];
    bool is_bulk = draft->form != REPORT_RESP2 && draft->form != REPORT_RESP3;
    if (is_bulk)
        buffer_printf(&outbox->tail, "$%zu\r\n", draft->payload->content.size);
    outbox_add_payload(outbox, draft->payload);
    if (is_bulk)
        buffer_add_text(&outbox->tail, "\r\n");
}
