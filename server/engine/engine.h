/* The worker pool that runs jobs, for both programs. Every function here and in job.h is safe on any thread,
 * and none but engine_new() and engine_free() blocks. */
#ifndef HAYRAKE_ENGINE_ENGINE_H
#define HAYRAKE_ENGINE_ENGINE_H

#include "kernels/kernels.h"
#include "proto/base/quota.h"
#include "proto/base/status.h"
#include "proto/query/query.h"
#include "server/input/reader.h"
#include "server/input/roots.h"

/* Zero is the default of every field. */
struct engine_settings {
    /* Set by engine_options. */
    uint64_t threads;
    enum io_mode io;
    bool direct;
    enum kernel_tier kernel;
    uint64_t memory_bytes, decoder_budget_bytes;
    char *state_path; /* or NULL; it outlives the engine, and is the program's to free */
    uint64_t state_bytes;
    bool is_anonymous;
    uint64_t stall_ms;
    struct string_list layout_directories, geoip_paths; /* the program's to free */

    /* Set by each program. */
    const struct layout_catalog *catalog; /* it outlives the engine; NULL if no query reads events */
    struct geoip *geoip;                  /* it outlives the engine; or NULL */
    const struct roots *roots;            /* nothing outside them is opened; they outlive the engine */
    struct fetcher *fetcher; /* it outlives the engine; without it and roots, the engine makes one */
    bool refuses_pipes;      /* and devices, even where a query names one */
    bool runs_many_jobs;     /* so no job holds descriptors between turns */
    bool starts_all_workers; /* at once, or fails; otherwise as many as the process's limits allow */
    bool never_maps;         /* unless `io` says so */
    uint64_t cache_bytes;    /* for what is remembered in memory; 0 keeps nothing there */
};
extern const struct option_spec engine_options[];

/* Fills in the threads and the memory, where they are 0, from /proc and /sys. engine_new() does it too, so
 * only a process that is about to confine itself need call it. */
void engine_settings_fit_machine(struct engine_settings *settings);
/* For settings that have been through that. NULL when out of memory. */
struct fetcher *engine_settings_new_fetcher(const struct engine_settings *settings);

struct engine_stats {
    uint64_t threads, busy_threads;
    uint64_t bytes_counted; /* decoded */
    uint64_t rows[STATUS_COUNT];
    uint64_t memory_bytes, memory_limit_bytes; /* of the top quota */
    uint64_t decoder_bytes;
    struct traffic fetched; /* by the jobs that have ended */
    uint64_t cache_hits, cache_misses, cache_entries, cache_bytes;
};

struct decoder_quota;
struct engine;

/* It sets the limit of the top quota. NULL on failure, as when a forced reader or tier is unavailable.
 * Workers block the asynchronous signals. */
struct engine *engine_new(const struct engine_settings *settings, struct error *error);
/* Every job must have been freed. */
void engine_free(struct engine *engine);

/* --decoder-budget. */
struct decoder_quota *engine_decoders(struct engine *engine);
uint64_t engine_threads(const struct engine *engine);
const struct kernels *engine_kernels(const struct engine *engine);
const struct layout_catalog *engine_catalog(const struct engine *engine);
const struct roots *engine_roots(const struct engine *engine);
/* Whether it has threads that talk to a store, under which the process must not exit. */
bool engine_has_fetched(const struct engine *engine);
struct geoip *engine_geoip(const struct engine *engine);
/* "io_uring", "pread" or "mmap". */
const char *engine_reader_name(const struct engine *engine);
/* The errno value with which io_uring was refused, if `auto` fell back to pread; else 0. */
int engine_uring_refusal(const struct engine *engine);
/* For the stats: a result with so many rows of each status was given again from memory. */
void engine_count_recalled(struct engine *engine, const uint64_t statuses[STATUS_COUNT]);
void engine_read_stats(struct engine *engine, struct engine_stats *stats);

#endif
