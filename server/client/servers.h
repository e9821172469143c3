/* The daemons that the command line names, and the credentials for reaching them. */
#ifndef HAYRAKE_CLIENT_SERVERS_H
#define HAYRAKE_CLIENT_SERVERS_H

#include "proto/query/query.h"
#include "proto/resp/token.h"
#include "server/transport/transport.h"

/* Four times the largest cluster that Kubernetes supports. */
#define SERVERS_MAX 20000

/* Any text may be NULL. */
struct client_settings {
    struct string_list addresses;  /* from --server and --servers-from, in order */
    struct string_list list_paths; /* --servers-from */
    bool takes_all_addresses;
    char *token_path; /* --token-file */
    struct tls_files tls;
    char *tls_name;
};

void client_settings_fini(struct client_settings *settings);
bool client_settings_have_tls(const struct client_settings *settings);

/* Readies a finished query for the daemons. */
bool servers_settle_query(const struct client_settings *settings, struct query *query, struct error *error);
/* Whether the result is that of several daemons, even if a list holds only one. */
bool servers_are_named(const struct client_settings *settings, const struct query *query);

/* Adds an address, if it is well formed. */
bool servers_add(struct string_list *addresses, struct bytes address, struct error *error);

/* What any number of links may share. */
struct link_credentials {
    struct token token;     /* empty if there is none */
    struct ssl_ctx_st *tls; /* needed for a tls: address */
    const char *tls_name;   /* what the daemon's certificate must name, or NULL for the address's host */
};

struct server {
    char *name;          /* the address as it was given, or a number that a given name stands for */
    const char *given;   /* in the settings */
    const char *problem; /* static text: why the name stands for no address; or NULL */
};

struct server_list {
    struct server *items;
    size_t count, capacity;
    struct link_credentials credentials;
};

/* Lists the settings' addresses in order, each once. With --all-addresses it looks names up, which may take a
 * while. It reads the credentials' files, and loads OpenSSL only for a tls: address. `settings` outlives the
 * list, which needs server_list_fini() whatever this returns. */
bool server_list_init(struct server_list *list, const struct client_settings *settings, struct error *error);
/* The same for a zeroed list, without the credentials. */
bool server_list_look_up(struct server_list *list, const struct client_settings *settings,
                         struct error *error);
void server_list_fini(struct server_list *list);

#endif
