/* hayrake's options for reaching a daemon, and the credentials that they name. */
#ifndef HAYRAKE_CLIENT_SETTINGS_H
#define HAYRAKE_CLIENT_SETTINGS_H

#include "server/cli/client_link.h"

/* Any may be NULL. */
struct client_settings {
    char *address;    /* --server */
    char *token_path; /* --token-file */
    struct tls_files tls;
    char *tls_name;
};

void client_settings_fini(struct client_settings *settings);
bool client_settings_have_tls(const struct client_settings *settings);

/* Reads the files, and loads OpenSSL only if `needs_tls`. link_credentials_fini() must follow, whatever this
 * returns. */
bool link_credentials_init(struct link_credentials *credentials, const struct client_settings *settings,
                           bool needs_tls, struct error *error);
void link_credentials_fini(struct link_credentials *credentials);

#endif
