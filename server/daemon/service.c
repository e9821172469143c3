/* Starts and stops the daemon's parts. Runs on the main thread. */
#include "server/daemon/service.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/base/version.h"
#include "proto/time/zone.h"
#include "server/daemon/commands/dispatch.h"
#include "server/daemon/ops/confine.h"
#include "server/daemon/ops/log.h"
#include "server/decode/transcoder.h"
#include "server/decode/unpack.h"
#include "server/expression/geoip.h"
#include "server/layouts/catalog.h"
#include "server/store/database.h"
#include "server/store/store.h"
#include "server/system/allocator.h"

/* An estimate of what a request holds open: its files, and the directories above them. */
#define DESCRIPTORS_PER_REQUEST 8
#define OTHER_DESCRIPTORS 256

static bool make_token(struct service *service, struct error *error)
{
    service->backend.token = &service->token;
    service->token.size = RANDOM_ID_BYTES - 1;
    return random_id_make((char *)service->token.data, error);
}

static bool read_token(struct service *service, struct error *error)
{
    if (service->settings->served_paths)
        return make_token(service, error);
    const char *path = service->settings->token_path;
    struct error cause;
    if (path && !token_read(path, &service->token, &cause))
        return error_set(error,
                         "%s. Supply the token as one line in that file, for example with `head -c 32 "
                         "/dev/urandom | base64 >FILE`; in a container, mount it there as a secret",
                         cause.text);
    service->backend.token = path ? &service->token : NULL;
    return true;
}

static bool open_roots(struct service *service, struct error *error)
{
    const struct daemon_settings *settings = service->settings;
    return settings->upstream ||
           (service->roots = settings->served_paths ? served_paths_open_roots(settings->served_paths, error)
                                                    : roots_new(&settings->roots, error));
}

static bool read_queries(struct service *service, struct error *error)
{
    const struct daemon_settings *settings = service->settings;
    return !settings->queries_path || queries_file_read(&service->standing.file, settings->queries_path,
                                                        &settings->scan_limits, service->roots, error);
}

/* A socket to the service manager that $NOTIFY_SOCKET names, or -1. Then errno is 0 if it names none. */
static int notify_open(void)
{
    const char *name = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = name ? strlen(name) : 0;
    errno = size < sizeof address.sun_path ? 0 : ENAMETOOLONG;
    if (size == 0 || errno)
        return -1;
    memcpy(address.sun_path, name, size + 1);
    if (name[0] == '@')
        address.sun_path[0] = 0; /* the abstract namespace */

    int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size);
    if (manager < 0 || connect(manager, (struct sockaddr *)&address, address_size) == 0)
        return manager;
    int failure = errno;
    close(manager);
    errno = failure;
    return -1;
}

/* systemd's readiness protocol is one datagram for each change. */
static void notify_send(int socket, const char *state)
{
    if (socket >= 0)
        send(socket, state, strlen(state), MSG_NOSIGNAL);
}

static void on_shutdown(void *context)
{
    struct service *service = context;
    listener_stop(&service->listener);
    endpoints_close(&service->endpoints);
    notify_send(service->notify_socket, "STOPPING=1");
}

/* Opens /dev/null in place of a closed standard stream, or the log would go to whatever got its number. */
static void fill_standard_streams(void)
{
    int file;
    do
        file = open("/dev/null", O_RDWR);
    while (file >= 0 && file <= STDERR_FILENO);
    if (file >= 0)
        close(file);
}

/* As far as is allowed. Returns the new limit. */
static uint64_t raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

static void on_nothing(uv_poll_t *watcher, int status, int events)
{
    (void)watcher;
    (void)status;
    (void)events;
}

/* Makes libuv size its table for `count` descriptors now, since it aborts when it cannot grow it later. */
static void reserve_watchers(uv_loop_t *loop, uint64_t count)
{
    int low = eventfd(0, EFD_CLOEXEC);
    if (low < 0)
        return;
    int high = fcntl(low, F_DUPFD_CLOEXEC, (int)count - 1);
    close(low);
    if (high < 0)
        return;
    uv_poll_t watcher;
    if (uv_poll_init(loop, &watcher, high) == 0) {
        uv_poll_start(&watcher, UV_READABLE, on_nothing);
        uv_close((uv_handle_t *)&watcher, NULL);
        uv_run(loop, UV_RUN_NOWAIT);
    }
    close(high);
}

