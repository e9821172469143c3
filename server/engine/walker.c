/* Hands out a job's files a few batches at a time, and begins the scans of each batch together. The walker
 * and each batch run on one worker at a time. */
#include <stdlib.h>
#include <sys/param.h>

#include "server/engine/event_stream.h"

enum {
    MAX_BATCHES = 64,
    MAX_DIRECTORIES = 16 /* that one handout holds open */
};

/* Small files are opened, read, counted and reported a step at a time for all of a batch, which takes one
 * submission for their reads and keeps each step's code in the CPU's caches. Its task frees it. */
struct file_batch {
    struct task task;
    struct scan *scans[READER_MAX_HEADS];
    size_t count;
    size_t next; /* the first that has not begun */
};

/* The scans that one run takes on. */
struct round {
    struct scan **scans;
    size_t count;
    bool is_open[READER_MAX_HEADS];
    struct head heads[READER_MAX_HEADS]; /* of those that are open and have bytes to show, in order */
    size_t head_count;
};

static void open_ahead(struct file_batch *batch, struct reader *reader)
{
    const struct place *places[READER_MAX_HEADS] = {0};
    struct object *objects[READER_MAX_HEADS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct scan *scan = batch->scans[i];
        places[count] = &scan->place;
        objects[count] = &scan->object;
        count += scan->outcome.status == STATUS_OK;
    }
    reader_open_objects(reader, places, objects, count);
}

/* Stops at a turn's worth of work, or at a file that needs tasks of its own. */
static void open_files(struct round *round, size_t available, const struct job *job, struct worker *worker)
{
    uint64_t room_bytes = job->slice_bytes < SCAN_SMALL_BYTES ? job->slice_bytes : SCAN_SMALL_BYTES;
    uint64_t until_ns = clock_now_ns() + POOL_TURN_NS;
    for (uint64_t bytes = 0; round->count < available && bytes < room_bytes;) {
        struct scan *scan = round->scans[round->count];
        bool is_quick = scan->object.is_open; /* it was opened ahead, so the clock need not be read */
        bool is_open = scan_open(scan);
        if (is_open && scan->object.is_remote) {
            arrival_start(scan, worker);
            round->scans[round->count] = NULL;
            is_open = false;
        }
        round->is_open[round->count++] = is_open;
        if (is_open && scan_head_size(scan) > 0)
            round->heads[round->head_count++] =
                (struct head){&scan->object, scan_head_size(scan), &scan->outcome, {0}};
        if (is_open)
            bytes += scan->object.is_sized ? scan->object.size : room_bytes;
        if (!is_quick && clock_now_ns() >= until_ns)
            break;
    }
}

static void count_files(struct round *round, struct worker *worker)
{
    const struct head *head = round->heads;
    for (size_t i = 0; i < round->count; i++) {
        struct scan *scan = round->scans[i];
        if (round->is_open[i] &&
            scan_count(scan, worker, scan_head_size(scan) > 0 ? head++->bytes : (struct bytes){0}))
            round->scans[i] = NULL;
    }
}

static void finish_files(const struct round *round, struct reader *reader)
{
    struct object *objects[READER_MAX_HEADS];
    size_t count = 0;
    for (size_t i = 0; i < round->count; i++) {
        if (round->scans[i] && round->is_open[i]) {
            scan_remember(round->scans[i]);
            objects[count++] = &round->scans[i]->object;
        }
    }
    reader_close_objects(reader, objects, count);
    for (size_t i = 0; i < round->count; i++) {
        if (round->scans[i])
            scan_finish(round->scans[i]);
    }
}

static enum task_state run_batch(struct task *task, struct worker *worker)
{
    struct file_batch *batch = (struct file_batch *)task;
    struct round round = {.scans = batch->scans + batch->next};
    struct job *job = (struct job *)task->group;
    if (batch->count > 0 && event_stream_must_pause(*round.scans, NULL))
        return TASK_BLOCKED;
    /* Not where each of many jobs would hold those files open from turn to turn. */
    if (batch->next == 0 && !job->engine->settings.runs_many_jobs && !stop_check(&job->stop, NULL))
        open_ahead(batch, worker_reader(worker));
    open_files(&round, batch->count - batch->next, job, worker);
    reader_peek_heads(worker_reader(worker), round.heads, round.head_count);
    count_files(&round, worker);
    finish_files(&round, worker_reader(worker));
    batch->next += round.count;
    if (batch->next < batch->count)
        return TASK_AGAIN;
    free(batch);
    return TASK_DONE;
}

struct handout {
    struct file_batch *batches[MAX_BATCHES];
    size_t count;
    const struct directory *last_directory;
    size_t directories;
};

static bool has_enough_remote_scans(const struct job *job)
{
    return job->remote_scans > 0 && job->remote_scans >= job->fetching.fetcher->most_open;
}

/* It is woken for a batch of them at a time. */
void walker_end_remote_scan(struct job *job)
{
    size_t most = job->fetching.fetcher->most_open;
    if (job->remote_scans-- == most - MIN(most / 8, READER_MAX_HEADS))
        task_wake(&job->task);
}

static bool is_full(const struct job *job, const struct handout *handout)
{
    if (handout->count == 0)
        return false;
    bool is_last = handout->count == MAX_BATCHES || handout->count == 2 * job->engine->settings.threads;
    return handout->directories == MAX_DIRECTORIES || has_enough_remote_scans(job) ||
           (is_last && handout->batches[handout->count - 1]->count == job->engine->file_batch_size);
}

/* NULL when out of memory. */
static struct file_batch *batch_with_room(const struct job *job, struct handout *handout)
{
    if (handout->count > 0 && handout->batches[handout->count - 1]->count < job->engine->file_batch_size)
        return handout->batches[handout->count - 1];
    struct file_batch *batch = malloc(sizeof *batch);
    if (batch) {
        *batch = (struct file_batch){.task.run = run_batch};
        handout->batches[handout->count++] = batch;
    }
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
    if (query->shard.count)
        job->listing += place_version_digest(&entry->place);
    if (query->shard.count && !is_sharded) {
        job->listing += shard_digest(entry->place.path, entry->outcome.status, entry->size, false);
        is_sharded = entry->hides_files;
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
    if (entry->place.fetching)
        job->remote_scans++;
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
    bool must_end = job->reorder.is_held && stop_check(&job->stop, NULL);
    if ((!must_end && reorder_is_full(&job->reorder, NULL)) ||
        job->paused_streams >= engine->settings.threads || has_enough_remote_scans(job))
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
    } while ((step == WALK_ENTRY || step == WALK_AGAIN) && !is_full(job, &handout) &&
             clock_now_ns() < until_ns);
    if (step == WALK_WAITING && handout.count == 0)
        return TASK_BLOCKED;

    /* It ends as one task and joins again as another, which lets it choose its place. */
    hand_out(worker, &handout, step == WALK_END ? NULL : task);
    return TASK_DONE;
}
