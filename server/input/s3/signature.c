/* Signs a request, with OpenSSL's digests. Runs on the threads of the client. */
#include "server/input/s3/signature.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <time.h>

#define CRYPTO_FUNCTIONS(X) X(EVP_sha256) X(HMAC) X(SHA256)
LIBRARY_DEFINE(crypto, "libcrypto.so.3", CRYPTO_FUNCTIONS);

#define ALGORITHM "AWS4-HMAC-SHA256"
#define DATE_DIGITS 8

/* Failure shows in one of the buffers. */
struct signing {
    struct http_call *call;
    char time[sizeof "20260301T120000Z"];
    struct buffer canonical; /* the request, in the form that is hashed */
    struct buffer names;     /* of the signed headers */
    struct buffer scope, scratch;
};

bool signature_load(struct error *error)
{
    return library_load(&crypto_library, error);
}

static void add_digest(struct buffer *out, struct bytes text)
{
    uint8_t digest[SHA256_DIGEST_LENGTH] = {0};
    out->failed |= !crypto.SHA256(text.data, text.size, digest);
    text_add_hex(out, (struct bytes){digest, sizeof digest});
}

/* Replaces `key` by its HMAC of `text`. */
static void derive(struct buffer *key, struct bytes text)
{
    uint8_t digest[SHA256_DIGEST_LENGTH] = {0};
    bool is_made = !key->failed && crypto.HMAC(crypto.EVP_sha256(), key->data, (int)key->size, text.data,
                                               text.size, digest, NULL);
    buffer_truncate(key, 0);
    buffer_add(key, (struct bytes){digest, sizeof digest});
    key->failed |= !is_made;
}

/* They must come in the order of their names. */
static void add_header(struct signing *signing, const char *name, const char *value)
{
    http_call_add_header(signing->call, name, value);
    buffer_printf(&signing->canonical, "%s:%s\n", name, value);
    buffer_printf(&signing->names, "%s%s", signing->names.size > 0 ? ";" : "", name);
}

static void make_canonical(struct signing *signing, const struct signed_request *request, const char *token)
{
    const char *host = strstr(request->url, "://") + strlen("://"), *path = host + strcspn(host, "/"),
               *query = path + strcspn(path, "?");
    struct buffer *scratch = &signing->scratch;
    buffer_printf(&signing->canonical, "%s\n%.*s\n%s\n", request->method, (int)(query - path), path,
                  query + (*query != 0));
    if (request->form)
        add_header(signing, "content-type", "application/x-www-form-urlencoded");
    buffer_add(scratch, (struct bytes){(const uint8_t *)host, (size_t)(path - host)});
    add_header(signing, "host", buffer_text(scratch));
    buffer_truncate(scratch, 0);
    add_digest(scratch, bytes_of(request->form ? request->form : ""));
    add_header(signing, "x-amz-content-sha256", buffer_text(scratch));
    add_header(signing, "x-amz-date", signing->time);
    if (token[0])
        add_header(signing, "x-amz-security-token", token);
    buffer_printf(&signing->canonical, "\n%s\n%s", buffer_text(&signing->names), buffer_text(scratch));
}

/* The key is derived from the secret by each part of the scope in turn. */
static void add_authorization(struct signing *signing, const struct signed_request *request,
                              const struct credentials *credentials)
{
    const struct bytes scope[] = {bytes_first(bytes_of(signing->time), DATE_DIGITS),
                                  bytes_of(request->region), bytes_of(request->service),
                                  bytes_of("aws4_request")};
    struct buffer key = {0}, *text = &signing->scratch;
    buffer_printf(&key, "AWS4%s", credentials->secret_key);
    for (size_t i = 0; i < LENGTH_OF(scope); i++) {
        derive(&key, scope[i]);
        buffer_printf(&signing->scope, "%s%.*s", i > 0 ? "/" : "", (int)scope[i].size,
                      (const char *)scope[i].data);
    }
    buffer_truncate(text, 0);
    buffer_printf(text, ALGORITHM "\n%s\n%s\n", signing->time, buffer_text(&signing->scope));
    add_digest(text, buffer_bytes(&signing->canonical));
    derive(&key, buffer_bytes(text));

    buffer_truncate(text, 0);
    buffer_printf(text, ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=", credentials->access_key,
                  buffer_text(&signing->scope), buffer_text(&signing->names));
    text_add_hex(text, buffer_bytes(&key));
    http_call_add_header(signing->call, "Authorization", buffer_text(text));
    text->failed |= key.failed;
    buffer_fini(&key);
}

void signature_add(struct http_call *call, const struct signed_request *request,
                   const struct credentials *credentials)
{
    if (call->failure)
        return;
    struct signing signing = {.call = call};
    struct tm parts;
    time_t now = time(NULL);
    (void)strftime(signing.time, sizeof signing.time, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
    make_canonical(&signing, request, credentials->token);
    add_authorization(&signing, request, credentials);
    struct buffer *const buffers[] = {&signing.canonical, &signing.names, &signing.scope, &signing.scratch};
    for (size_t i = 0; i < LENGTH_OF(buffers); i++) {
        call->failure = buffers[i]->failed ? CURLE_OUT_OF_MEMORY : call->failure;
        buffer_fini(buffers[i]);
    }
}
