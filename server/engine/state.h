/* What the engine's own files know of an engine and a job. */
#ifndef HAYRAKE_ENGINE_STATE_H
#define HAYRAKE_ENGINE_STATE_H

#include "server/decode/decoder_quota.h"
#include "server/engine/final_check.h"
#include "server/engine/job.h"
#include "server/engine/remembered.h"
#include "server/engine/reorder.h"
#include "server/execute/tally.h"
#include "server/input/walk.h"
#include "server/schedule/pool.h"

struct engine {
    struct engine_settings settings; /* `threads` is filled in, and `io` is what readers use */
    bool maps_cached_files;
    size_t file_batch_size;
    int uring_refusal;
    struct kernels kernels;
    struct quota small_streams, large_streams; /* for their buffers, by the size of the file */
    struct pool *pool;
    struct store *store; /* or NULL */
    struct decoder_quota decoders;
    atomic_size_t open_streams;
    _Atomic uint64_t bytes_counted, cache_hits, cache_misses, rows[STATUS_COUNT];
};

struct job {
    struct task_group group;
    struct engine *engine;
    struct job_request request;
    struct stop stop;
    struct heading heading;
    struct quota group_quota; /* for the groups of its tallies and aggregates */

    /* The walker's. The last is set before the first file is handed out. */
    struct task walker;
    struct walk_settings walking;
    struct sightings sightings;
    struct walk *walk;
    uint64_t next_order;
    struct remembering remembering;

    struct reorder_buffer reorder;
    pthread_mutex_t summary_lock; /* guards its aggregate; the rest is the emitting worker's */
    struct summary summary;
    struct final_check final_check;
    atomic_bool has_lost_rows;
    _Atomic uint64_t listing, files, bytes;

    atomic_size_t starved_streams; /* waiting for decoder memory */
    atomic_size_t paused_streams;  /* waiting for that, or for the reorder buffer */
    atomic_size_t slice_bytes;     /* see job_feed() */
};

/* An empty one, of the job's schema and within its limits. NULL when out of memory. */
struct aggregate *job_new_aggregate(struct job *job);
/* Moves the groups of a row that will not be listed straight to the total. If they do not fit, `outcome` says
 * so. */
void job_take_groups(struct job *job, struct aggregate *aggregate, struct outcome *outcome);

/* Runs its blocked tasks again, since what they wait for may have come. */
void job_wake(struct job *job);

/* Memory ran out where no row could say so: stops the job, which then ends with a row that does. */
void job_lose_rows(struct job *job);

/* Feeds `tally` as much of `data` as takes about a turn, and takes that off `data`. Patterns differ in speed
 * a thousandfold, so the amount follows the job's recent pace. */
void job_feed(struct job *job, struct tally *tally, struct bytes *data);
/* The same for tally_overrun(). */
void job_overrun(struct job *job, struct tally *tally, struct bytes *data);

#endif
