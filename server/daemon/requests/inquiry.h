/* One COUNT or JOB START on its way: to its plan, through the engine, and back with an answer. For the
 * loop's thread alone. */
#ifndef HAYRAKE_REQUESTS_INQUIRY_H
#define HAYRAKE_REQUESTS_INQUIRY_H

#include "server/daemon/requests/answer.h"
#include "server/daemon/requests/plans.h"

struct service;

struct inquiry_request {
    const struct bytes *words; /* those after COUNT or JOB START */
    size_t word_count;
    int version; /* of the protocol, or ANSWER_ANY_VERSION */
    const char *client;
    const char *job;           /* its id, or NULL for a COUNT */
    const char *cancel_reason; /* static text if it is cancelled before it begins, else NULL */

    /* Once, unless the inquiry is released first, and never inside a call of this header. */
    void (*on_end)(void *context);
    void *context;
};

#define JOB_ID_BYTES 33

struct inquiry {
    enum inquiry_state {
        INQUIRY_QUEUED, /* it waits for its plan */
        INQUIRY_RUNNING,
        INQUIRY_ENDED
    } state;
    struct answer answer; /* once it has ended */

    /* For its owner. */
    STAILQ_ENTRY(inquiry) owner_link;
    bool is_inline;

    /* Private. */
    struct service *service;
    TAILQ_ENTRY(inquiry) link;
    struct question *question;
    struct plan_order order;
    struct plan *plan;
    _Atomic(struct job *) job;
    atomic_bool is_pointless; /* the answer is a refusal, or nobody will read it */
    struct letter letter;
    uint64_t started_ns, deadline_ns;
    const char *deadline_reason;
    struct job_progress progress;
    void (*on_end)(void *context); /* NULL once it is released */
    void *context;
    char client[CLIENT_NAME_BYTES], job_id[JOB_ID_BYTES];
    struct buffer arguments;
};

/* Those that have not ended. */
struct inquiries {
    uint64_t count, queued_count;
    TAILQ_HEAD(inquiry_list, inquiry) queued, running;
    uv_timer_t timer;
};

void inquiries_init(struct service *service);
void inquiries_cancel(struct service *service, const char *reason);

/* NULL if the request is refused at once. An inquiry records its own end in the log. */
struct inquiry *inquiry_start(struct service *service, const struct inquiry_request *request,
                              struct refusal *refusal);
/* It ends soon, with what was counted. `reason` is static text. */
void inquiry_cancel(struct inquiry *inquiry, const char *reason);
/* The owner gives it up. If it has not ended, it is cancelled, and frees itself later. */
void inquiry_release(struct inquiry *inquiry);

struct job_progress inquiry_progress(const struct inquiry *inquiry);

#endif
