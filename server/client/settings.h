/* hayrake's options for reaching a daemon, and the credentials that they name. */
#ifndef HAYRAKE_CLIENT_SETTINGS_H
#define HAYRAKE_CLIENT_SETTINGS_H

#include "proto/base/string_list.h"
#include "server/client/link.h"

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

/* Reads the files, and loads OpenSSL only for a tls: address. link_credentials_fini() must follow, whatever
 * this returns. */
bool link_credentials_init(struct link_credentials *credentials, const struct client_settings *settings,
                           struct error *error);
void link_credentials_fini(struct link_credentials *credentials);

#endif
