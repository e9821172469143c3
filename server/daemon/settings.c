/* hayraked's option tables and defaults. Runs on the main thread, before any other exists. */
#include "server/daemon/settings.h"

#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/base/digits.h"
#include "proto/resp/address.h"
#include "proto/time/zone.h"

#define SECOND_MS UINT64_C(1000)
#define HOUR_MS (3600 * SECOND_MS)
#define YEAR_MS (365 * (24 * HOUR_MS))
#define MAX_SIZE (1024 * GIB)

static const struct daemon_settings defaults = {
    .socket_mode = 0660,
    .max_series = 1000,
    .limits = {.connections = 4096,
               .request_bytes = 64 * MIB,
               .arguments = 1000000,
               .requests = 2048,
               .pipeline = 32,
               .output_bytes = 64 * MIB,
               .result_bytes = 256 * MIB,
               .memory_bytes = GIB,
               .jobs = 1024,
               .streams = 32,
               .compiles = 8,
               .plan_cache_bytes = 128 * MIB,
               .scan_ms = 24 * HOUR_MS,
               .idle_ms = HOUR_MS,
               .stall_ms = 300 * SECOND_MS,
               .auth_ms = 30 * SECOND_MS,
               .job_ttl_ms = 24 * HOUR_MS,
               /* With the time to answer the rest, within the 10 s after which Docker kills. */
               .grace_ms = 5 * SECOND_MS},
};

static bool store_mode(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    uint64_t mode = 0;
    struct bytes rest = value;
    if (!digits_take(&rest, 8, &mode) || rest.size || mode > spec->max)
        return error_set(error, "'%s' is not an octal mode, such as 0660", excerpt_of(value).text);
    *(uint64_t *)field = mode;
    return true;
}

#define FIELD(name) .offset = offsetof(struct daemon_settings, name)

static const struct option_spec service_options[] = {
    {"root", 0, "DIR", "serve the files under DIR, or the objects under s3://BUCKET/PREFIX/; repeatable",
     option_list, FIELD(roots), 0, 256},
    {"listen", 0, "ADDR",
     "unix:PATH, HOST:PORT, [IPV6]:PORT or tls:HOST:PORT; repeatable (default, without --http: hayrake.sock "
     "in $XDG_RUNTIME_DIR, else in /run/hayrake)",
     option_list, FIELD(addresses), 0, 64},
    {"http", 0, "ADDR", "serve the page and the HTTP API at an ADDR as of --listen; repeatable", option_list,
     FIELD(http_addresses), 0, 64},
    {"http-host", 0, "NAME", "a further name under which browsers reach --http; repeatable", option_list,
     FIELD(site.host_names.given), 0, 256},
    {"socket-mode", 0, "MODE", "the permissions of Unix sockets (default 0660)", store_mode,
     FIELD(socket_mode), 0, 0777},
    {"token-file", 0, "FILE", "clients must give the token in FILE", option_text, FIELD(token_path), 0, 0},
    {"tls-cert", 0, "FILE", "the certificate of the tls: listeners, read again when it changes", option_text,
     FIELD(tls.certificate), 0, 0},
    {"tls-key", 0, "FILE", "its private key (default: in the certificate's file)", option_text,
     FIELD(tls.key), 0, 0},
    {"tls-ca", 0, "FILE", "TLS clients must show a certificate from these authorities, and need no token",
     option_text, FIELD(tls.authorities), 0, 0},
    {"allow-unauthenticated", 0, NULL, "listen beyond loopback even without a token", option_flag,
     FIELD(allow_unauthenticated), 0, 0},
    {"metrics", 0, "HOST:PORT", "serve /metrics and /healthz over HTTP", option_text, FIELD(metrics_address),
     0, 0},
    {"queries", 0, "FILE", "standing queries, one to a line as NAME: WORDS; each is a counter on /metrics",
     option_text, FIELD(queries_path), 0, 0},
    {"max-series", 0, "N", "the series of one standing query; further keys go under one (default 1000)",
     option_number, FIELD(max_series), 1, 1000000},
    {"help", 0, NULL, "show this help", option_flag, FIELD(help), 0, 0},
    {"version", 0, NULL, "show the version, the SIMD tier and the reader", option_flag, FIELD(version), 0, 0},
    {"cache-size", 0, "SIZE", "memory for remembered results; 0 keeps none (default 64M)", option_size,
     FIELD(engine.cache_bytes), 0, MAX_SIZE, .heading = "Caches, stopping and confinement",
     .is_advanced = true},
    {"plan-cache-size", 0, "SIZE", "memory for compiled patterns; 0 keeps none (default 128M)", option_size,
     FIELD(limits.plan_cache_bytes), 0, MAX_SIZE},
    {"grace", 0, "SECONDS", "how long running work may go on after SIGTERM (default 5)", option_seconds,
     FIELD(limits.grace_ms), 0, YEAR_MS},
    {"no-landlock", 0, NULL, "do not confine the process, for roots that Landlock cannot grant", option_flag,
     FIELD(no_landlock), 0, 0},
    {0},
};

