/* A result in the form in which it is sent. The workers write it, a row at a time, and the loop's thread
 * then only passes it on. One thread uses an answer at a time. */
#ifndef HAYRAKE_REQUESTS_ANSWER_H
#define HAYRAKE_REQUESTS_ANSWER_H

#include "proto/result/report.h"
#include "server/daemon/net/outbox.h"

/* For a job, whose result may be fetched in another version of the protocol than it was started in. */
#define ANSWER_ANY_VERSION 0

struct answer {
    /* After answer_end(), or once there is a refusal. */
    struct refusal refusal; /* its code is NULL if there is a result */
    bool is_complete, has_cancelled_rows;
    struct buffer first_problem;

    /* Private. */
    const struct query *query;
    struct ledger *ledger;
    uint64_t limit_bytes;
    struct heading heading;
    struct string_list options;
    struct draft {
        enum report_form form;
        struct payload *payload;
        struct report *report;
    } drafts[2];
    size_t draft_count;
    bool is_begun;
};

/* `query` must live until answer_end() or answer_fail(). `version` is 2, 3 or ANSWER_ANY_VERSION. */
void answer_init(struct answer *answer, const struct query *query, int version, uint64_t limit_bytes,
                 struct ledger *ledger);
void answer_fini(struct answer *answer);

/* False once the answer is a refusal, when there is no point in counting on. */
bool answer_row(struct answer *answer, const struct row *row);
void answer_end(struct answer *answer, const struct summary *summary);
void answer_fail(struct answer *answer, const struct refusal *refusal);

void answer_send(const struct answer *answer, int version, struct outbox *outbox);

#endif
