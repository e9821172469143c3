/* Reads lists of daemons, and looks up all the addresses of a name. Runs on the main thread. */
#include "server/client/servers.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/system/whole_file.h"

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

/* Without its comment, and the white space around it. */
static struct bytes take_line(struct bytes *rest)
{
    size_t size = 0, end = 0;
    while (end < rest->size && rest->data[end] != '\n')
        end++;
    while (size < end && !(rest->data[size] == '#' && (size == 0 || isspace(rest->data[size - 1]))))
        size++;
    struct bytes line = bytes_first(*rest, size);
    *rest = bytes_after(*rest, end + (end < rest->size));
    while (line.size && isspace(line.data[line.size - 1]))
        line.size--;
    while (line.size && isspace(line.data[0]))
        line = bytes_after(line, 1);
    return line;
}

bool servers_add_from(struct string_list *addresses, const char *path, struct error *error)
{
    struct buffer content = {0};
    size_t before = addresses->count, number = 1;
    bool good = whole_file_read_text(path, SERVERS_FILE_MAX_BYTES, &content, error);
    for (struct bytes rest = buffer_bytes(&content); good && rest.size; number++) {
        struct bytes line = take_line(&rest);
        struct error cause;
        good = line.size == 0 || servers_add(addresses, line, &cause) ||
               error_set(error, "%s:%zu: %s", whole_file_name(path).text, number, cause.text);
    }
    buffer_fini(&content);
    return good && (addresses->count > before ||
                    error_set(error, "%s: holds no address", whole_file_name(path).text));
}

bool server_open_link(const struct server *server, struct link_credentials *credentials,
                      struct address *given, struct client_link *link, struct error *error)
{
    struct address address;
    if (server->problem)
        return error_set(error, "cannot find the host of %s: %s", excerpt_of(bytes_of(server->name)).text,
                         server->problem);
    if (!credentials->tls_name)
        credentials->tls_name = given->host;
    return address_parse(bytes_of(server->given), given, error) &&
           address_parse(bytes_of(server->name), &address, error) &&
           client_link_open(link, server->name, &address, credentials, error);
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
    if (list->count == list->capacity) {
        struct server *items = reallocarray(list->items, 2 * list->capacity + 4, sizeof *items);
        if (!items)
            return error_no_memory(error);
        list->items = items;
        list->capacity = 2 * list->capacity + 4;
    }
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
}
