/* Turns the reply to COUNT, in RESP 3, back into the rows and the summary that it was written from. */
#ifndef HAYRAKE_RESULT_RESP_REPLY_RESULT_H
#define HAYRAKE_RESULT_RESP_REPLY_RESULT_H

#include "proto/result/result.h"

/* A zeroed result may be finished. */
struct resp_result {
    struct summary summary;

    /* Private. */
    const struct query *query;
    struct bytes rows;
    uint64_t *counts;
    struct buffer path, member, format, detail;
};

/* Checks the whole reply against the question and against itself, so that a wrong one is refused before any
 * of it is shown. `reply` and `query` must outlive the result. resp_result_fini() must follow either of
 * these, whatever they return. */
bool resp_result_init(struct resp_result *result, struct bytes reply, const struct query *query,
                      struct error *error);
/* The result of counting no paths. */
bool resp_result_init_empty(struct resp_result *result, const struct query *query, struct error *error);
void resp_result_fini(struct resp_result *result);

/* False after the last row. The row lives until the next call. */
bool resp_result_next_row(struct resp_result *result, struct row *row);

#endif
