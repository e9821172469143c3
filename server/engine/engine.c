/* Sets the engine up: its kernels, its reader, its workers and its cache. Runs on the caller's thread. */
#include "server/engine/engine.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/base/invariant.h"
#include "server/engine/state.h"
#include "server/expression/geoip.h"
#include "server/system/machine.h"

#define MAX_THREADS 1024
#define MAX_STALL_MS (UINT64_C(3600) * 1000)
#define MAX_LAYOUT_DIRECTORIES 64
/* For each file being counted, with a margin for rings, directories and sockets. */
#define DESCRIPTORS_PER_FILE 8
#define ADDRESS_BYTES_PER_WORKER (96 * MIB)
#define DEFAULT_DECODER_BUDGET_BYTES (4 * GIB)
#define DEFAULT_STATE_BYTES GIB
#define LEAST_MEMORY_BYTES (64 * MIB)
/* A worker's buffers. Together they take no more than a quarter of the memory. */
#define WORKER_BYTES (READER_BUFFERS * READER_BUFFER_BYTES)
#define WORKERS_PART 4
/* A standby worker takes up to 1.5 MiB of the headroom. */
#define MEMORY_PER_STANDBY_BYTES (32 * MIB)
#define MAX_STANDBY 32
/* What a file needs beside its decoder's window. */
#define WINDOW_MARGIN_BYTES (3 * MIB)
/* Many open streams would leave their decoders no room, and get no more done than a few. */
#define SMALL_STREAMS_PART 16
#define LARGE_STREAMS_PART 8

#define FIELD(name) .offset = offsetof(struct engine_settings, name)
const struct option_spec engine_options[] = {
    {"layouts", 0, "DIR",
     "also know the layouts described in DIR (default: hayrake/layouts in $XDG_CONFIG_HOME and /etc)",
     option_list, FIELD(layout_directories), .max = MAX_LAYOUT_DIRECTORIES,
     .heading = "Layouts and databases of your own"},
    {"geoip", 0, "FILE", "a .mmdb database for country() and asn(); repeatable", option_list,
     FIELD(geoip_paths), .max = GEOIP_MAX_DATABASES},
    {"state", 0, "DIR", "keep what was learnt of files in DIR, for later runs", option_text,
     FIELD(state_path), .heading = "Remembering between runs"},
    {"state-size", 0, "SIZE", "the bound on what is kept there (default: 1G)", option_size,
     FIELD(state_bytes), MIB, 65536 * GIB},
    {"s3-anonymous", 0, NULL, "read s3:// paths without credentials, as from a public bucket", option_flag,
     FIELD(is_anonymous), .heading = "Buckets"},
    {"s3-stall", 0, "SECONDS", "send a request again after that much silence (default: 20)", option_seconds,
     FIELD(stall_ms), 1, MAX_STALL_MS},
    {"threads", 'j', "N", "workers (default: the CPUs that affinity and the cgroup quota allow)",
     option_number, FIELD(threads), 1, MAX_THREADS, .heading = "Threads, reading and memory",
     .is_advanced = true},
    {"io", 0, IO_MODE_CHOICES, "how files are read", option_choice, FIELD(io), 0, 0},
    {"direct", 0, NULL, "read uncached data past the page cache", option_flag, FIELD(direct), 0, 0},
    {"kernel", 0, KERNEL_TIER_CHOICES, "cap the SIMD tier", option_choice, FIELD(kernel), 0, 0},
    {"max-memory", 0, "SIZE",
     "the bound on all memory (default: the cgroup's limit, or 3/4 of the machine's)", option_size,
     FIELD(memory_bytes), LEAST_MEMORY_BYTES, 65536 * GIB},
    {"decoder-budget", 0, "SIZE", "memory for all decoders together, for which a file waits (default: 4G)",
     option_size, FIELD(decoder_budget_bytes), MIB, 1024 * GIB},
    {0},
};

/* A worker's share of the locked memory. Half is left alone: rings count against the same limit, which all
 * of a user's processes share. */
static uint64_t fixed_buffers_for(uint64_t threads)
{
    struct rlimit limit;
    if (geteuid() == 0)
        return READER_BUFFERS;
    return getrlimit(RLIMIT_MEMLOCK, &limit) == 0 ? limit.rlim_cur / 2 / threads / READER_BUFFER_BYTES : 0;
}

