/* What the engine's own files know of an engine and a job. */
#ifndef HAYRAKE_ENGINE_STATE_H
#define HAYRAKE_ENGINE_STATE_H

#include "server/decode/codecs/decoder_quota.h"
#include "server/engine/job.h"
#include "server/engine/remembered.h"
#include "server/engine/reorder.h"
#include "server/execute/tally.h"
#include "server/input/recheck.h"
#include "server/schedule/pool.h"

struct engine {
    struct engine_settings settings; /* `threads` is filled in, and `io` is what readers use */
    struct reading_options reading;
    size_t file_batch_size;
    int uring_refusal;
    struct kernels kernels;
    struct quota small_streams, large_streams; /* for their buffers, by the size of the file */
    struct pool *pool;
    struct store *store;         /* or NULL */
    struct fetcher *own_fetcher; /* or NULL */
    struct shared_traffic fetched;
    struct decoder_quota decoders;
    atomic_size_t open_streams;
    _Atomic uint64_t bytes_counted, cache_hits, cache_misses, rows[STATUS_COUNT];
};

/* Where the examples that were streamed have got to in their content. */
struct streamed_lines {
    uint64_t order;
    struct extent span;
    bool are_known;
    uint64_t before; /* the span */
};

struct job {
    struct task_group group;
    struct engine *engine;
    struct job_request request;
    struct stop stop;
    struct heading heading;
    struct quota group_quota; /* for the groups of its tallies and aggregates */
    size_t head_bytes;        /* how much of a text's start tells its format and its layout */

    struct task task; /* its first, and its last if that is a recheck */

    /* The walker's. The last is set before the first file is handed out. */
    struct walk_settings walking;
    struct tree_snapshot snapshot;
    struct walk *walk;
    uint64_t next_order;
    struct remembering remembering;

    struct fetching fetching;
    atomic_size_t remote_scans; /* that were handed out and are not finished */

    struct reorder_buffer reorder;
    pthread_mutex_t summary_lock; /* guards its aggregate; the rest is the emitting worker's */
    struct summary summary;
    struct streamed_lines lines;
    _Atomic int64_t bound_ns; /* see rounds.h */
    /* A zone may not be what it seems, and the bound then says nothing of mtimes. */
    atomic_bool has_times_past_mtime;
    struct recheck *recheck; /* or NULL */
    atomic_bool has_lost_rows;
    _Atomic uint64_t listing, files, bytes;

    atomic_size_t starved_streams; /* waiting for decoder memory */
    atomic_size_t paused_streams;  /* waiting for that, or for the reorder buffer */
    atomic_size_t slice_bytes;     /* see job_feed() */
};

/* The first task of a job that has paths: walks them, and adds a scan for each file. */
enum task_state walker_run(struct task *task, struct worker *worker);
/* For the end of each scan of a remote object, since the walker hands out only so many. */
void walker_end_remote_scan(struct job *job);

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
