/* One table of stats, and its two renderings. Runs on the loop's thread. */
#include "server/daemon/stats.h"

#include <inttypes.h>
#include <unistd.h>

#include "proto/base/version.h"
#include "server/daemon/ops/log.h"
#include "server/daemon/requests/jobs.h"
#include "server/store/store.h"
#include "server/system/allocator.h"
#include "server/system/clock.h"

struct stat_spec {
    const char *section; /* of INFO, where a new one begins */
    const char *name;    /* in INFO; the metric is hayrake_NAME, with _total for a counter */
    enum {
        GAUGE,
        COUNTER
    } type;
    uint64_t value;
    const char *help;
};

typedef void statistic_writer(struct buffer *out, const struct stat_spec *statistic);

static void add_stats(const struct stats *stats, const struct engine_stats *engine, struct buffer *out,
                      statistic_writer *add)
{
    struct allocator_stats memory;
    allocator_read_stats(&memory);
    const struct backend *backend = stats->backend;
    const struct plans *plans = backend->plans;
    struct store_stats whole =
        backend->whole_results ? store_read_stats(backend->whole_results) : (struct store_stats){0};
    const struct stat_spec table[] = {
        {NULL, "uptime_seconds", GAUGE, (uv_now(backend->loop) - stats->started_ms) / 1000,
         "Time since the start."},
        {NULL, "stopping", GAUGE, backend->requests->is_stopping, "1 once a shutdown has begun."},
        {NULL, "landlock_abi", GAUGE, stats->confinement->abi, "The version of Landlock in force, or 0."},
        {NULL, "log_dropped_lines", COUNTER, log_dropped_lines(),
         "Log lines that standard error did not take."},

        {"Clients", "connected_clients", GAUGE, stats->connections->count, "Open connections."},
        {NULL, "connections", COUNTER, stats->connections->accepted, "Connections accepted."},
        {NULL, "client_memory_bytes", GAUGE, backend->quota->used_bytes,
         "Held in requests, replies and results."},
        {NULL, "kept_jobs", GAUGE, backend->jobs->count, "Jobs that are kept, finished or not."},
        {NULL, "tls_handshakes", COUNTER, stats->tls->handshakes, "TLS handshakes that succeeded."},
        {NULL, "tls_failed_handshakes", COUNTER, stats->tls->failed_handshakes,
         "TLS handshakes that were refused by either side."},
        {NULL, "tls_reloads", COUNTER, stats->tls->reloads, "Changes of the TLS files that were taken up."},
        {NULL, "tls_failed_reloads", COUNTER, stats->tls->failed_reloads,
         "Changes of the TLS files that could not be used."},

        {"Work", "queue_depth", GAUGE, backend->requests->count,
         "Counts and jobs that are queued or running."},
        {NULL, "awaiting_memory", GAUGE, backend->requests->counts[REQUEST_WAITING],
         "Those that wait for the memory to run in."},
        {NULL, "awaiting_patterns", GAUGE, backend->requests->counts[REQUEST_QUEUED],
         "Those that wait for a compile."},
        {NULL, "compiles", GAUGE, plans->compiling, "Pattern sets being compiled."},
        {NULL, "threads", GAUGE, engine->threads, "Workers."},
        {NULL, "busy_threads", GAUGE, engine->busy_threads, "Workers that are at work."},
        {NULL, "counted_bytes", COUNTER, engine->bytes_counted, "Bytes counted, after decoding."},
        {NULL, "fetch_requests", COUNTER, engine->fetched.requests,
         "Requests to buckets, by counts that have ended."},
        {NULL, "fetched_bytes", COUNTER, engine->fetched.bytes, "Bytes in the answers to those."},
        {NULL, "decoder_bytes", GAUGE, engine->decoder_bytes, "Memory that decoders hold."},

        {"Caches", "cache_hits", COUNTER, engine->cache_hits, "Files answered from remembered results."},
        {NULL, "cache_misses", COUNTER, engine->cache_misses, "Files that had no remembered result."},
        {NULL, "cache_entries", GAUGE, engine->cache_entries + whole.entries, "Remembered results."},
        {NULL, "cache_bytes", GAUGE, engine->cache_bytes + whole.bytes, "Memory of the remembered results."},
        {NULL, "plan_cache_hits", COUNTER, plans->hits, "Queries that were found compiled."},
        {NULL, "plan_cache_misses", COUNTER, plans->misses, "Queries that were not found compiled."},
        {NULL, "plan_cache_entries", GAUGE, plans->cache.count, "Compiled queries that are kept."},
        {NULL, "plan_cache_bytes", GAUGE, plans->cache.bytes, "Memory of the compiled queries."},

        {"Memory", "memory_bytes", GAUGE, engine->memory_bytes, "The part of --max-memory that is reserved."},
        {NULL, "max_memory_bytes", GAUGE, engine->memory_limit_bytes, "The value of --max-memory."},
        {NULL, "memory_shortages", COUNTER, quota_shortages(quota_top()),
         "Reservations that --max-memory refused or delayed."},
        {NULL, "jemalloc_allocated_bytes", GAUGE, memory.allocated_bytes, "In use by the daemon."},
        {NULL, "jemalloc_active_bytes", GAUGE, memory.active_bytes, "In pages that are in use."},
        {NULL, "jemalloc_resident_bytes", GAUGE, memory.resident_bytes, "At most this is resident."},
        {NULL, "jemalloc_mapped_bytes", GAUGE, memory.mapped_bytes, "Mapped by the allocator."},
        {NULL, "jemalloc_retained_bytes", GAUGE, memory.retained_bytes, "Address space kept for reuse."},
        {NULL, "jemalloc_metadata_bytes", GAUGE, memory.metadata_bytes, "The allocator's own records."},
        {NULL, "jemalloc_background_threads", GAUGE, memory.background_threads,
         "Threads that return memory."},
    };
    for (size_t i = 0; i < LENGTH_OF(table); i++)
        add(out, &table[i]);
}