/* Files and rings must not run out of descriptors through the engine's own doing. */
static void fit_descriptors(struct engine *engine)
{
    struct engine_settings *settings = &engine->settings;
    INVARIANT(settings->threads > 0);
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    if (!settings->starts_all_workers &&
        limit.rlim_cur < settings->threads * DESCRIPTORS_PER_FILE * READER_MAX_HEADS &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    uint64_t files = limit.rlim_cur / DESCRIPTORS_PER_FILE ? limit.rlim_cur / DESCRIPTORS_PER_FILE : 1;
    if (!settings->starts_all_workers && settings->threads > files)
        settings->threads = files;
    uint64_t size = files / settings->threads;
    engine->file_batch_size = size < 1 ? 1 : size > READER_MAX_HEADS ? READER_MAX_HEADS : size;
}

/* Under `ulimit -v`, more workers would take the address space that their work needs. */
static void fit_address_space(struct engine_settings *settings)
{
    struct rlimit limit;
    if (!settings->starts_all_workers && getrlimit(RLIMIT_AS, &limit) == 0 &&
        settings->threads > limit.rlim_cur / ADDRESS_BYTES_PER_WORKER)
        settings->threads =
            limit.rlim_cur < ADDRESS_BYTES_PER_WORKER ? 1 : limit.rlim_cur / ADDRESS_BYTES_PER_WORKER;
}

static bool start_pool(struct engine *engine, struct error *error)
{
    const struct engine_settings *settings = &engine->settings;
    struct pool_settings pool = {
        .threads = settings->threads,
        .starts_all = settings->starts_all_workers,
        .most_standby = MIN(settings->memory_bytes / MEMORY_PER_STANDBY_BYTES, MAX_STANDBY),
        .reading = {.uses_ring = settings->io == IO_URING,
                    .avoids_costly_mapping = engine->reading.maps_cached,
                    .fixed_buffers = fixed_buffers_for(settings->threads)},
    };
    engine->pool = pool_new(&pool, error);
    return engine->pool != NULL;
}

static bool start_workers(struct engine *engine, struct error *error)
{
    enum io_mode wanted = engine->settings.io;
    engine->reading =
        (struct reading_options){.bypasses_cache = engine->settings.direct,
                                 .maps_all = wanted == IO_MMAP,
                                 .maps_cached = wanted == IO_AUTO && !engine->settings.never_maps};
    if (wanted == IO_AUTO)
        engine->settings.io = IO_URING;
    if (start_pool(engine, error))
        return true;
    if (engine->settings.io != IO_URING)
        return false;

    int refusal = reader_ring_refusal();
    if (wanted == IO_URING)
        return refusal ? error_set(error, "--io uring: io_uring is unavailable: %s", strerror(refusal))
                       : false;
    /* If one ring can be had, it was the locked memory for all of them that ran out. */
    engine->uring_refusal = refusal ? refusal : ENOMEM;
    engine->settings.io = IO_PREAD;
    return start_pool(engine, error);
}

/* In a small container on a large machine, the buffers of more workers would crowd out a window of half the
 * memory, such as that of `xz -9` in 128 MiB. */
static uint64_t default_threads(uint64_t limit_bytes)
{
    uint64_t kept_bytes = limit_bytes / 2 + WINDOW_MARGIN_BYTES + limit_bytes / QUOTA_EVERYDAY_PART +
                          quota_headroom_bytes(limit_bytes);
    uint64_t most = limit_bytes > kept_bytes + WORKER_BYTES ? (limit_bytes - kept_bytes) / WORKER_BYTES : 1;
    uint64_t cpus = cpus_available();
    return cpus < most ? cpus : most;
}

void engine_settings_fit_machine(struct engine_settings *settings)
{
    if (settings->memory_bytes == 0)
        settings->memory_bytes = memory_available();
    if (settings->threads == 0)
        settings->threads = default_threads(settings->memory_bytes);
}

struct fetcher *engine_settings_new_fetcher(const struct engine_settings *settings)
{
    return fetcher_new(&(struct fetcher_settings){settings->is_anonymous, settings->stall_ms,
                                                  settings->threads, settings->memory_bytes});
}

static void fit_memory(struct engine *engine)
{
    struct engine_settings *settings = &engine->settings;
    uint64_t limit_bytes = settings->memory_bytes;
    uint64_t most_threads = limit_bytes / WORKERS_PART / WORKER_BYTES;
    if (settings->threads > most_threads)
        settings->threads = most_threads ? most_threads : 1;
    quota_set_top(limit_bytes, settings->threads * WORKER_BYTES);
    quota_init(&engine->small_streams, quota_top(), "--max-memory", limit_bytes / SMALL_STREAMS_PART);
    quota_init(&engine->large_streams, quota_top(), "--max-memory", limit_bytes / LARGE_STREAMS_PART);
}

static bool engine_init(struct engine *engine, struct error *error)
{
    struct engine_settings *settings = &engine->settings;
    engine_settings_fit_machine(settings);
    if (settings->threads > MAX_THREADS)
        settings->threads = MAX_THREADS;
    fit_address_space(settings);
    fit_descriptors(engine);
    fit_memory(engine);
    decoder_quota_init(&engine->decoders, quota_top(),
                       settings->decoder_budget_bytes ? settings->decoder_budget_bytes
                                                      : DEFAULT_DECODER_BUDGET_BYTES);
    if (!kernels_select(&engine->kernels, settings->kernel))
        return error_set(error, "--kernel: that tier belongs to another kind of CPU");
    if (settings->cache_bytes || settings->state_path) {
        engine->store = store_new(
            &(struct store_settings){settings->cache_bytes, settings->state_path,
                                     settings->state_bytes ? settings->state_bytes : DEFAULT_STATE_BYTES});
        if (!engine->store)
            return error_no_memory(error);
    }
    if (!settings->fetcher && !settings->roots &&
        !(settings->fetcher = engine->own_fetcher = engine_settings_new_fetcher(settings)))
        return error_no_memory(error);
    return start_workers(engine, error);
}

struct engine *engine_new(const struct engine_settings *settings, struct error *error)
{
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine) {
        (void)error_no_memory(error);
        return NULL;
    }
    engine->settings = *settings;
    if (engine_init(engine, error))
        return engine;
    engine_free(engine);
    return NULL;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    pool_free(engine->pool);
    fetcher_free(engine->own_fetcher);
    store_free(engine->store);
    decoder_quota_fini(&engine->decoders);
    quota_fini(&engine->small_streams);
    quota_fini(&engine->large_streams);
    free(engine);
}

