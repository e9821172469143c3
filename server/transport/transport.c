/* Reads and writes a socket, directly or through OpenSSL. Runs on any thread. */
#include "server/transport/transport.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/base/invariant.h"
#include "server/transport/openssl.h"
#include "server/transport/tls_name.h"

/* OpenSSL is told only that the socket would block, and the real cause is kept here. So a peer that closes
 * its sending side, as hayrake does when it is interrupted, can still be answered. RESP shows by itself when
 * it was cut short. */
struct tls_stream {
    SSL *ssl;
    int socket;
    int socket_errno; /* of the last call, or 0 at the end of the input */
    bool has_heard, is_not_tls;
    bool has_read;       /* this transport_read() has been to the socket */
    const char *failure; /* static text */
};

static int note_outcome(BIO *bio, ssize_t size, int direction)
{
    struct tls_stream *stream = openssl.BIO_get_data(bio);
    stream->socket_errno = size < 0 ? errno : 0;
    openssl.BIO_clear_flags(bio, BIO_FLAGS_RWS | BIO_FLAGS_SHOULD_RETRY);
    if (size > 0)
        return (int)size;
    openssl.BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
    return -1;
}

static int on_read(BIO *bio, char *room, int size)
{
    struct tls_stream *stream = openssl.BIO_get_data(bio);
    if (!stream->has_heard) {
        uint8_t start[2];
        ssize_t seen = recv(stream->socket, start, sizeof start, MSG_PEEK);
        if (seen <= 0)
            return note_outcome(bio, seen, BIO_FLAGS_READ);
        stream->is_not_tls = !transport_looks_like_tls((struct bytes){start, (size_t)seen});
        stream->has_heard = true;
    }
    if (stream->is_not_tls || stream->has_read) {
        errno = EAGAIN;
        return note_outcome(bio, stream->is_not_tls ? 0 : -1, BIO_FLAGS_READ);
    }
    stream->has_read = openssl.SSL_is_init_finished(stream->ssl);
    size_t wanted = (size_t)size < TRANSPORT_RECORD_BYTES ? (size_t)size : TRANSPORT_RECORD_BYTES;
    return note_outcome(bio, recv(stream->socket, room, wanted, 0), BIO_FLAGS_READ);
}

static int on_write(BIO *bio, const char *data, int size)
{
    const struct tls_stream *stream = openssl.BIO_get_data(bio);
    return note_outcome(bio, send(stream->socket, data, (size_t)size, MSG_NOSIGNAL), BIO_FLAGS_WRITE);
}

static long on_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO *new_socket_bio(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static BIO_METHOD *method;
    pthread_mutex_lock(&lock);
    if (!method && (method = openssl.BIO_meth_new(BIO_TYPE_SOURCE_SINK, "hayrake socket"))) {
        openssl.BIO_meth_set_read(method, on_read);
        openssl.BIO_meth_set_write(method, on_write);
        openssl.BIO_meth_set_ctrl(method, on_control);
    }
    BIO *bio = method ? openssl.BIO_new(method) : NULL;
    pthread_mutex_unlock(&lock);
    return bio;
}

static void drop_tls(struct transport *transport)
{
    if (transport->tls)
        openssl.SSL_free(transport->tls->ssl);
    free(transport->tls);
    transport->tls = NULL;
}

/* As RFC 9525 has it, the certificate's subject names no host, and a wildcard must be a whole label. An
 * address is checked as one, and is not sent in the handshake as a name is. */
static bool expect_server(SSL *ssl, const struct tls_name *name)
{
    X509_VERIFY_PARAM *checks = openssl.SSL_get0_param(ssl);
    if (name->is_address)
        return openssl.X509_VERIFY_PARAM_set1_ip_asc(checks, name->text) == 1;
    openssl.SSL_set_hostflags(ssl,
                              X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return openssl.X509_VERIFY_PARAM_set1_host(checks, name->text, 0) == 1 &&
           openssl.SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                            (void *)name->text) == 1;
}

static bool set_up(struct tls_stream *stream, SSL_CTX *context, const struct tls_name *server_name)
{
    stream->ssl = openssl.SSL_new(context);
    BIO *bio = stream->ssl ? new_socket_bio() : NULL;
    if (!bio)
        return false;
    openssl.BIO_set_data(bio, stream);
    openssl.SSL_set_bio(stream->ssl, bio, bio);
    if (server_name)
        openssl.SSL_set_connect_state(stream->ssl);
    else
        openssl.SSL_set_accept_state(stream->ssl);
    return !server_name || expect_server(stream->ssl, server_name);
}

bool transport_start_tls(struct transport *transport, SSL_CTX *context, const char *server_name,
                         struct error *error)
{
    struct tls_name name;
    if (server_name && !tls_name_parse(server_name, &name, error))
        return false;
    transport->tls = calloc(1, sizeof *transport->tls);
    if (!transport->tls)
        return error_no_memory(error);
    transport->tls->socket = transport->socket;
    openssl.ERR_clear_error();
    if (set_up(transport->tls, context, server_name ? &name : NULL))
        return true;
    drop_tls(transport);
    return error_set(error, "cannot set up TLS: %s", openssl_reason());
}

