/* The state of a conversation in RESP, which dispatch.c drives.
 *
 * COUNTs that follow each other run side by side. Any other request waits until they are answered, so its
 * reply can go straight to the outbox, and it sees what they did. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_RESP_SESSION_H
#define HAYRAKE_COMMANDS_RESP_SESSION_H

#include "proto/resp/resp_request.h"
#include "server/daemon/requests/jobs.h"
#include "server/daemon/sessions/session.h"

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

struct resp_session {
    struct session base;
    struct buffer name;                   /* from CLIENT SETNAME */
    int version;                          /* of the protocol */
    uint64_t push_interval_ms, pushed_ms; /* set by PROGRESS, or 0; on the loop's clock */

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
    struct reservation input_memory; /* for the list of words; their buffers have their own */

    STAILQ_HEAD(, request) requests; /* the unanswered COUNTs */
    uint64_t request_count;
};

/* These are the calls of `struct protocol` that need no parsing. */
void resp_session_init(struct session *base);
void resp_session_fini(struct session *base);
bool resp_session_is_answered(const struct session *base);
bool resp_session_push_progress(struct session *base);
void resp_session_on_client_done(struct session *base);
void resp_session_complain(struct session *base, const struct refusal *refusal);

/* Moves the replies that are ready, and whose turn it is, to the outbox. */
void resp_session_collect_replies(struct resp_session *session);
/* Whether it would now move the events of a STREAM there. */
bool resp_session_has_pushes(const struct resp_session *session);

/* Notes the memory of the parser and the transaction. False if it has grown past a limit. */
bool resp_session_account_input(struct resp_session *session);

/* Starts the COUNT or the STREAM in `parser`, whose reply then comes in its turn. */
bool resp_session_start_count(struct resp_session *session, bool is_stream, struct refusal *refusal);

#endif
