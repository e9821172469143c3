/* The state of one client's conversation, which dispatch.h drives. It knows nothing of sockets.
 *
 * COUNTs that follow each other run side by side. Any other request waits until they are answered, so its
 * reply can go straight to the outbox, and it sees what they did. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_SESSION_H
#define HAYRAKE_COMMANDS_SESSION_H

#include "proto/resp/resp_request.h"
#include "server/daemon/commands/outbox.h"
#include "server/daemon/requests/access.h"
#include "server/daemon/requests/jobs.h"

/* The requests between MULTI and EXEC, in which libraries wrap a pipeline by default. Nothing here changes a
 * file, so there is nothing to isolate: the requests are kept as RESP, and EXEC makes them the session's next
 * input. */
struct transaction {
    bool is_open;    /* MULTI has come, and neither EXEC nor DISCARD */
    bool is_aborted; /* a request was refused, so EXEC runs none */
    bool is_inline;  /* how EXEC came */
    uint64_t count;
    struct buffer queue;
    struct bytes rest; /* after EXEC: the part of `queue` that has not been parsed */
};

/* Drops the queue, and closes the transaction. */
void transaction_fini(struct transaction *transaction);
/* After a refusal: if it is open, it drops its queue and EXEC will fail. */
void transaction_abort(struct transaction *transaction);

struct session {
    const struct backend *backend;
    char client[CLIENT_NAME_BYTES];
    uint64_t id;
    struct buffer name; /* from CLIENT SETNAME */
    int version;        /* of the protocol */
    struct access access;
    struct outbox outbox;
    uint64_t push_interval_ms, pushed_ms; /* set by PROGRESS, or 0; on the loop's clock */

    enum session_state {
        SESSION_OPEN,
        SESSION_FINISHED,  /* it takes no more requests, and ends when all is answered and sent */
        SESSION_DISMISSED, /* the same, but the client may still be sending */
        SESSION_DROPPED    /* it ends at once */
    } state;
    bool client_is_done; /* it has closed its sending side, though input may still be unread */
    bool input_is_over;  /* all of it was read */
    uint64_t exchanges;  /* moves with each request and each reply */

    /* What waits for the COUNTs before it, or for a job to end. */
    enum {
        HOLDS_NOTHING,
        HOLDS_REQUEST,
        HOLDS_COMPLAINT
    } holds;
    struct resp_request parser;
    struct transaction transaction;
    bool is_in_exec;             /* the request in `parser` came from the transaction */
    uint64_t exec_request_count; /* the first so many of `requests` are answered inside the reply to EXEC */
    struct refusal complaint;
    uint64_t input_bytes;            /* what the parser and the transaction hold */
    struct reservation input_memory; /* for the list of words; their buffers have their own */

    STAILQ_HEAD(, request) requests; /* the unanswered COUNTs */
    uint64_t request_count;
    bool is_tailing;                /* the outbox has pushes of a tail, whose reader may take its time */
    void (*on_news)(void *context); /* dispatch_run() has something to do */
    void *context;
};

void session_init(struct session *session, const struct backend *backend, uint64_t id, const char *client,
                  void (*on_news)(void *context), void *context);
/* Cancels what is unanswered. */
void session_fini(struct session *session);

/* Moves the replies that are ready, and whose turn it is, to the outbox. */
void session_collect_replies(struct session *session);
/* Whether it would now move the events of a STREAM there. */
bool session_has_pushes(const struct session *session);
/* Whether every request that was taken has its reply in the outbox. */
bool session_is_answered(const struct session *session);

/* Reports on the first unanswered COUNT, if PROGRESS asked for that and it is due. True if it did. */
bool session_push_progress(struct session *session);

/* The client has closed its sending side. */
void session_note_client_done(struct session *session);
/* Ends the conversation, with `refusal` as the last reply. */
void session_dismiss(struct session *session, const struct refusal *refusal);

/* Notes the memory of the parser and the transaction. False if it has grown past a limit. */
bool session_account_input(struct session *session);

/* Starts the COUNT or the STREAM in `parser`, whose reply then comes in its turn. */
bool session_start_count(struct session *session, bool is_stream, struct refusal *refusal);

#endif