static const struct option_spec limit_options[] = {
    {"max-connections", 0, "N", "open connections (default 4096)", option_number, FIELD(limits.connections),
     1, 1000000, .is_advanced = true},
    {"max-request-size", 0, "SIZE", "the size of one request (default 64M)", option_size,
     FIELD(limits.request_bytes), KIB, MAX_SIZE},
    {"max-arguments", 0, "N", "the words of one request (default 1000000)", option_number,
     FIELD(limits.arguments), 8, 1000000000},
    {"max-requests", 0, "N", "counts and jobs that are queued or running (default 2048)", option_number,
     FIELD(limits.requests), 1, 1000000},
    {"max-pipeline", 0, "N", "counts that one connection runs at once; the next ones wait (default 32)",
     option_number, FIELD(limits.pipeline), 1, 1000000},
    {"max-output", 0, "SIZE", "unread replies at which a connection's requests wait (default 64M)",
     option_size, FIELD(limits.output_bytes), KIB, MAX_SIZE},
    {"max-result-size", 0, "SIZE", "the size of one result (default 256M)", option_size,
     FIELD(limits.result_bytes), KIB, MAX_SIZE},
    {"max-client-memory", 0, "SIZE", "all requests, replies and kept results together (default 1G)",
     option_size, FIELD(limits.memory_bytes), MIB, MAX_SIZE},
    {"max-jobs", 0, "N", "jobs that are kept, finished or not (default 1024)", option_number,
     FIELD(limits.jobs), 1, 100000},
    {"max-streams", 0, "N", "tails and other STREAM requests that run at once (default 32)", option_number,
     FIELD(limits.streams), 1, 4096},
    {"max-compiles", 0, "N", "pattern sets that are compiled at once; the next ones wait (default 8)",
     option_number, FIELD(limits.compiles), 1, 1024},
    {"max-scan-time", 0, "SECONDS", "cancel a count or a job after this; 0 never (default 86400)",
     option_seconds, FIELD(limits.scan_ms), 0, YEAR_MS},
    {"job-ttl", 0, "SECONDS", "forget a finished job after this; 0 never (default 86400)", option_seconds,
     FIELD(limits.job_ttl_ms), 0, YEAR_MS},
    {"idle-timeout", 0, "SECONDS", "close a connection that asks nothing; 0 never (default 3600)",
     option_seconds, FIELD(limits.idle_ms), 0, YEAR_MS},
    {"stall-timeout", 0, "SECONDS",
     "close a connection that stops in a request, or reads no replies; 0 never (default 300)", option_seconds,
     FIELD(limits.stall_ms), 0, YEAR_MS},
    {"auth-timeout", 0, "SECONDS",
     "close a connection without the token or its TLS handshake; 0 never (default 30)", option_seconds,
     FIELD(limits.auth_ms), 0, YEAR_MS},
    {0},
};

