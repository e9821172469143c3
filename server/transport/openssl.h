/* OpenSSL's functions, loaded by the first tls_context_new(). Private to this folder. */
#ifndef HAYRAKE_TRANSPORT_OPENSSL_H
#define HAYRAKE_TRANSPORT_OPENSSL_H

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "server/system/library.h"

/* clang-format off */
#define OPENSSL_FUNCTIONS(X) \
    X(BIO_clear_flags) X(BIO_get_data) X(BIO_meth_new) X(BIO_meth_set_ctrl) X(BIO_meth_set_read) \
    X(BIO_meth_set_write) X(BIO_new) X(BIO_set_data) X(BIO_set_flags) X(ERR_clear_error) \
    X(ERR_peek_error) X(ERR_reason_error_string) X(SSL_CTX_check_private_key) X(SSL_CTX_ctrl) \
    X(SSL_CTX_free) X(SSL_CTX_get0_param) X(SSL_CTX_load_verify_file) X(SSL_CTX_new) \
    X(SSL_CTX_set_default_passwd_cb) X(SSL_CTX_set_default_passwd_cb_userdata) \
    X(SSL_CTX_set_default_verify_paths) X(SSL_CTX_set_num_tickets) X(SSL_CTX_set_options) \
    X(SSL_CTX_set_verify) X(SSL_CTX_use_PrivateKey_file) X(SSL_CTX_use_certificate_chain_file) \
    X(SSL_ctrl) X(SSL_do_handshake) X(SSL_free) X(SSL_get0_param) X(SSL_get_error) \
    X(SSL_get_verify_result) X(SSL_has_pending) X(SSL_is_init_finished) X(SSL_set_read_ahead) X(SSL_new) \
    X(SSL_read) X(SSL_set_hostflags) X(SSL_set_accept_state) X(SSL_set_bio) \
    X(SSL_set_connect_state) X(SSL_shutdown) X(SSL_write) X(TLS_method) X(X509_VERIFY_PARAM_set1_ip_asc) \
    X(X509_VERIFY_PARAM_set1_host) X(X509_VERIFY_PARAM_set_flags) X(X509_verify_cert_error_string)
/* clang-format on */

struct openssl_functions {
    OPENSSL_FUNCTIONS(LIBRARY_POINTER)
};
extern struct openssl_functions openssl;

/* The words for this thread's first error, which is the cause of the later ones. */
const char *openssl_reason(void);

#endif
