/* Loads OpenSSL, and sets it up for one side. Runs on any thread. */
#include "server/transport/tls_context.h"

#include <stdlib.h>

#include "proto/base/text.h"
#include "server/transport/openssl.h"

struct openssl_functions openssl;

static bool openssl_load(struct error *error)
{
    /* libcrypto's functions are found through libssl, which depends on it. */
    static const char *const names[] = {OPENSSL_FUNCTIONS(LIBRARY_NAME) NULL};
    static struct library library = {.soname = "libssl.so.3", .names = names, .table = &openssl};
    return library_load(&library, error);
}

const char *openssl_reason(void)
{
    unsigned long code = openssl.ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : openssl.ERR_reason_error_string(code);
    return reason ? reason : "an unknown error in OpenSSL";
}

void tls_files_fini(struct tls_files *files)
{
    free(files->certificate);
    free(files->key);
    free(files->authorities);
}

/* OpenSSL would otherwise ask on the terminal. */
static int on_passphrase(char *passphrase, int size, int is_writing,
                         void *was_asked) /* NOLINT(readability-non-const-parameter) */
{
    (void)passphrase;
    (void)size;
    (void)is_writing;
    *(bool *)was_asked = true;
    return -1;
}

static bool fail_to_use(const char *option, const char *path, const char *expected, struct error *error)
{
    struct excerpt name = excerpt_of(bytes_of(path));
    if (ERR_SYSTEM_ERROR(openssl.ERR_peek_error()))
        return error_set(error, "%s: cannot read %s: %s", option, name.text, openssl_reason());
    return error_set(error, "%s: %s holds no usable %s in PEM form (%s)", option, name.text, expected,
                     openssl_reason());
}

static bool use_key(SSL_CTX *context, const char *path, struct error *error)
{
    bool is_encrypted = false;
    openssl.SSL_CTX_set_default_passwd_cb(context, on_passphrase);
    openssl.SSL_CTX_set_default_passwd_cb_userdata(context, &is_encrypted);
    bool is_read = openssl.SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM) == 1;
    openssl.SSL_CTX_set_default_passwd_cb(context, NULL);
    openssl.SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
    if (is_encrypted)
        return error_set(error, "--tls-key: %s has a passphrase; write a copy without one with openssl pkey",
                         excerpt_of(bytes_of(path)).text);
    return is_read || fail_to_use("--tls-key", path, "private key", error);
}

static bool use_identity(SSL_CTX *context, const struct tls_files *files, struct error *error)
{
    if (!files->certificate)
        return !files->key || error_set(error, "--tls-key needs --tls-cert");
    if (openssl.SSL_CTX_use_certificate_chain_file(context, files->certificate) != 1)
        return fail_to_use("--tls-cert", files->certificate, "certificate", error);
    const char *key = files->key ? files->key : files->certificate;
    bool is_read = use_key(context, key, error);
    if (!is_read && ERR_GET_LIB(openssl.ERR_peek_error()) != ERR_LIB_X509)
        return false;
    return (is_read && openssl.SSL_CTX_check_private_key(context) == 1) ||
           error_set(error, "--tls-key: the key in %s does not belong to the certificate",
                     excerpt_of(bytes_of(key)).text);
}

static bool use_authorities(SSL_CTX *context, enum tls_role role, const char *path, struct error *error)
{
    if (role == TLS_SERVER && !path)
        return true;
    openssl.SSL_CTX_set_verify(
        context, SSL_VERIFY_PEER | (role == TLS_SERVER ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0), NULL);
    /* Whatever the file holds is trusted, even if it is not a root, as in curl and Go. */
    openssl.X509_VERIFY_PARAM_set_flags(openssl.SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    if (path)
        return openssl.SSL_CTX_load_verify_file(context, path) == 1 ||
               fail_to_use("--tls-ca", path, "certificate", error);
    return openssl.SSL_CTX_set_default_verify_paths(context) == 1 ||
           error_set(error, "cannot read the system's trusted certificates: %s", openssl_reason());
}

static void set_rules(SSL_CTX *context)
{
    /* The system's configuration may ask for more. */
    if (openssl.SSL_CTX_ctrl(context, SSL_CTRL_GET_MIN_PROTO_VERSION, 0, NULL) < TLS1_2_VERSION)
        openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    /* No session is resumed, so each connection is checked against the certificates of the day. */
    openssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    openssl.SSL_CTX_set_num_tickets(context, 0);
    openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    openssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE,
                         SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER, NULL);
}

SSL_CTX *tls_context_new(enum tls_role role, const struct tls_files *files, struct error *error)
{
    if (!openssl_load(error))
        return NULL;
    openssl.ERR_clear_error();
    SSL_CTX *context = openssl.SSL_CTX_new(openssl.TLS_method());
    if (!context) {
        error_write(error, "cannot set up TLS: %s", openssl_reason());
        return NULL;
    }
    set_rules(context);
    if (use_identity(context, files, error) && use_authorities(context, role, files->authorities, error))
        return context;
    tls_context_free(context);
    return NULL;
}

void tls_context_free(SSL_CTX *context)
{
    if (context)
        openssl.SSL_CTX_free(context);
}
