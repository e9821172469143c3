/* Pulls a file through its decoders into a tally. Runs on one worker at a time, which may lend the counting
 * of a block to an idle one while it decodes the next. */
#include "server/engine/stream.h"

#include <errno.h>
#include <stdlib.h>

#include "server/decode/unpack.h"
#include "server/input/file_source.h"

#define ROOM_BYTES (256 * KIB)
/* Below this, waking another worker for a block costs more than counting it. */
#define WORTH_LENDING_NS (30 * UINT64_C(1000))
/* How far a full reorder buffer may stretch while an earlier file waits for the memory that this one holds.
 */
#define STRETCHED_REORDER_BYTES (256 * MIB)

struct stream {
    struct task task;
    struct scan *scan;
    struct file_source input;
    struct unpack_settings settings;
    struct unpack *unpack; /* NULL with --raw */
    bool has_raw_row, is_starved, is_paused, is_between_rows;

    uint8_t *rooms[2]; /* the first is decoded into; the second is made when a block is first lent */
    struct subtask subtask;
    bool is_lent;

    /* The subtask's, while it is lent. */
    struct tally *tally;
    struct bytes unfed;
    uint64_t feed_ns; /* what the last slice took */
};

/* Left until its first turn, so that a stream that waits for one holds no buffers. */
static bool stream_init(struct stream *stream)
{
    struct scan *scan = stream->scan;
    struct job *job = scan->job;
    struct engine *engine = job->engine;
    struct helpers *helpers = engine->settings.threads > 1 ? pool_helpers(engine->pool) : NULL;
    stream->settings =
        (struct unpack_settings){job->request.query->limits, &engine->budget, &job->stop, helpers};
    stream->tally = scan_new_tally(scan, &scan->outcome);
    if (!stream->tally || !file_source_init(&stream->input, &scan->file, &job->stop))
        return false;
    tally_begin(stream->tally, TALLY_AT_START);
    if (job->request.query->raw)
        return true;
    stream->rooms[0] = malloc(ROOM_BYTES);
    stream->unpack = unpack_new(&stream->input.source, bytes_of(scan->place.path), &stream->settings);
    return stream->rooms[0] && stream->unpack;
}

static void stream_free(struct stream *stream)
{
    if (stream->unpack)
        unpack_free(stream->unpack);
    if (stream->tally)
        tally_free(stream->tally);
    file_source_fini(&stream->input);
    free(stream->rooms[0]);
    free(stream->rooms[1]);
    free(stream);
}

static void feed(struct stream *stream)
{
    uint64_t start_ns = clock_now_ns();
    job_feed(stream->scan->job, stream->tally, &stream->unfed);
    stream->feed_ns = clock_now_ns() - start_ns;
}

static void on_subtask(struct subtask *subtask)
{
    feed((struct stream *)((char *)subtask - offsetof(struct stream, subtask)));
}

/* Lends `unfed` if that pays. It must fit one slice, so that waiting for it is short. */
static void consider_lending(struct stream *stream)
{
    struct helpers *helpers = stream->settings.helpers;
    if (stream->unfed.size == 0 || stream->unfed.data != stream->rooms[0] ||
        stream->feed_ns < WORTH_LENDING_NS || stream->unfed.size > stream->scan->job->slice_bytes ||
        !helpers || !helpers->has_idle(helpers))
        return;
    uint8_t *spare = stream->rooms[1] ? stream->rooms[1] : malloc(ROOM_BYTES);
    if (!spare)
        return;
    stream->rooms[1] = stream->rooms[0];
    stream->rooms[0] = spare;
    stream->is_lent = true;
    helpers->offer(helpers, &stream->subtask);
}

/* The block may still be wholly or partly unfed afterwards. */
static void take_back(struct stream *stream)
{
    struct helpers *helpers = stream->settings.helpers;
    if (stream->is_lent && !helpers->reclaim(helpers, &stream->subtask))
        helpers->await(helpers, &stream->subtask);
    stream->is_lent = false;
}

static enum unpack_event pull_raw(struct stream *stream, struct unpack_step *step)
{
    struct source *source = &stream->input.source;
    if (stream->has_raw_row)
        return UNPACK_DONE;
    if (source->pull(source, (struct output_buffer){0}, &step->data) != PULL_END)
        return UNPACK_DATA;
    *step = (struct unpack_step){.format = RESULT_PLAIN_FORMAT, .outcome = source->outcome};
    stream->has_raw_row = true;
    return UNPACK_ROW;
}

