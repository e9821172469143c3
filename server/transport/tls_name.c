/* Checks the name that a certificate must have. Runs on any thread. */
#include "server/transport/tls_name.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "proto/base/text.h"

static bool set_text(struct tls_name *name, const char *text, size_t size)
{
    if (size > TLS_NAME_MAX_BYTES)
        return false;
    memcpy(name->text, text, size);
    name->text[size] = 0;
    return true;
}

static bool parse_address(const char *text, struct tls_name *name)
{
    struct in6_addr ignored;
    return set_text(name, text, strcspn(text, "%")) &&
           (inet_pton(AF_INET, text, &ignored) == 1 || inet_pton(AF_INET6, name->text, &ignored) == 1);
}

static bool parse_host(const char *text, struct tls_name *name)
{
    size_t size = 0;
    for (; text[size]; size++) {
        bool ends_label = text[size] == '.' && size > 0 && text[size - 1] != '.';
        if (!ends_label && !isalnum((unsigned char)text[size]) && !strchr("-_", text[size]))
            return false;
    }
    return size > 0 && set_text(name, text, size - (text[size - 1] == '.'));
}

bool tls_name_parse(const char *text, struct tls_name *name, struct error *error)
{
    name->is_address = parse_address(text, name);
    return name->is_address || parse_host(text, name) ||
           error_set(error, "'%s' is not one host's name or IP address", excerpt_of(bytes_of(text)).text);
}
