/* The daemons that the command line names. */
#ifndef HAYRAKE_CLIENT_SERVERS_H
#define HAYRAKE_CLIENT_SERVERS_H

#include "server/client/settings.h"

/* Four times the largest cluster that Kubernetes supports. */
#define SERVERS_MAX 20000
#define SERVERS_FILE_MAX_BYTES (8 * MIB)

/* Adds an address, if it is well formed. */
bool servers_add(struct string_list *addresses, struct bytes address, struct error *error);
/* Adds those in a file, which has one to a line. Blank lines, and what follows a `#`, are passed over. A file
 * with none is an error. */
bool servers_add_from(struct string_list *addresses, const char *path, struct error *error);

struct server {
    char *name;          /* the address as it was given, or a number that a given name stands for */
    const char *given;   /* in the settings */
    const char *problem; /* static text: why the name stands for no address; or NULL */
};

/* As client_link_open(). A certificate must have the host's name as it was given, and not the number that it
 * stood for, so `credentials` may be made to point into `given`. Both outlive the link. */
bool server_open_link(const struct server *server, struct link_credentials *credentials,
                      struct address *given, struct client_link *link, struct error *error);

/* A zeroed list is empty. */
struct server_list {
    struct server *items;
    size_t count, capacity;
};

/* Lists the settings' addresses in order, each once. With --all-addresses it looks names up, which may take a
 * while. `settings` outlives the list, which needs server_list_fini() whatever this returns. */
bool server_list_init(struct server_list *list, const struct client_settings *settings, struct error *error);
void server_list_fini(struct server_list *list);

#endif
