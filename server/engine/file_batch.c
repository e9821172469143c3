/* Begins a few scans together. Runs on one worker at a time. */
#include "server/engine/file_batch.h"

#include <stdlib.h>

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
    struct file *files[READER_MAX_HEADS];
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct scan *scan = batch->scans[i];
        if (scan->outcome.status == STATUS_OK && scan->place.directory && !scan->place.is_link) {
            places[count] = &scan->place;
            files[count++] = &scan->file;
        }
    }
    int descriptors[READER_MAX_HEADS];
    reader_open_entries(reader, places, descriptors, count);
    for (size_t i = 0; i < count; i++)
        files[i]->descriptor = descriptors[i];
}

/* Stops at a turn's worth of work, or at a file that needs tasks of its own. */
static void open_files(struct round *round, size_t available, const struct job *job)
{
    uint64_t room_bytes = job->slice_bytes < SCAN_SMALL_BYTES ? job->slice_bytes : SCAN_SMALL_BYTES;
    uint64_t until_ns = clock_now_ns() + POOL_TURN_NS;
    for (uint64_t bytes = 0; round->count < available && bytes < room_bytes;) {
        struct scan *scan = round->scans[round->count];
        bool is_quick = scan->file.descriptor >= 0; /* it was opened ahead, so the clock need not be read */
        bool is_open = round->is_open[round->count++] = scan_open(scan);
        if (is_open && scan_head_size(scan) > 0)
            round->heads[round->head_count++] =
                (struct head){&scan->file, scan_head_size(scan), &scan->outcome, {0}};
        if (is_open)
            bytes += scan->file.is_sized ? scan->file.end - scan->file.start : room_bytes;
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
    struct file *files[READER_MAX_HEADS];
    size_t file_count = 0;
    for (size_t i = 0; i < round->count; i++) {
        if (round->scans[i] && round->is_open[i]) {
            scan_remember(round->scans[i]);
            files[file_count++] = &round->scans[i]->file;
        }
    }
    reader_close_files(reader, files, file_count);
    for (size_t i = 0; i < round->count; i++) {
        if (round->scans[i])
            scan_finish(round->scans[i]);
    }
}

static enum task_state run(struct task *task, struct worker *worker)
{
    struct file_batch *batch = (struct file_batch *)task;
    struct round round = {.scans = batch->scans + batch->next};
    struct job *job = (struct job *)task->group;
    /* Not where each of many jobs would hold those descriptors from turn to turn. */
    if (batch->next == 0 && !job->engine->settings.runs_many_jobs && !stop_check(&job->stop, NULL))
        open_ahead(batch, worker_reader(worker));
    open_files(&round, batch->count - batch->next, job);
    reader_peek_heads(worker_reader(worker), round.heads, round.head_count);
    count_files(&round, worker);
    finish_files(&round, worker_reader(worker));
    batch->next += round.count;
    if (batch->next < batch->count)
        return TASK_AGAIN;
    free(batch);
    return TASK_DONE;
}

struct file_batch *file_batch_new(void)
{
    struct file_batch *batch = malloc(sizeof *batch);
    if (batch)
        *batch = (struct file_batch){.task.run = run};
    return batch;
}