static bool would_block(int number)
{
    return number == EAGAIN || number == EINTR || number == ENOBUFS;
}

static enum handshake_state explain_handshake(const struct tls_stream *stream, int cause, struct error *error)
{
    long verdict = openssl.SSL_get_verify_result(stream->ssl);
    if (stream->is_not_tls)
        return HANDSHAKE_NOT_TLS;
    if (verdict != X509_V_OK)
        error_write(
            error, "its certificate is not accepted: %s%s", openssl.X509_verify_cert_error_string(verdict),
            verdict == X509_V_ERR_HOSTNAME_MISMATCH ? " (the name must be in its subjectAltName)" : "");
    else if (cause == SSL_ERROR_SSL)
        error_write(error, "%s", openssl_reason());
    else if (!stream->has_heard)
        return HANDSHAKE_CLOSED;
    else
        error_write(error, "%s",
                    stream->socket_errno ? strerror(stream->socket_errno) : "it closed the connection");
    return HANDSHAKE_FAILED;
}

enum handshake_state transport_handshake(struct transport *transport, struct error *error)
{
    const struct tls_stream *stream = transport->tls;
    openssl.ERR_clear_error();
    int cause = openssl.SSL_get_error(stream->ssl, openssl.SSL_do_handshake(stream->ssl));
    if (cause == SSL_ERROR_NONE) {
        /* One call for a record in place of two. Any earlier, it could hide the first request from poll(). */
        openssl.SSL_set_read_ahead(stream->ssl, 1);
        return HANDSHAKE_DONE;
    }
    if (cause == SSL_ERROR_WANT_READ && would_block(stream->socket_errno))
        return HANDSHAKE_WANTS_INPUT;
    if (cause == SSL_ERROR_WANT_WRITE && would_block(stream->socket_errno))
        return HANDSHAKE_WANTS_ROOM;
    enum handshake_state state = explain_handshake(stream, cause, error);
    drop_tls(transport);
    return state;
}

/* From what SSL_read() or SSL_write() returned to what recv() or send() would. */
static ssize_t translate(struct tls_stream *stream, int result)
{
    if (result > 0)
        return result;
    int cause = openssl.SSL_get_error(stream->ssl, result);
    if (cause == SSL_ERROR_ZERO_RETURN)
        return 0;
    if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE) {
        errno = stream->socket_errno;
        return errno ? -1 : 0;
    }
    stream->failure = openssl_reason();
    errno = EPROTO;
    return -1;
}

/* An earlier error would be taken for this call's. Clearing costs some 50 calls of free(), even when there is
 * none. */
static void clear_errors(void)
{
    if (openssl.ERR_peek_error())
        openssl.ERR_clear_error();
}

static int clamp(size_t size)
{
    return size < INT_MAX ? (int)size : INT_MAX;
}

static ssize_t read_record(struct tls_stream *stream, uint8_t *room, size_t size)
{
    if (stream->failure) {
        errno = EPROTO;
        return -1;
    }
    clear_errors();
    return translate(stream, openssl.SSL_read(stream->ssl, room, clamp(size)));
}

static ssize_t read_records(struct tls_stream *stream, uint8_t *room, size_t size)
{
    INVARIANT(size >= TRANSPORT_READ_BYTES);
    stream->has_read = false;
    ssize_t last = read_record(stream, room, size);
    size_t filled = 0;
    while (last > 0) {
        filled += (size_t)last;
        if (!openssl.SSL_has_pending(stream->ssl))
            return (ssize_t)filled;
        last = read_record(stream, room + filled, size - filled);
    }
    /* The end or a failure came with the data. This makes the socket readable, so that the caller comes back
     * for it. */
    if (filled && (last == 0 || errno == EPROTO))
        (void)shutdown(stream->socket, SHUT_RD);
    return filled ? (ssize_t)filled : last;
}

ssize_t transport_read(struct transport *transport, void *room, size_t size)
{
    return transport->tls ? read_records(transport->tls, room, size) : recv(transport->socket, room, size, 0);
}

ssize_t transport_write(struct transport *transport, struct bytes data)
{
    if (!transport->tls)
        return send(transport->socket, data.data, data.size, MSG_NOSIGNAL);
    clear_errors();
    ssize_t size =
        translate(transport->tls, openssl.SSL_write(transport->tls->ssl, data.data, clamp(data.size)));
    if (size == 0)
        errno = EPIPE;
    return size ? size : -1;
}

const char *transport_failure(const struct transport *transport)
{
    return transport->tls && transport->tls->failure ? transport->tls->failure : strerror(EPROTO);
}

/* Tells the peer that the end is meant, if the socket takes it now. */
static void end_tls(struct transport *transport)
{
    const struct tls_stream *stream = transport->tls;
    if (stream && !stream->failure && openssl.SSL_is_init_finished(stream->ssl))
        (void)openssl.SSL_shutdown(stream->ssl);
    drop_tls(transport);
}

bool transport_end_output(struct transport *transport)
{
    end_tls(transport);
    return shutdown(transport->socket, SHUT_WR) == 0;
}

void transport_close(struct transport *transport)
{
    end_tls(transport);
    if (transport->socket >= 0)
        close(transport->socket);
    transport->socket = -1;
}
