/* hayraked's options. Written once at the start, then only read. */
#ifndef HAYRAKE_DAEMON_SETTINGS_H
#define HAYRAKE_DAEMON_SETTINGS_H

#include "server/engine/engine.h"

/* A time of 0 means no limit, except for the grace time. */
struct service_limits {
    uint64_t connections, request_bytes, arguments, requests, pipeline, output_bytes, result_bytes;
    uint64_t memory_bytes, jobs, compiles, plan_cache_bytes;
    uint64_t scan_ms, idle_ms, stall_ms, auth_ms, job_ttl_ms, grace_ms;
};

struct daemon_settings {
    struct string_list roots, addresses;
    char *token_path, *metrics_address; /* or NULL */
    bool allow_unauthenticated;
    uint64_t socket_mode;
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