static void add_info_statistic(struct buffer *out, const struct stat_spec *statistic)
{
    if (statistic->section)
        buffer_printf(out, "\r\n# %s\r\n", statistic->section);
    buffer_printf(out, "%s:%" PRIu64 "\r\n", statistic->name, statistic->value);
}

static const char *landlock_state(const struct confinement *confinement)
{
    return confinement->abi ? "on" : confinement->refusal ? "unavailable" : "off";
}

void stats_add_info(void *context, struct buffer *out)
{
    const struct stats *stats = context;
    const struct backend *backend = stats->backend;
    struct engine_stats engine;
    engine_read_stats(backend->engine, &engine);
    /* ioredis holds its requests back while `loading` is anything but 0. */
    buffer_printf(out,
                  "# Server\r\nhayrake_version:%s\r\nprocess_id:%d\r\nloading:0\r\nreader:%s\r\nkernel:%s\r\n"
                  "allocator:%s\r\nlandlock:%s\r\ninstance:%s\r\n",
                  HAYRAKE_VERSION, getpid(), engine_reader_name(backend->engine),
                  engine_kernels(backend->engine)->name, allocator_name(), landlock_state(stats->confinement),
                  backend->instance_id);
    add_stats(stats, &engine, out, add_info_statistic);
    /* valkey-glide sends nothing to a server that is not a primary. */
    buffer_add_text(out, "\r\n# Replication\r\nrole:master\r\nconnected_slaves:0\r\n");
    buffer_printf(out, "\r\n# Totals\r\nrequests:%" PRIu64 "\r\n", backend->log->request_count);
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++)
        buffer_printf(out, "files_%s:%" PRIu64 "\r\n", status_name(status), engine.rows[status]);
}

static void add_family(struct buffer *out, const char *name, const char *suffix, const char *type,
                       const char *help)
{
    buffer_printf(out, "# HELP hayrake_%s%s %s\n# TYPE hayrake_%s%s %s\n", name, suffix, help, name, suffix,
                  type);
}

static void add_metric_statistic(struct buffer *out, const struct stat_spec *statistic)
{
    const char *suffix = statistic->type == COUNTER ? "_total" : "";
    add_family(out, statistic->name, suffix, statistic->type == COUNTER ? "counter" : "gauge",
               statistic->help);
    buffer_printf(out, "hayrake_%s%s %" PRIu64 "\n", statistic->name, suffix, statistic->value);
}

static void add_latency(struct buffer *out, const char *command, const struct latency *latency)
{
    static const char name[] = "hayrake_request_duration_seconds";
    uint64_t count = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        count += latency->buckets[i];
        buffer_printf(out, "%s_bucket{command=\"%s\",le=\"%g\"} %" PRIu64 "\n", name, command,
                      (double)latency_bounds_ns[i] / NS_PER_SECOND, count);
    }
    count += latency->buckets[LATENCY_BUCKETS];
    buffer_printf(out, "%s_bucket{command=\"%s\",le=\"+Inf\"} %" PRIu64 "\n", name, command, count);
    buffer_printf(out, "%s_sum{command=\"%s\"} %.6f\n", name, command,
                  (double)latency->sum_ns / NS_PER_SECOND);
    buffer_printf(out, "%s_count{command=\"%s\"} %" PRIu64 "\n", name, command, count);
}

static void add_request_metrics(struct buffer *out, const struct request_log *request_log)
{
    add_family(out, "requests", "_total", "counter", "Requests that have ended.");
    for (size_t command = 0; command < COMMAND_KINDS; command++) {
        for (size_t verdict = 0; verdict < VERDICT_KINDS; verdict++)
            buffer_printf(out, "hayrake_requests_total{command=\"%s\",outcome=\"%s\"} %" PRIu64 "\n",
                          command_names[command], verdict_names[verdict],
                          request_log->requests[command][verdict]);
    }
    add_family(out, "request_duration", "_seconds", "histogram", "From the start of a request to its reply.");
    for (size_t command = 0; command < COMMAND_KINDS; command++)
        add_latency(out, command_names[command], &request_log->latency[command]);
    add_family(out, "refusals", "_total", "counter", "Requests and connections that passed a limit.");
    for (size_t limit = 0; limit < LIMIT_KINDS; limit++)
        buffer_printf(out, "hayrake_refusals_total{limit=\"%s\"} %" PRIu64 "\n", limit_names[limit],
                      request_log->refusals[limit]);
}

void stats_add_metrics(void *context, struct buffer *out)
{
    const struct stats *stats = context;
    const struct backend *backend = stats->backend;
    struct engine_stats engine;
    engine_read_stats(backend->engine, &engine);
    add_family(out, "info", "", "gauge", "The version, the reader, the SIMD tier and the allocator.");
    buffer_printf(out, "hayrake_info{version=\"%s\",reader=\"%s\",kernel=\"%s\",allocator=\"%s\"} 1\n",
                  HAYRAKE_VERSION, engine_reader_name(backend->engine), engine_kernels(backend->engine)->name,
                  allocator_name());
    add_stats(stats, &engine, out, add_metric_statistic);
    add_family(out, "files", "_total", "counter", "Files and archive members, by how their count ended.");
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++)
        buffer_printf(out, "hayrake_files_total{status=\"%s\"} %" PRIu64 "\n", status_name(status),
                      engine.rows[status]);
    add_request_metrics(out, backend->log);
    standing_add_metrics(stats->standing, out);
}
