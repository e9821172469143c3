/* One client's conversation, as far as it is the same in RESP and in HTTP. It takes bytes and gives bytes,
 * and knows nothing of sockets. For the loop's thread alone. */
#ifndef HAYRAKE_SESSIONS_SESSION_H
#define HAYRAKE_SESSIONS_SESSION_H

#include "server/daemon/requests/access.h"
#include "server/daemon/sessions/outbox.h"

/* With less than this unsent, the outbox takes more of a stream. */
#define SESSION_LOW_BYTES (64 * KIB)

/* It is the first member of a protocol's own struct. */
struct session {
    const struct protocol *protocol;
    const struct backend *backend;
    char client[CLIENT_NAME_BYTES];
    uint64_t id;
    bool has_tls;
    struct access access;
    struct outbox outbox;

    enum session_state {
        SESSION_OPEN,
        SESSION_FINISHED,  /* it takes no more requests, and ends when all is answered and sent */
        SESSION_DISMISSED, /* the same, but the client may still be sending */
        SESSION_DROPPED    /* it ends at once */
    } state;
    bool client_is_done;  /* it has closed its sending side, though input may still be unread */
    bool input_is_over;   /* all of it was read */
    bool is_tailing;      /* the outbox has events of a tail, whose reader may take its time */
    bool awaits_job;      /* it is to be run again when a job has ended */
    uint64_t exchanges;   /* moves with each request and each reply */
    uint64_t input_bytes; /* held for requests that have not been run */

    void (*on_news)(void *context); /* its protocol's run() has something to do */
    void *context;
};

struct protocol {
    size_t session_bytes;
    const char *tls_advice; /* how a client turns TLS on */
    /* Writes it as a last reply. */
    void (*add_refusal)(struct buffer *out, const struct refusal *refusal);

    void (*init)(struct session *session); /* what follows the `struct session` is zeroed */
    void (*fini)(struct session *session); /* cancels what is unanswered */
    /* Takes what it can from the front of `input`, or one turn's worth, and adds the replies that are ready
     * to the outbox. */
    void (*run)(struct session *session, struct bytes *input);
    /* Whether run() would do more, now that the outbox has been sent as far as it can be. */
    bool (*has_work)(const struct session *session, bool has_input);
    /* Whether every request that was taken has its reply in the outbox. */
    bool (*is_answered)(const struct session *session);
    /* Whether a part of a request has come. */
    bool (*is_in_request)(const struct session *session);
    /* Whether a refusal that answers no request would be read as what it is. */
    bool (*hears_when_idle)(const struct session *session);
    /* Several times a second. True if run() now has a report of progress to send. */
    bool (*tick)(struct session *session);
    void (*on_client_done)(struct session *session);
    /* The session has been dismissed, and `refusal` is to be its last reply. */
    void (*complain)(struct session *session, const struct refusal *refusal);
};

/* `model` has the first five members and the last two. NULL when out of memory. */
struct session *session_new(const struct session *model);
void session_free(struct session *session);

static inline bool session_is_answered(const struct session *session)
{
    return session->protocol->is_answered(session);
}

/* The client has closed its sending side. */
void session_note_client_done(struct session *session);
/* Ends the conversation, with `refusal` as the last reply. */
void session_dismiss(struct session *session, const struct refusal *refusal);

#endif