/* A line that damage cut short is the content's last. One that a failure to read cut short has an end that
 * nobody has seen. */
static bool content_ends_here(enum status status)
{
    return status != STATUS_CANCELLED && status != STATUS_CHANGED && status != STATUS_UNREADABLE;
}

static void end_row(struct stream *stream, const struct unpack_step *step)
{
    struct scan *scan = stream->scan;
    outcome_adopt(&scan->outcome, &step->outcome);
    if (content_ends_here(scan->outcome.status))
        tally_end(stream->tally);
    tally_collect(stream->tally, scan->aggregate, &scan->outcome);
    tally_begin(stream->tally, TALLY_AT_START);
    scan_end_row(scan, step->member, step->format);
    scan_send_rows(scan);
    stream->is_between_rows = step->member.data != NULL;
}

static void set_waiting(struct stream *stream, bool is_paused, bool is_starved)
{
    struct job *job = stream->scan->job;
    if (is_paused != stream->is_paused)
        job->paused_streams += is_paused ? 1 : SIZE_MAX;
    if (is_starved != stream->is_starved)
        job->starved_streams += is_starved ? 1 : SIZE_MAX;
    stream->is_paused = is_paused;
    stream->is_starved = is_starved;
}

/* An archive that is ahead pauses when the reorder buffer is full. It goes on if another file of the job is
 * starved, since the reorder buffer may wait for that file, and that file for this one's memory. */
static bool must_pause(struct stream *stream)
{
    struct job *job = stream->scan->job;
    if (!stream->is_between_rows || !reorder_is_full(&job->reorder, stream->scan->slot) ||
        stop_check(&job->stop, NULL))
        return false;
    if (job->starved_streams > 0 && job->reorder.held_bytes > STRETCHED_REORDER_BYTES)
        stop_request(&job->stop, "too many rows wait for a file that needs memory; raise --decoder-budget");
    return job->starved_streams == 0;
}

static void finish(struct stream *stream)
{
    struct scan *scan = stream->scan;
    stream_free(stream);
    pool_retry_blocked(scan->job->engine->pool);
    scan_finish(scan);
}

static enum task_state run(struct task *task, struct worker *worker)
{
    struct stream *stream = (struct stream *)task;
    if (!stream->tally && !stream_init(stream)) {
        outcome_set_errno(&stream->scan->outcome, ENOMEM);
        scan_end_row(stream->scan, (struct bytes){0}, RESULT_NO_FORMAT);
        finish(stream);
        return TASK_DONE;
    }
    stream->input.reader = worker_reader(worker);
    do {
        if (!stream->is_lent && stream->unfed.size > 0) {
            feed(stream);
            if (stream->unfed.size > 0 && stop_check(&stream->scan->job->stop, &stream->scan->outcome))
                stream->unfed.size = 0;
            continue;
        }
        if (must_pause(stream)) {
            set_waiting(stream, true, false);
            return TASK_BLOCKED;
        }
        stream->is_between_rows = false;
        struct unpack_step step;
        struct output_buffer room = {stream->rooms[0], ROOM_BYTES};
        enum unpack_event event =
            stream->unpack ? unpack_next(stream->unpack, room, &step) : pull_raw(stream, &step);
        set_waiting(stream, event == UNPACK_WAIT, event == UNPACK_WAIT);
        take_back(stream);
        while (stream->unfed.size > 0)
            feed(stream);

        if (event == UNPACK_WAIT)
            return TASK_BLOCKED;
        if (event == UNPACK_DONE) {
            finish(stream);
            return TASK_DONE;
        }
        if (event == UNPACK_ROW) {
            end_row(stream, &step);
        } else {
            stream->unfed = step.data;
            consider_lending(stream);
        }
    } while (!worker_should_yield(worker));
    return TASK_AGAIN;
}

bool stream_start(struct scan *scan, struct worker *worker)
{
    struct stream *stream = malloc(sizeof *stream);
    if (!stream) {
        outcome_set_errno(&scan->outcome, ENOMEM);
        return false;
    }
    *stream = (struct stream){.task.run = run, .scan = scan, .subtask.run = on_subtask};
    worker_add_first(worker, &stream->task);
    return true;
}
