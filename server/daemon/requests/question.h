/* A request's query, counted by reference, since a compile may outlive the request that began it. The loop's
 * thread alone retains and releases it; others only read it. */
#ifndef HAYRAKE_REQUESTS_QUESTION_H
#define HAYRAKE_REQUESTS_QUESTION_H

#include "server/daemon/requests/ledger.h"

struct question {
    struct query query;
    struct charge charge;
    size_t references;
};

/* From the words that follow COUNT. NULL if they are refused. */
struct question *question_new(const struct bytes *words, size_t count, const struct scan_limits *ceiling,
                              struct ledger *ledger, struct refusal *refusal);
struct question *question_retain(struct question *question);
/* Takes NULL too. */
void question_release(struct question *question);

/* The code for an error from a call that began with errno at 0: memory may be there later, while a wrong
 * request stays wrong. */
const char *question_error_code(void);

#endif
