/* The daemon's side of TLS handshakes. Their steps take milliseconds, so they run on a thread of their own,
 * which also takes up renewed certificates. For the loop's thread alone. */
#ifndef HAYRAKE_NET_TLS_ACCEPTOR_H
#define HAYRAKE_NET_TLS_ACCEPTOR_H

#include <sys/stat.h>

#include "server/daemon/ops/confine.h"
#include "server/daemon/ops/task_threads.h"
#include "server/transport/transport.h"

#define TLS_FILE_COUNT 3

/* A zeroed acceptor stands for a daemon without TLS. */
struct tls_acceptor {
    uint64_t handshakes, failed_handshakes, reloads, failed_reloads;

    /* Private. Once the thread runs, the context and the versions are its own. */
    const struct tls_files *files;
    struct task_threads thread;
    struct ssl_ctx_st *context;
    struct stat versions[TLS_FILE_COUNT];
};

/* Reads `files`, which outlive the acceptor. It starts no thread. */
bool tls_acceptor_init(struct tls_acceptor *acceptor, const struct tls_files *files, struct error *error);
/* Keeps the files' directories readable, since a renewed certificate is a new file. */
void tls_acceptor_grant_files(const struct tls_acceptor *acceptor, struct confinement *confinement);
bool tls_acceptor_start(struct tls_acceptor *acceptor, struct mailbox *mailbox, struct error *error);
/* Every handshake must have been finished or abandoned. The mailbox must then deliver what is left. */
void tls_acceptor_fini(struct tls_acceptor *acceptor);

/* Whether a client that finishes its handshake has shown a trusted certificate. */
bool tls_acceptor_checks_clients(const struct tls_acceptor *acceptor);

struct tls_handshake;

/* `error` is set with HANDSHAKE_FAILED. */
typedef void tls_step_callback(void *context, enum handshake_state state, const struct error *error);

/* Takes over `socket`, unless it fails with NULL. */
struct tls_handshake *tls_handshake_new(struct tls_acceptor *acceptor, int socket, tls_step_callback *on_step,
                                        void *context);
/* Call it when the socket is ready, and leave the socket alone until on_step(). */
void tls_handshake_step(struct tls_handshake *handshake);
/* Between steps: frees it, and gives the socket back. */
struct transport tls_handshake_finish(struct tls_handshake *handshake);
/* At any time: frees it and closes the socket, now or when the step is over. on_step() is not called again.
 */
void tls_handshake_abandon(struct tls_handshake *handshake);

#endif
