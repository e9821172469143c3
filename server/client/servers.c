/* Loads the credentials, and looks up all the addresses of a name. Runs on any thread. */
#include "server/client/servers.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/resp/address.h"
#include "server/result/sinks/schema.h"
#include "server/transport/tls_name.h"

void client_settings_fini(struct client_settings *settings)
{
    string_list_fini(&settings->addresses);
    string_list_fini(&settings->list_paths);
    free(settings->token_path);
    tls_files_fini(&settings->tls);
    free(settings->tls_name);
}

bool client_settings_have_tls(const struct client_settings *settings)
{
    return tls_files_are_given(&settings->tls) || settings->tls_name;
}

bool servers_are_named(const struct client_settings *settings, const struct query *query)
{
    return settings->addresses.count > 1 || settings->list_paths.count > 0 || settings->takes_all_addresses ||
           query_groups_by(query, SCHEMA_SERVER_FIELD) || query_names_field(query, SCHEMA_SERVER_FIELD);
}

bool servers_settle_query(const struct client_settings *settings, struct query *query, struct error *error)
{
    /* Each daemon is told its own. */
    if (!query->events.server_name && !(query->events.server_name = strdup("")))
        return error_no_memory(error);
    return !query->shard.count || !servers_are_named(settings, query) ||
           error_set(error, "--shard cannot go with several daemons, or with --by _server");
}

static bool load_credentials(struct link_credentials *credentials, const struct client_settings *settings,
                             struct error *error)
{
    *credentials = (struct link_credentials){.tls_name = settings->tls_name};
    bool needs_tls = false, has_plain_tcp = false;
    for (size_t i = 0; i < settings->addresses.count; i++) {
        struct address address;
        if (!address_parse(settings->addresses.items[i], &address, error))
            return false;
        needs_tls |= address.is_tls;
        has_plain_tcp |= !address.is_tls && !address.is_unix;
    }
    /* The token would otherwise leave in clear, when the user believes that it does not. */
    if ((!needs_tls || has_plain_tcp) && client_settings_have_tls(settings))
        return error_set(error, "the --tls options need an address of the form tls:HOST:PORT");
    struct error cause;
    if (settings->tls_name && !tls_name_parse(settings->tls_name, &(struct tls_name){0}, &cause))
        return error_set(error, "--tls-name: %s", cause.text);
    if (settings->token_path && !token_read(settings->token_path, &credentials->token, error))
        return false;
    if (needs_tls)
        credentials->tls = tls_context_new(TLS_CLIENT, &settings->tls, error);
    return !needs_tls || credentials->tls;
}

static bool refuse_too_many(struct error *error)
{
    return error_set(error, "more daemons than the limit of %d", SERVERS_MAX);
}

bool servers_add(struct string_list *addresses, struct bytes address, struct error *error)
{
    if (addresses->count == SERVERS_MAX)
        return refuse_too_many(error);
    return address_parse(address, &(struct address){0}, error) &&
           (string_list_add(addresses, address) || error_no_memory(error));
}

static bool add(struct server_list *list, const char *name, const char *given, const char *problem,
                struct error *error)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].name, name) == 0)
            return true;
    }
    if (list->count == SERVERS_MAX)
        return refuse_too_many(error);
    if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
        return error_no_memory(error);
    struct server *server = &list->items[list->count++];
    *server = (struct server){strdup(name), given, problem};
    return server->name || error_no_memory(error);
}

static bool add_peer(struct server_list *list, const char *given, const struct address *address,
                     const struct addrinfo *peer, struct error *error)
{
    char host[NI_MAXHOST], name[NI_MAXHOST + sizeof ADDRESS_TLS_PREFIX "[]:65535"];
    int failure = getnameinfo(peer->ai_addr, peer->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    if (failure)
        return add(list, given, given, gai_strerror(failure), error);
    (void)snprintf(name, sizeof name, peer->ai_family == AF_INET6 ? "%s[%s]:%s" : "%s%s:%s",
                   address->is_tls ? ADDRESS_TLS_PREFIX : "", host, address->port);
    return add(list, name, given, NULL, error);
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(((const struct server *)left)->name, ((const struct server *)right)->name);
}

/* They are sorted, since a name server gives them in another order each time. */
static bool add_all_addresses(struct server_list *list, const char *given, const struct address *address,
                              struct error *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *peers = NULL;
    int failure = getaddrinfo(address->host, address->port, &hints, &peers);
    if (failure)
        return add(list, given, given, gai_strerror(failure), error);
    size_t first = list->count;
    bool good = true;
    for (const struct addrinfo *peer = peers; good && peer; peer = peer->ai_next)
        good = add_peer(list, given, address, peer, error);
    freeaddrinfo(peers);
    if (good)
        qsort(list->items + first, list->count - first, sizeof *list->items, compare_names);
    return good;
}

bool server_list_init(struct server_list *list, const struct client_settings *settings, struct error *error)
{
    *list = (struct server_list){0};
    return load_credentials(&list->credentials, settings, error) &&
           server_list_look_up(list, settings, error);
}

bool server_list_look_up(struct server_list *list, const struct client_settings *settings,
                         struct error *error)
{
    bool good = true;
    for (size_t i = 0; good && i < settings->addresses.count; i++) {
        const char *given = string_list_text(&settings->addresses, i);
        struct address address;
        good = address_parse(bytes_of(given), &address, error) &&
               (settings->takes_all_addresses && !address.is_unix
                    ? add_all_addresses(list, given, &address, error)
                    : add(list, given, given, NULL, error));
    }
    return good;
}

void server_list_fini(struct server_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].name);
    free(list->items);
    tls_context_free(list->credentials.tls);
}
