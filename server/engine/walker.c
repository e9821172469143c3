/* Hands out a job's files in batches. Runs on one worker at a time. */
#include "server/engine/walker.h"

#include "server/engine/bunch.h"
#include "server/engine/share.h"

enum {
    MAX_BUNCHES = 64,
    MAX_DIRECTORIES = 16 /* that one batch holds open */
};

struct batch {
    struct bunch *bunches[MAX_BUNCHES];
    size_t count;
    const struct directory *last_directory;
    size_t directories;
};

static bool is_full(const struct job *job, const struct batch *batch)
{
    if (batch->count == 0)
        return false;
    bool is_last = batch->count == MAX_BUNCHES || batch->count == 2 * job->engine->settings.threads;
    return batch->directories == MAX_DIRECTORIES ||
           (is_last && batch->bunches[batch->count - 1]->count == job->engine->bunch_size);
}

/* NULL when out of memory. */
static struct bunch *bunch_with_room(const struct job *job, struct batch *batch)
{
    if (batch->count > 0 && batch->bunches[batch->count - 1]->count < job->engine->bunch_size)
        return batch->bunches[batch->count - 1];
    struct bunch *bunch = bunch_new();
    if (bunch)
        batch->bunches[batch->count++] = bunch;
    return bunch;
}

/* Every shard looks at a large file, since only its content tells whether it can be cut. */
static bool may_be_split(const struct query *query, const struct walk_entry *entry)
{
    return query->shard.count && entry->outcome.status == STATUS_OK && entry->size > query->shard.range_bytes;
}

static void add_entry(struct job *job, const struct walk_entry *entry, struct batch *batch)
{
    const struct query *query = job->request.query;
    uint64_t order = job->next_order++;
    bool is_shared = may_be_split(query, entry);
    if (query->shard.count && !is_shared) {
        job->listing += share_digest(entry->place.path, entry->outcome.status, entry->size, false);
        is_shared = entry->outcome.status == STATUS_CANCELLED; /* it stands for files of every shard */
        if (!is_shared && !share_is_owned(&query->shard, entry->place.path, 0))
            return;
    }
    struct bunch *bunch = bunch_with_room(job, batch);
    struct scan *scan = bunch ? scan_new(job, entry, order, is_shared) : NULL;
    if (!scan) {
        job_lose_rows(job);
        return;
    }
    bunch->scans[bunch->count++] = scan;
    batch->directories += entry->place.directory != batch->last_directory;
    batch->last_directory = entry->place.directory;
}

/* The walker goes in the middle, so that the other workers have files left while it reads a directory. */
static void hand_out(struct worker *worker, const struct batch *batch, struct task *walker)
{
    for (size_t i = 0; i < batch->count; i++) {
        worker_add_last(worker, &batch->bunches[i]->task);
        if (walker && i == (batch->count - 1) / 2)
            worker_add_last(worker, walker);
    }
    if (walker && batch->count == 0)
        worker_add_last(worker, walker);
}

enum task_state walker_run(struct task *task, struct worker *worker)
{
    struct job *job = (struct job *)task->lane;
    struct engine *engine = job->engine;
    if (window_is_full(&job->window, NULL) || job->paused_streams >= engine->settings.threads)
        return TASK_BLOCKED;
    if (job->next_order == 0 && engine->cache && !job->request.query->no_cache && !job->uses_cache)
        job->uses_cache = cache_hash_query(engine->cache, job->request.query, &job->query_hash);

    struct batch batch = {0};
    enum walk_step step;
    uint64_t until_ns = clock_now_ns() + POOL_TURN_NS;
    do {
        struct walk_entry entry;
        step = walk_next(job->walk, batch.count == 0, &entry);
        if (step == WALK_ENTRY)
            add_entry(job, &entry, &batch);
    } while (step != WALK_END && step != WALK_NOT_YET && !is_full(job, &batch) && clock_now_ns() < until_ns);

    /* It ends as one task and joins again as another, which lets it choose its place. */
    hand_out(worker, &batch, step == WALK_END ? NULL : task);
    return TASK_DONE;
}
