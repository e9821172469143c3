/* What every protocol's session does alike. Runs on the loop's thread. */
#include "server/daemon/sessions/session.h"

#include <stdlib.h>

struct session *session_new(const struct session *model)
{
    struct session *session = calloc(1, model->protocol->session_bytes);
    if (!session)
        return NULL;
    *session = *model;
    session->access = access_begin(session->backend, false);
    outbox_init(&session->outbox, session->backend->quota);
    session->protocol->init(session);
    return session;
}

void session_free(struct session *session)
{
    session->protocol->fini(session);
    outbox_fini(&session->outbox);
    free(session);
}

void session_note_client_done(struct session *session)
{
    if (session->client_is_done)
        return;
    session->client_is_done = true;
    session->protocol->on_client_done(session);
}

void session_dismiss(struct session *session, const struct refusal *refusal)
{
    request_log_add_dismissal(session->backend->log, session->client, refusal);
    session->state = SESSION_DISMISSED;
    session->protocol->complain(session, refusal);
}