struct decoder_quota *engine_decoders(struct engine *engine)
{
    return &engine->decoders;
}

const struct layout_catalog *engine_catalog(const struct engine *engine)
{
    return engine->settings.catalog;
}

const struct roots *engine_roots(const struct engine *engine)
{
    return engine->settings.roots;
}

bool engine_has_fetched(const struct engine *engine)
{
    return fetcher_has_started(engine->settings.fetcher);
}

struct geoip *engine_geoip(const struct engine *engine)
{
    return engine->settings.geoip;
}

uint64_t engine_threads(const struct engine *engine)
{
    return engine->settings.threads;
}

const struct kernels *engine_kernels(const struct engine *engine)
{
    return &engine->kernels;
}

const char *engine_reader_name(const struct engine *engine)
{
    return engine->settings.io == IO_URING ? "io_uring" : engine->settings.io == IO_MMAP ? "mmap" : "pread";
}

int engine_uring_refusal(const struct engine *engine)
{
    return engine->uring_refusal;
}

void engine_count_recalled(struct engine *engine, const uint64_t statuses[STATUS_COUNT])
{
    for (size_t status = 0; status < STATUS_COUNT; status++)
        engine->rows[status] += statuses[status];
    engine->cache_hits += statuses[STATUS_OK];
}

void engine_read_stats(struct engine *engine, struct engine_stats *stats)
{
    struct store_stats store = engine->store ? store_read_stats(engine->store) : (struct store_stats){0};
    *stats = (struct engine_stats){
        .threads = engine->settings.threads,
        .busy_threads = pool_busy_threads(engine->pool),
        .bytes_counted = engine->bytes_counted,
        .memory_bytes = quota_top()->used_bytes,
        .memory_limit_bytes = quota_top()->limit_bytes,
        .decoder_bytes = engine->decoders.quota.used_bytes,
        .fetched = traffic_of(&engine->fetched),
        .cache_hits = engine->cache_hits,
        .cache_misses = engine->cache_misses,
        .cache_entries = store.entries,
        .cache_bytes = store.bytes,
    };
    for (size_t i = 0; i < STATUS_COUNT; i++)
        stats->rows[i] = engine->rows[i];
}
