/* Reads the headers Host, Origin, Sec-Fetch-Site and Authorization. Runs on the loop's thread. */
#include "server/daemon/http/guard.h"

#include "proto/base/ascii.h"
#include "proto/base/ip_range.h"

/* Without its port, and without the dot that may end a name. */
static struct bytes name_of(struct bytes host)
{
    size_t size = host.size;
    while (size > 0 && ascii_is_digit(host.data[size - 1]))
        size--;
    if (size > 0 && host.data[size - 1] == ':')
        host.size = size - 1;
    host.size -= bytes_end_with(host, bytes_of("."));
    return host;
}

static bool is_listed(struct bytes name, const struct string_list *hosts, bool with_port)
{
    for (size_t i = 0; i < hosts->count; i++) {
        if (equal_in_any_case(name, with_port ? hosts->items[i] : name_of(hosts->items[i])))
            return true;
    }
    return false;
}

bool guard_check_host(const struct exchange *exchange, const struct host_names *names,
                      struct refusal *refusal)
{
    const char *host = exchange_header(exchange, "Host");
    struct bytes name = name_of(bytes_of(host ? host : "localhost")); /* every browser sends one */
    ip_address address;
    return ip_address_parse(name, &address) || equal_in_any_case(name, bytes_of("localhost")) ||
           is_listed(name, &names->own, false) || is_listed(name, &names->given, false) ||
           refuse(refusal, "FORBIDDEN",
                  "'%s' is not a name of this server; use its address, or give hayraked that name with "
                  "--http-host",
                  excerpt_of(name).text);
}

bool guard_check_origin(const struct exchange *exchange, const struct host_names *names,
                        struct refusal *refusal)
{
    const char *site = exchange_header(exchange, "Sec-Fetch-Site"),
               *origin = exchange_header(exchange, "Origin"), *host = exchange_header(exchange, "Host");
    bool is_own = true;
    if (site) {
        is_own = strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0;
    } else if (origin) {
        struct bytes authority = bytes_of(origin);
        is_own = (bytes_take_prefix(&authority, "http://") || bytes_take_prefix(&authority, "https://")) &&
                 host &&
                 (equal_in_any_case(authority, bytes_of(host)) || is_listed(authority, &names->given, true));
    }
    return is_own || refuse(refusal, "FORBIDDEN", "a page of another site may not use this API");
}

bool guard_check_token(struct exchange *exchange, struct refusal *refusal)
{
    static const char scheme[] = "Bearer ";
    const char *header = exchange_header(exchange, "Authorization");
    struct session *session = exchange->session;
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return refuse(refusal, "NOAUTH", "give the token in the header Authorization: Bearer TOKEN");
    return access_offer_token(&session->access, session->backend,
                              without_blanks(bytes_of(header + strlen(scheme))), refusal);
}
