/* hayraked's options. Written once at the start, then only read. */
#ifndef HAYRAKE_DAEMON_SETTINGS_H
#define HAYRAKE_DAEMON_SETTINGS_H

#include "server/daemon/http/routes.h"
#include "server/transport/tls_context.h"

struct daemon_settings {
    struct string_list roots, addresses, http_addresses;
    struct site site;
    char *token_path, *metrics_address, *queries_path; /* or NULL */
    bool allow_unauthenticated, no_landlock;
    struct tls_files tls;
    uint64_t socket_mode, max_series;
    struct engine_settings engine;
    struct scan_limits scan_limits;
    struct service_limits limits;
    bool help, version;

    /* Borrowed, with hayrake --web; else NULL. Such a daemon makes its own token, and keeps no log. */
    const struct served_paths *served_paths;
    const struct upstream *upstream; /* with --server */
};

/* Gives it the defaults. */
void settings_init(struct daemon_settings *settings);
/* Moves what engine_options have stored in `parsed` to the settings. */
void settings_take_engine(struct daemon_settings *settings, struct engine_settings *parsed);
/* Fills in the defaults too. settings_fini() must follow, even after a failure. */
bool settings_parse(struct daemon_settings *settings, int argc, char **argv, struct error *error);
/* Adds the paths that are served and the machine's own names to the site. It reads outside the roots. */
bool settings_complete_site(struct daemon_settings *settings, struct error *error);
void settings_fini(struct daemon_settings *settings);

void settings_add_help(struct buffer *out);

#endif
