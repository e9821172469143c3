/* One side's certificate and whom it trusts, for TLS 1.2 and later. Safe on any thread. */
#ifndef HAYRAKE_TRANSPORT_TLS_CONTEXT_H
#define HAYRAKE_TRANSPORT_TLS_CONTEXT_H

#include "proto/base/error.h"

/* Files in PEM form. Any may be NULL, except a server's certificate. */
struct tls_files {
    char *certificate; /* with the intermediate ones after it */
    char *key;         /* by default, it is in the certificate's file */
    char *authorities; /* without them a client trusts the system's, and a server asks for no certificate */
};

static inline bool tls_files_are_given(const struct tls_files *files)
{
    return files->certificate || files->key || files->authorities;
}
/* Frees the paths. */
void tls_files_fini(struct tls_files *files);

enum tls_role {
    TLS_CLIENT,
    TLS_SERVER
};

/* OpenSSL's SSL_CTX. */
struct ssl_ctx_st;

/* Loads OpenSSL and reads the files. NULL on failure, with the option and the file named. */
struct ssl_ctx_st *tls_context_new(enum tls_role role, const struct tls_files *files, struct error *error);
/* Takes NULL too. Transports that use it keep it alive. */
void tls_context_free(struct ssl_ctx_st *context);

#endif
