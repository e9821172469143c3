/* hayraked's options. Written once at the start, then only read. */
#ifndef HAYRAKE_DAEMON_SETTINGS_H
#define HAYRAKE_DAEMON_SETTINGS_H

#include "server/daemon/ops/limits.h"
#include "server/engine/engine.h"
#include "server/transport/tls_context.h"

struct daemon_settings {
    struct string_list roots, addresses;
    char *token_path, *metrics_address, *queries_path; /* or NULL */
    bool allow_unauthenticated, no_landlock;
    struct tls_files tls;
    uint64_t socket_mode, max_series;
    struct engine_settings engine;
    struct scan_limits scan_limits;
    struct service_limits limits;
    bool help, version;
};

/* Fills in the defaults too. settings_fini() must follow, even after a failure. */
bool settings_parse(struct daemon_settings *settings, int argc, char **argv, struct error *error);
void settings_fini(struct daemon_settings *settings);

void settings_add_help(struct buffer *out);

#endif
