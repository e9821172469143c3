/* TLS handshakes. run_step() and what it calls run on the acceptor's thread, the rest on the loop's. */
#include "server/daemon/net/tls_acceptor.h"

#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/daemon/ops/log.h"
#include "server/system/clock.h"

struct tls_handshake {
    struct tls_acceptor *acceptor;
    struct transport transport;
    struct thread_task step;
    bool is_stepping;
    atomic_bool is_abandoned;
    tls_step_callback *on_step;
    void *context;

    /* What the step found. */
    enum handshake_state state;
    struct error error;
    enum {
        RELOAD_NONE,
        RELOAD_DONE,
        RELOAD_FAILED
    } reload;
    struct error reload_error;
};

/* NULL if that file is not given. */
static const char *path_of(const struct tls_files *files, size_t index)
{
    const char *paths[TLS_FILE_COUNT] = {files->certificate, files->key, files->authorities};
    return paths[index];
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           clock_compare(a->st_ctim, b->st_ctim) == 0;
}

/* Whether any file has changed since the last call. */
static bool note_versions(struct tls_acceptor *acceptor)
{
    bool has_changed = false;
    for (size_t i = 0; i < TLS_FILE_COUNT; i++) {
        struct stat now;
        const char *path = path_of(acceptor->files, i);
        if (!path || stat(path, &now) != 0)
            now = (struct stat){0};
        has_changed |= !is_same_version(&now, &acceptor->versions[i]);
        acceptor->versions[i] = now;
    }
    return has_changed;
}

bool tls_acceptor_init(struct tls_acceptor *acceptor, const struct tls_files *files, struct error *error)
{
    *acceptor = (struct tls_acceptor){.files = files};
    (void)note_versions(acceptor);
    acceptor->context = tls_context_new(TLS_SERVER, files, error);
    return acceptor->context != NULL;
}

/* A renewal may repoint a link: within its directory in a Kubernetes Secret, and into another with certbot.
 */
void tls_acceptor_grant_files(const struct tls_acceptor *acceptor, struct confinement *confinement)
{
    for (size_t i = 0; acceptor->files && i < TLS_FILE_COUNT; i++) {
        const char *path = path_of(acceptor->files, i);
        char copy[PATH_MAX];
        if (!path)
            continue;
        (void)snprintf(copy, sizeof copy, "%s", path);
        confinement_grant_path(confinement, dirname(copy), GRANT_READ_FILES);
        if (realpath(path, copy))
            confinement_grant_path(confinement, dirname(copy), GRANT_READ_FILES);
    }
}

bool tls_acceptor_start(struct tls_acceptor *acceptor, struct mailbox *mailbox, struct error *error)
{
    return !acceptor->files || task_threads_init(&acceptor->thread, 1, mailbox, "for TLS", error);
}

void tls_acceptor_fini(struct tls_acceptor *acceptor)
{
    if (!acceptor->files)
        return;
    task_threads_fini(&acceptor->thread);
    tls_context_free(acceptor->context);
}

bool tls_acceptor_checks_clients(const struct tls_acceptor *acceptor)
{
    return acceptor->files && acceptor->files->authorities;
}

/* Files that do not fit together, as in the middle of a renewal, leave the last good ones in use. */
static void reload_if_changed(struct tls_handshake *handshake)
{
    struct tls_acceptor *acceptor = handshake->acceptor;
    if (!note_versions(acceptor))
        return;
    struct ssl_ctx_st *renewed = tls_context_new(TLS_SERVER, acceptor->files, &handshake->reload_error);
    handshake->reload = renewed ? RELOAD_DONE : RELOAD_FAILED;
    if (!renewed)
        return;
    tls_context_free(acceptor->context);
    acceptor->context = renewed;
}

static void run_step(void *context)
{
    struct tls_handshake *handshake = context;
    struct transport *transport = &handshake->transport;
    handshake->state = HANDSHAKE_FAILED;
    if (handshake->is_abandoned)
        return;
    if (!transport->tls) {
        reload_if_changed(handshake);
        if (!transport_start_tls(transport, handshake->acceptor->context, NULL, &handshake->error))
            return;
    }
    handshake->state = transport_handshake(transport, &handshake->error);
}

static void report_reload(struct tls_handshake *handshake)
{
    if (handshake->reload == RELOAD_DONE) {
        handshake->acceptor->reloads++;
        log_printf("the TLS files have changed, and new connections use the new ones");
    } else if (handshake->reload == RELOAD_FAILED) {
        handshake->acceptor->failed_reloads++;
        log_printf("the TLS files have changed, but the earlier ones stay in use: %s",
                   handshake->reload_error.text);
    }
    handshake->reload = RELOAD_NONE;
}

static void on_stepped(void *context)
{
    struct tls_handshake *handshake = context;
    handshake->is_stepping = false;
    report_reload(handshake);
    if (handshake->is_abandoned) {
        tls_handshake_abandon(handshake);
        return;
    }
    enum handshake_state state = handshake->state;
    handshake->acceptor->handshakes += state == HANDSHAKE_DONE;
    handshake->acceptor->failed_handshakes += state == HANDSHAKE_FAILED || state == HANDSHAKE_NOT_TLS;
    struct error error = handshake->error; /* on_step() may free the handshake */
    handshake->on_step(handshake->context, state, &error);
}

struct tls_handshake *tls_handshake_new(struct tls_acceptor *acceptor, int socket, tls_step_callback *on_step,
                                        void *context)
{
    struct tls_handshake *handshake = malloc(sizeof *handshake);
    if (handshake)
        *handshake = (struct tls_handshake){
            .acceptor = acceptor,
            .transport.socket = socket,
            .step = {.run = run_step, .message = {.on_delivery = on_stepped, .context = handshake}},
            .on_step = on_step,
            .context = context};
    return handshake;
}

void tls_handshake_step(struct tls_handshake *handshake)
{
    handshake->is_stepping = true;
    task_threads_submit(&handshake->acceptor->thread, &handshake->step);
}

struct transport tls_handshake_finish(struct tls_handshake *handshake)
{
    struct transport transport = handshake->transport;
    free(handshake);
    return transport;
}

void tls_handshake_abandon(struct tls_handshake *handshake)
{
    handshake->is_abandoned = true;
    if (handshake->is_stepping)
        return;
    transport_close(&handshake->transport);
    free(handshake);
}