static bool start_loop(struct service *service, struct error *error)
{
    int status = uv_loop_init(&service->loop);
    if (status != 0)
        return error_set(error, "cannot set up the event loop: %s", uv_strerror(status));

    const struct service_limits *limits = service->backend.limits;
    uint64_t allowed = raise_descriptor_limit();
    uint64_t for_clients =
        limits->connections *
        (service->settings->http_addresses.count > 0 ? HTTP_DESCRIPTORS_PER_CONNECTION : 1);
    uint64_t likely = for_clients + limits->requests * DESCRIPTORS_PER_REQUEST + OTHER_DESCRIPTORS;
    reserve_watchers(&service->loop, allowed < likely ? allowed : likely);
    if (allowed < for_clients + OTHER_DESCRIPTORS)
        log_printf("only %" PRIu64 " files may be open, which is too few for --max-connections %" PRIu64
                   "; raise the hard limit (ulimit -Hn)",
                   allowed, limits->connections);

    service->shutdown = (struct shutdown){.backend = &service->backend,
                                          .connections = &service->connections,
                                          .on_begin = on_shutdown,
                                          .context = service};
    return mailbox_init(&service->mailbox, &service->loop, error) && shutdown_init(&service->shutdown, error);
}

static bool open_each(struct endpoints *endpoints, const struct string_list *addresses,
                      const struct endpoint_rules *rules, struct error *error)
{
    bool good = true;
    for (size_t i = 0; good && i < addresses->count; i++)
        good = endpoints_open(endpoints, addresses->items[i], rules, error);
    return good;
}

static bool open_endpoints(struct service *service, struct error *error)
{
    const struct daemon_settings *settings = service->settings;
    bool only_loopback = !service->backend.token && !settings->allow_unauthenticated;
    struct endpoint_rules rules = {
        .only_loopback = only_loopback,
        .only_loopback_with_tls = only_loopback && !settings->tls.authorities,
        .tls_obstacle = settings->tls.certificate ? NULL : "TLS needs --tls-cert and --tls-key",
        .socket_mode = (mode_t)settings->socket_mode,
        .protocol = &resp_protocol};
    if (settings->addresses.count + settings->http_addresses.count == 0
            ? !endpoints_open_default(&service->endpoints, &rules, error)
            : !open_each(&service->endpoints, &settings->addresses, &rules, error))
        return false;
    rules.protocol = &http_protocol;
    if (!open_each(&service->endpoints, &settings->http_addresses, &rules, error))
        return false;
    rules.protocol = NULL;
    rules.only_loopback = false; /* the metrics show only what the operator has chosen */
    rules.tls_obstacle = "the metrics are served over plain HTTP alone";
    return !settings->metrics_address ||
           endpoints_open(&service->metrics_endpoints, bytes_of(settings->metrics_address), &rules, error);
}

static bool read_tls_files(struct service *service, struct error *error)
{
    const struct tls_files *files = &service->settings->tls;
    if (endpoints_have_tls(&service->endpoints))
        return tls_acceptor_init(&service->tls, files, error);
    return !tls_files_are_given(files) ||
           error_set(error, "--tls-cert, --tls-key and --tls-ca need a listener with TLS: --listen "
                            "tls:HOST:PORT, or the same with --http");
}

static void grant_socket_directories(struct confinement *confinement, const struct endpoints *endpoints)
{
    for (size_t i = 0; i < endpoints->count; i++) {
        if (endpoints->items[i].directory >= 0)
            confinement_grant(confinement, endpoints->items[i].directory, GRANT_REMOVE_FILES);
    }
}

/* For --encoding. */
static void grant_encodings(struct confinement *confinement)
{
    int directory = transcoder_open_module_directory();
    if (directory < 0)
        return;
    confinement_grant(confinement, directory, GRANT_READ);
    close(directory);
}

static bool confine(struct service *service, struct error *error)
{
    struct confinement *confinement = &service->confinement;
    confinement_begin(confinement);
    if (confinement->abi == 0)
        log_printf("Landlock is unavailable (%s), so the daemon's own checks alone keep it inside its roots",
                   strerror(confinement->refusal));
    for (size_t i = 0; i < roots_count(service->roots); i++)
        confinement_grant(confinement, roots_descriptor(service->roots, i), GRANT_READ);
    grant_socket_directories(confinement, &service->endpoints);
    grant_socket_directories(confinement, &service->metrics_endpoints);
    if (service->settings->engine.state_path)
        confinement_grant(confinement, service->state.descriptor, GRANT_WRITE_FILES);
    (void)zone_local_name(); /* It is remembered, from /etc. */
    confinement_grant_path(confinement, zone_directory(), GRANT_READ);
    grant_encodings(confinement);
    tls_acceptor_grant_files(&service->tls, confinement);
    return confinement_enforce(confinement, service->roots, error);
}

