/* Hands out a job's files a few batches at a time. Runs on one worker at a time. */
#include "server/engine/walker.h"

#include "server/engine/file_batch.h"
#include "server/engine/shard.h"

enum {
    MAX_BATCHES = 64,
    MAX_DIRECTORIES = 16 /* that one handout holds open */
};

struct handout {
    struct file_batch *batches[MAX_BATCHES];
    size_t count;
    const struct directory *last_directory;
    size_t directories;
};

static bool is_full(const struct job *job, const struct handout *handout)
{
    if (handout->count == 0)
        return false;
    bool is_last = handout->count == MAX_BATCHES || handout->count == 2 * job->engine->settings.threads;
    return handout->directories == MAX_DIRECTORIES ||
           (is_last && handout->batches[handout->count - 1]->count == job->engine->file_batch_size);
}

/* NULL when out of memory. */
static struct file_batch *batch_with_room(const struct job *job, struct handout *handout)
{
    if (handout->count > 0 && handout->batches[handout->count - 1]->count < job->engine->file_batch_size)
        return handout->batches[handout->count - 1];
    struct file_batch *batch = file_batch_new();
    if (batch)
        handout->batches[handout->count++] = batch;
    return batch;
}

/* Every shard looks at a large file, since only its content tells whether it can be cut. */
static bool may_be_split(const struct query *query, const struct walk_entry *entry)
{
    return query->shard.count && entry->outcome.status == STATUS_OK && entry->size > query->shard.range_bytes;
}

static void add_entry(struct job *job, const struct walk_entry *entry, struct handout *handout)
{
    const struct query *query = job->request.query;
    uint64_t order = job->next_order++;
    bool is_sharded = may_be_split(query, entry);
    if (query->shard.count && !is_sharded) {
        job->listing += shard_digest(entry->place.path, entry->outcome.status, entry->size, false);
        is_sharded = entry->outcome.status == STATUS_CANCELLED; /* it stands for files of every shard */
        if (!is_sharded && !shard_owns(&query->shard, entry->place.path, 0))
            return;
    }
    struct file_batch *batch = batch_with_room(job, handout);
    struct scan *scan = batch ? scan_new(job, entry, order, is_sharded) : NULL;
    if (!scan) {
        job_lose_rows(job);
        return;
    }
    batch->scans[batch->count++] = scan;
    handout->directories += entry->place.directory != handout->last_directory;
    handout->last_directory = entry->place.directory;
}

/* The walker goes in the middle, so that the other workers have files left while it reads a directory. */
static void hand_out(struct worker *worker, const struct handout *handout, struct task *walker)
{
    for (size_t i = 0; i < handout->count; i++) {
        worker_add_last(worker, &handout->batches[i]->task);
        if (walker && i == (handout->count - 1) / 2)
            worker_add_last(worker, walker);
    }
    if (walker && handout->count == 0)
        worker_add_last(worker, walker);
}

enum task_state walker_run(struct task *task, struct worker *worker)
{
    struct job *job = (struct job *)task->group;
    struct engine *engine = job->engine;
    if (reorder_is_full(&job->reorder, NULL) || job->paused_streams >= engine->settings.threads)
        return TASK_BLOCKED;
    if (job->next_order == 0)
        remembered_begin_job(job);

    struct handout handout = {0};
    enum walk_step step;
    uint64_t until_ns = clock_now_ns() + POOL_TURN_NS;
    do {
        struct walk_entry entry;
        step = walk_next(job->walk, handout.count == 0, &entry);
        if (step == WALK_ENTRY)
            add_entry(job, &entry, &handout);
    } while (step != WALK_END && step != WALK_NOT_YET && !is_full(job, &handout) &&
             clock_now_ns() < until_ns);

    /* It ends as one task and joins again as another, which lets it choose its place. */
    hand_out(worker, &handout, step == WALK_END ? NULL : task);
    return TASK_DONE;
}
