/* Loads OpenSSL. Runs on any thread. */
#include "server/transport/openssl.h"

#include <string.h>

struct openssl_functions openssl;

bool openssl_load(struct error *error)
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
