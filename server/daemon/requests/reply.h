/* A result in the form in which it is sent. The workers write it, a row at a time, and the loop's thread
 * then only passes it on. One thread uses a reply at a time. */
#ifndef HAYRAKE_REQUESTS_REPLY_H
#define HAYRAKE_REQUESTS_REPLY_H

#include "server/daemon/requests/outbox.h"
#include "server/result/report.h"

/* For a job, whose result may be fetched in another version of the protocol than it was started in. */
#define REPLY_ANY_VERSION 0

struct reply {
    /* After reply_end(), or once there is a refusal. */
    struct refusal refusal; /* its code is NULL if there is a result */
    bool is_complete, has_cancelled_rows;
    struct buffer first_problem;

    /* Private. */
    const struct query *query;
    struct quota *quota;
    uint64_t limit_bytes;
    struct heading heading;
    struct draft {
        enum report_form form;
        struct payload *payload;
        struct report *report;
    } drafts[2];
    size_t draft_count;
    bool is_begun;
};

/* `query` must live until reply_end() or reply_fail(). `version` is 2, 3 or REPLY_ANY_VERSION. */
void reply_init(struct reply *reply, const struct query *query, int version, uint64_t limit_bytes,
                struct quota *quota);
void reply_fini(struct reply *reply);

/* False once the reply is a refusal, when there is no point in counting on. */
bool reply_row(struct reply *reply, const struct row *row);
void reply_end(struct reply *reply, const struct summary *summary);
void reply_fail(struct reply *reply, const struct refusal *refusal);

void reply_send(const struct reply *reply, int version, struct outbox *outbox);

#endif