struct settings_groups {
    struct option_group items[4];
};

static struct settings_groups groups_of(struct daemon_settings *settings)
{
    return (struct settings_groups){{
        {"Service", service_options, settings},
        {NULL, engine_options, &settings->engine},
        {"Limits on one file (a request may lower them)", scan_limit_options, &settings->scan_limits},
        {"Limits on clients", limit_options, settings},
    }};
}

void settings_take_engine(struct daemon_settings *settings, struct engine_settings *parsed)
{
    struct engine_settings *engine = &settings->engine;
    *engine = *parsed;
    *parsed = (struct engine_settings){0};
    engine->refuses_pipes = engine->runs_many_jobs = engine->starts_all_workers = engine->never_maps = true;
    engine->cache_bytes = 64 * MIB;
}

void settings_init(struct daemon_settings *settings)
{
    *settings = defaults;
    settings_take_engine(settings, &(struct engine_settings){0});
}

bool settings_parse(struct daemon_settings *settings, int argc, char **argv, struct error *error)
{
    settings_init(settings);
    struct settings_groups groups = groups_of(settings);
    if (!options_parse_argv(groups.items, LENGTH_OF(groups.items), argc, argv, NULL, error))
        return false;
    scan_limits_set_defaults(&settings->scan_limits);
    if (settings->roots.count == 0 && !settings->help && !settings->version)
        return error_set(error, "name a directory to serve with --root DIR; --help lists the options");
    return true;
}

bool settings_complete_site(struct daemon_settings *settings, struct error *error)
{
    struct site *site = &settings->site;
    char name[PATH_MAX];
    bool good = gethostname(name, sizeof name) != 0 || string_list_add(&site->host_names.own, bytes_of(name));
    for (size_t i = 0; good && i < settings->http_addresses.count; i++) {
        struct address address;
        if (address_parse(settings->http_addresses.items[i], &address, error) && !address.is_unix)
            good = string_list_add(&site->host_names.own, bytes_of(address.host));
    }
    const struct string_list *paths =
        settings->served_paths ? &settings->served_paths->names : &settings->roots;
    for (size_t i = 0; good && i < paths->count; i++) {
        const char *path = string_list_text(paths, i);
        good = string_list_add(
            &site->paths,
            bytes_of(!settings->served_paths && !path_is_remote(path) && realpath(path, name) ? name : path));
    }
    site->zone = zone_local_name() ? zone_local_name() : "UTC";
    return good || error_no_memory(error);
}

void settings_fini(struct daemon_settings *settings)
{
    string_list_fini(&settings->roots);
    string_list_fini(&settings->addresses);
    string_list_fini(&settings->http_addresses);
    site_fini(&settings->site);
    tls_files_fini(&settings->tls);
    free(settings->token_path);
    free(settings->queries_path);
    free(settings->metrics_address);
    free(settings->engine.state_path);
    string_list_fini(&settings->engine.layout_directories);
    string_list_fini(&settings->engine.geoip_paths);
}

void settings_add_help(struct buffer *out)
{
    struct daemon_settings unused;
    struct settings_groups groups = groups_of(&unused);
    buffer_add_text(out, "Usage: hayraked --root DIR [--root DIR...] [--listen ADDR...] [OPTIONS]\n"
                         "Answer questions about the files under each DIR, for hayrake --server, any\n"
                         "Redis client, a browser or curl. The log goes to standard error.\n"
                         "\n"
                         "Examples:\n"
                         "  hayraked --root /var/log --listen 127.0.0.1:7127\n"
                         "  hayrake --server 127.0.0.1:7127 --by status nginx    # ask it\n"
                         "  hayraked --root /var/log --http 127.0.0.1:7128       # in a browser\n"
                         "\n"
                         "Options:\n"
                         "A SIZE is in bytes, or in powers of 1024 with K, M, G or T. The options for\n"
                         "tuning come last.\n");
    options_add_help(out, groups.items, LENGTH_OF(groups.items));
}