/* Its threads need the network, the resolver's files and the credentials, so they start before the process
 * confines itself. They open no file that a request names. */
static bool start_fetcher(struct service *service, struct engine_settings *engine, struct error *error)
{
    if (!service->roots || roots_are_all_local(service->roots))
        return true;
    engine->fetcher = service->fetcher = engine_settings_new_fetcher(engine);
    return service->fetcher ? fetcher_start(service->fetcher, error) : error_no_memory(error);
}

/* Whatever needs a file outside the roots comes first, and whatever starts a thread or a ring comes last. */
static bool start_confined_engine(struct service *service, struct error *error)
{
    struct engine_settings engine = service->settings->engine;
    engine.roots = service->roots;
    engine_settings_fit_machine(&engine);
    service->notify_socket = notify_open();
    if (service->notify_socket < 0 && errno)
        log_printf("cannot reach NOTIFY_SOCKET: %s", strerror(errno));
    engine.catalog = service->catalog = catalog_new(&engine.layout_directories, error);
    if (!engine.catalog || !unpack_preload(error) || !plan_preload(error))
        return false;
    quota_set_top(engine.memory_bytes, 0);
    if (engine.geoip_paths.count > 0 &&
        !(engine.geoip = service->geoip = geoip_open(&engine.geoip_paths, error)))
        return false;

    if (engine.state_path &&
        (!state_directory_open(&service->state, engine.state_path, error) || !database_preload(error)))
        return false;
    engine.state_path = engine.state_path ? service->state.path : NULL;
    if (!start_fetcher(service, &engine, error) ||
        (!service->settings->no_landlock && !confine(service, error)))
        return false;
    if (!allocator_start_background_thread())
        log_printf("cannot start jemalloc's background thread, so memory is given back only under load");
    uint64_t whole_bytes = service->settings->upstream ? 0 : engine.cache_bytes / WHOLE_RESULTS_PART;
    if (whole_bytes &&
        !(service->backend.whole_results = store_new(&(struct store_settings){.memory_bytes = whole_bytes})))
        return error_no_memory(error);
    engine.cache_bytes -= whole_bytes;
    service->backend.engine = engine_new(&engine, error);
    if (!service->backend.engine)
        return false;
    quota_init(&service->client_quota, quota_top(), "--max-client-memory",
               service->backend.limits->memory_bytes);
    return plans_init(&service->plans, &service->backend, error);
}

static bool prepare_standing(struct service *service, struct error *error)
{
    const struct daemon_settings *settings = service->settings;
    struct standing_setup setup = {.engine = service->backend.engine,
                                   .roots = service->roots,
                                   .state_directory =
                                       settings->engine.state_path ? service->state.descriptor : -1,
                                   .max_series = settings->max_series};
    return standing_prepare(&service->standing, &setup, error) &&
           (!settings->queries_path || settings->metrics_address ||
            error_set(error, "--queries needs --metrics HOST:PORT, where its counters are shown"));
}

static void on_awaited_job_end(void *context)
{
    connections_wake_waiting(context);
}

static bool start_http(struct service *service, struct error *error)
{
    struct daemon_settings *settings = service->settings;
    return settings->http_addresses.count == 0 || (settings_complete_site(settings, error) &&
                                                   http_server_start(&service->http, &settings->site, error));
}

static bool start_listening(struct service *service, struct error *error)
{
    const struct backend *backend = &service->backend;
    requests_init(&service->requests, backend);
    jobs_init(&service->jobs, backend, on_awaited_job_end, &service->connections);
    connections_init(&service->connections, backend, &service->tls);
    service->stats = (struct stats){.backend = backend,
                                    .started_ms = uv_now(backend->loop),
                                    .confinement = &service->confinement,
                                    .connections = &service->connections,
                                    .tls = &service->tls,
                                    .standing = &service->standing};
    return tls_acceptor_start(&service->tls, &service->mailbox, error) &&
           listener_start(&service->listener, &service->loop, &service->endpoints, connections_on_accept,
                          &service->connections, error) &&
           (service->metrics_endpoints.count == 0 ||
            (metrics_start(&service->metrics, backend, error) &&
             listener_start(&service->metrics_listener, &service->loop, &service->metrics_endpoints,
                            metrics_on_accept, &service->metrics, error)));
}

