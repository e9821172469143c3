/* One count on its way: to its plan, through the engine, and back with a reply. It knows no protocol. For the
 * loop's thread alone. */
#ifndef HAYRAKE_REQUESTS_REQUEST_H
#define HAYRAKE_REQUESTS_REQUEST_H

#include "server/daemon/requests/plans.h"
#include "server/daemon/requests/pushes.h"
#include "server/daemon/requests/whole_results.h"
#include "server/daemon/requests/work.h"

#define REQUESTS_STOPPING_REASON "the daemon is shutting down"

struct request_spec {
    const struct bytes *words; /* of the query */
    size_t word_count;
    enum report_form form;                 /* of the result, unless the words have --format */
    bool refuses_format;                   /* the words may ask for no other form */
    const struct push_writer *push_writer; /* if its examples go ahead of the result; else NULL */
    const char *client;
    const char *job;           /* its id, or NULL */
    const char *cancel_reason; /* static text if it is cancelled before it begins, else NULL */

    /* Once at its end, unless the request is released first, and whenever pushes have begun to wait. It is
     * never called inside a call of this header. */
    void (*on_end)(void *context);
    void *context;
};

struct request {
    enum request_state {
        REQUEST_WAITING, /* for a place among those that run */
        REQUEST_QUEUED,  /* it waits for its plan */
        REQUEST_RUNNING,
        REQUEST_ENDED
    } state;
    struct reply reply; /* once it has ended */

    /* For its owner. */
    STAILQ_ENTRY(request) owner_link;
    bool outlasts_half_close; /* its client may close its sending side and still wait for the reply */
    bool is_tail;

    /* Private. */
    struct requests *requests;
    TAILQ_ENTRY(request) link;
    struct shared_query *shared;
    struct reservation extra_place;
    struct plan_order order;
    struct plan *plan;
    struct work work;
    struct whole_result whole;
    bool is_stream;
    bool is_recalling;         /* the job in hand only finds out whether a remembered reply holds */
    bool has_second_pass;      /* the job in hand only looks for the suspects of --explain */
    struct traffic fetched;    /* by that job */
    const char *cancel_reason; /* or NULL */
    struct pushes pushes;      /* of a stream */
    atomic_bool is_pointless;  /* the reply is a refusal, or nobody will read it */
    struct message message;
    uint64_t started_ns, deadline_ns;
    const char *deadline_reason;
    struct job_progress progress;
    void (*on_end)(void *context); /* NULL once it is released */
    void *context;
    char client[CLIENT_NAME_BYTES], job_id[RANDOM_ID_BYTES];
    struct buffer arguments;
};

/* Those that have not ended. */
struct requests {
    uint64_t count, counts[REQUEST_ENDED]; /* in all, and in each state */
    bool is_stopping; /* set by the owner: new requests are cancelled before they begin */

    /* Private. */
    const struct backend *backend;
    TAILQ_HEAD(request_list, request) lists[REQUEST_ENDED];
    uint64_t places, place_bytes, stream_count;
    uv_timer_t timer;
};

void requests_init(struct requests *requests, const struct backend *backend);
/* A tail would never end by itself, so a daemon that is stopping need not wait for those that run. */
void requests_cancel_tails(struct requests *requests);
void requests_cancel(struct requests *requests, const char *reason);

/* NULL if the request is refused at once. A request logs its own end. */
struct request *request_start(struct requests *requests, const struct request_spec *spec,
                              struct refusal *refusal);
/* It ends soon, with what was counted. `reason` is static text. */
void request_cancel(struct request *request, const char *reason);
/* The owner gives it up. If it has not ended, it is cancelled, and frees itself later. */
void request_release(struct request *request);

bool request_has_pushes(struct request *request);
/* Moves them to an empty buffer. */
void request_take_pushes(struct request *request, struct buffer *taken);

struct job_progress request_progress(const struct request *request);

#endif