static void announce_endpoint(const struct endpoint *endpoint)
{
    struct bytes name = bytes_of(endpoint->name);
    if (endpoint->protocol != &http_protocol)
        log_printf("listening on %s", excerpt_of(name).text);
    else if (endpoint->directory >= 0)
        log_printf("page on %s", excerpt_of(name).text);
    else if (bytes_take_prefix(&name, ADDRESS_TLS_PREFIX))
        log_printf("page on https://%s/", excerpt_of(name).text);
    else
        log_printf("page on http://%s/", excerpt_of(name).text);
}

static void announce(struct service *service)
{
    int refusal = engine_uring_refusal(service->backend.engine);
    if (refusal)
        log_printf("io_uring is refused (%s), so files are read with pread", strerror(refusal));
    for (size_t i = 0; i < service->settings->roots.count; i++)
        log_printf("serving %s", excerpt_of(service->settings->roots.items[i]).text);
    for (size_t i = 0; i < service->endpoints.count; i++)
        announce_endpoint(&service->endpoints.items[i]);
    for (size_t i = 0; i < service->metrics_endpoints.count; i++)
        log_printf("metrics on %s", excerpt_of(bytes_of(service->metrics_endpoints.items[i].name)).text);
    struct engine_stats stats;
    engine_read_stats(service->backend.engine, &stats);
    log_printf("hayraked %s (threads %" PRIu64 ", kernel %s, reader %s, Landlock %s, token %s) is ready",
               HAYRAKE_VERSION, stats.threads, engine_kernels(service->backend.engine)->name,
               engine_reader_name(service->backend.engine), service->confinement.abi ? "on" : "off",
               service->backend.token ? "on" : "off");
    notify_send(service->notify_socket, "READY=1");
}

bool service_start(struct service *service, struct daemon_settings *settings, struct error *error)
{
    *service = (struct service){.settings = settings,
                                .backend = {.loop = &service->loop,
                                            .limits = &settings->limits,
                                            .scan_limits = &settings->scan_limits,
                                            .mailbox = &service->mailbox,
                                            .quota = &service->client_quota,
                                            .log = &service->request_log,
                                            .plans = &service->plans,
                                            .requests = &service->requests,
                                            .jobs = &service->jobs,
                                            .http = &service->http,
                                            .served_paths = settings->served_paths,
                                            .upstream = settings->upstream,
                                            .add_info = stats_add_info,
                                            .add_metrics = stats_add_metrics,
                                            .stats = &service->stats}};
    fill_standard_streams();
    (void)signal(SIGPIPE, SIG_IGN);
    if (!read_token(service, error) || !random_id_make(service->backend.instance_id, error))
        return false;
    if (open_roots(service, error) && read_queries(service, error) && start_loop(service, error) &&
        open_endpoints(service, error) && start_http(service, error) && read_tls_files(service, error) &&
        start_confined_engine(service, error) && prepare_standing(service, error) &&
        start_listening(service, error) && log_start(error) && standing_start(&service->standing, error)) {
        announce(service);
        return true;
    }
    endpoints_close(&service->endpoints);
    endpoints_close(&service->metrics_endpoints);
    return false;
}

void service_run(struct service *service)
{
    uv_run(&service->loop, UV_RUN_DEFAULT);
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void free_parts(struct service *service)
{
    tls_acceptor_fini(&service->tls);
    http_server_fini(&service->http);
    mailbox_deliver(&service->mailbox);
    jobs_fini(&service->jobs);
    uv_walk(&service->loop, close_handle, NULL);
    uv_run(&service->loop, UV_RUN_DEFAULT);
    uv_loop_close(&service->loop);
    plans_fini(&service->plans);
    quota_fini(&service->client_quota);
    store_free(service->backend.whole_results);
    engine_free(service->backend.engine);
    fetcher_free(service->fetcher);
    catalog_free(service->catalog);
    geoip_free(service->geoip);
    roots_free(service->roots);
    metrics_fini(&service->metrics);
    listener_fini(&service->listener);
    listener_fini(&service->metrics_listener);
    shutdown_fini(&service->shutdown);
    mailbox_fini(&service->mailbox);
    request_log_fini(&service->request_log);
    if (service->notify_socket >= 0)
        close(service->notify_socket);
}

bool service_fini(struct service *service)
{
    connections_close_all(&service->connections);
    listener_stop(&service->metrics_listener);
    endpoints_close(&service->metrics_endpoints);
    bool is_quiet =
        standing_fini(&service->standing) && service->requests.count == 0 && service->plans.compiling == 0;
    if (is_quiet)
        free_parts(service);
    log_printf("stopped");
    return log_stop() && is_quiet;
}
