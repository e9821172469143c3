/* Pulls a file through its decoders into a stream counter, and waits when memory or the order of rows makes
 * it. Runs on one worker at a time. */
#include "server/engine/stream.h"

#include <errno.h>
#include <stdlib.h>

#include "server/decode/unpack.h"
#include "server/engine/indexed_times.h"
#include "server/engine/range_job.h"
#include "server/engine/sorted.h"
#include "server/engine/stream_counter.h"
#include "server/execute/profile.h"
#include "server/input/file_source.h"

/* What a stream holds beside its decoders: a block of output, its input, and what its layers look ahead. */
#define STREAM_BYTES (4 * STREAM_BLOCK_BYTES)
/* How far a full reorder buffer may stretch while an earlier file waits for the memory that this one holds.
 */
#define STRETCHED_REORDER_BYTES (256 * MIB)

struct stream {
    struct task task;
    struct scan *scan;
    struct file_source input;
    struct unpack_settings settings;
    struct unpack *unpack;          /* NULL with --raw, and for a range that is in memory */
    struct stream_counter *counter; /* NULL until the stream has its memory */
    struct reservation memory;
    struct waiter waiter; /* for any memory to be released */
    bool has_raw_row, is_starved, is_paused, is_between_rows;

    bool is_in_member;
    uint64_t given_bytes;
    uint64_t counted_bytes; /* of the row in hand */
    const char *format;     /* of the row in hand */
    struct sorted_watch sorted;
    bool is_cut_short; /* by --fields, --sorted or the end of a range */

    const struct range_request *range; /* or NULL */
    struct bytes unsifted;             /* the last of the given bytes, which may lie in it or before it */

    struct unpack_step step;
    bool is_ending_row; /* `step` ends a row, of which helpers may still have blocks */
};

/* What the next call of advance() should wait for. */
enum stream_need {
    STREAM_NEEDS_NOTHING,
    STREAM_NEEDS_MEMORY,
    STREAM_NEEDS_ITS_TURN, /* in the order of rows */
    STREAM_IS_DONE
};

/* It waits only while another stream is open, whose end will make room. */
static bool reserve_memory(struct stream *stream)
{
    struct job *job = stream->scan->job;
    uint64_t bytes = STREAM_BYTES + (stream->scan->file.is_direct ? READER_BUFFER_BYTES : 0);
    if (!reservation_resize(&stream->memory, bytes) && job->engine->open_streams > 0 &&
        !stop_check(&job->stop, NULL))
        return false;
    (void)reservation_record(&stream->memory, bytes);
    job->engine->open_streams++;
    return true;
}

static void begin_range(struct stream *stream)
{
    const struct range_request *range = stream->range;
    if (range->profile || !plan_events(range->plan))
        stream_counter_resume(stream->counter, &range->from);
    stream->unsifted = range->last_bytes;
    stream->given_bytes = range->last_bytes.size > 0 ? range->to : 0;
}

static bool open_layers(struct stream *stream)
{
    struct scan *scan = stream->scan;
    struct job *job = scan->job;
    struct engine *engine = job->engine;
    struct helpers *helpers = engine->settings.threads > 1 ? pool_helpers(engine->pool) : NULL;
    stream->settings = (struct unpack_settings){job->request.query->limits,
                                                &engine->decoders,
                                                &job->stop,
                                                helpers,
                                                content_options_of(job->request.query),
                                                &scan->file};
    stream->counter = stream_counter_new(scan, helpers);
    if (!stream->counter || !file_source_init(&stream->input, &scan->file, &job->stop))
        return false;
    stream_counter_name_row(stream->counter, (struct bytes){0},
                            scan->file.is_sized ? scan->file.opened.st_mtim.tv_sec : 0);
    if (stream->range)
        begin_range(stream);
    if (job->request.query->raw || stream->unsifted.size > 0)
        return true;
    stream->unpack = unpack_new(&stream->input.source, bytes_of(scan->place.path), &stream->settings);
    if (stream->unpack && scan->wants_points)
        unpack_collect(stream->unpack, &scan->points);
    return stream->unpack != NULL;
}

/* Left until its first turn, so that a stream that waits for one holds no buffers. */
static enum stream_need begin(struct stream *stream)
{
    if (!reserve_memory(stream))
        return STREAM_NEEDS_MEMORY;
    if (open_layers(stream))
        return STREAM_NEEDS_NOTHING;
    outcome_set_errno(&stream->scan->outcome, ENOMEM);
    if (stream->range)
        range_job_worsen(stream->scan->job->request.range, RANGE_FAILED);
    scan_end_row(stream->scan, (struct bytes){0}, RESULT_NO_FORMAT);
    return STREAM_IS_DONE;
}

static void finish(struct stream *stream)
{
    struct scan *scan = stream->scan;
    struct engine *engine = scan->job->engine;
    wait_list_remove(quota_releases(quota_top()), &stream->waiter);
    if (stream->unpack)
        unpack_free(stream->unpack);
    sorted_watch_reset(&stream->sorted);
    stream_counter_free(stream->counter);
    file_source_fini(&stream->input);
    engine->open_streams--;
    reservation_release(&stream->memory);
    free(stream);
    scan_finish(scan);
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

static void end_row(struct stream *stream)
{
    struct scan *scan = stream->scan;
    const struct unpack_step *step = &stream->step;
    struct ranked_outcome ranked = {0};
    ranked_outcome_add(&ranked, &step->outcome, 0);
    sorted_watch_reset(&stream->sorted);
    stream_counter_end_row(stream->counter, &ranked);
    scan->outcome = ranked.outcome;
    scan->doubts = step->doubts;
    scan->text = (struct byte_range){step->hole_bytes, step->hole_bytes + stream->counted_bytes};
    stream->counted_bytes = 0;
    scan->is_cacheable = scan->is_cacheable && !step->is_live;
    /* Each append to a journal rewrites its header, which must not pass for a rotation. */
    if (step->is_live)
        scan->file.sample_size = 0;
    scan_end_row(scan, step->member, step->format);
    scan_send_rows(scan);
    stream->is_ending_row = false;
    stream->is_between_rows = step->member.data != NULL;
}

/* The walker waits for fewer streams to be paused, and a paused archive goes on once another is starved. */
static void set_waiting(struct stream *stream, bool is_paused, bool is_starved)
{
    struct job *job = stream->scan->job;
    bool may_free_others = (stream->is_paused && !is_paused) || (!stream->is_starved && is_starved);
    if (is_paused != stream->is_paused)
        job->paused_streams += is_paused ? 1 : SIZE_MAX;
    if (is_starved != stream->is_starved)
        job->starved_streams += is_starved ? 1 : SIZE_MAX;
    stream->is_paused = is_paused;
    stream->is_starved = is_starved;
    if (may_free_others)
        job_wake(job);
}

/* An archive that is ahead pauses when the reorder buffer is full. It goes on if another file of the job is
 * starved, since the reorder buffer may wait for that file, and that file for this one's memory. */
static bool must_pause(struct stream *stream)
{
    struct job *job = stream->scan->job;
    if (!stream->is_between_rows || !reorder_is_full(&job->reorder, stream->scan->slot) ||
        stop_check(&job->stop, NULL))
        return false;
    if (job->starved_streams == 0)
        return true;
    if (job->reorder.held_bytes > (job->reorder.is_short_of_memory ? REORDER_BYTES : STRETCHED_REORDER_BYTES))
        job_cancel(job,
                   "too many rows wait for a file that needs memory; raise --decoder-budget or --max-memory");
    return false;
}

/* --fields needs only a sample, and --sorted nothing after its window, though an archive has to be read on to
 * its next member. */
static bool has_enough(const struct stream *stream)
{
    bool has_sample =
        stream->scan->job->request.query->events.lists_fields && stream->given_bytes >= PROFILE_SAMPLE_BYTES;
    return !stream->is_in_member && (has_sample || stream->sorted.has_ended);
}

static struct content_doubts doubts_so_far(const struct stream *stream)
{
    return stream->unpack ? unpack_doubts(stream->unpack) : (struct content_doubts){0};
}

/* A range is one row, which ends at the first failure. */
static enum unpack_event next_step_in_range(struct stream *stream, struct unpack_step *step)
{
    const struct range_request *range = stream->range;
    bool wants_more = stream->given_bytes < range->to;
    *step = (struct unpack_step){0};
    enum unpack_event event =
        wants_more ? unpack_next(stream->unpack, stream_counter_output(stream->counter), step) : UNPACK_DONE;
    bool is_refused = range->on_step && !range->on_step(range->context, event, step);
    bool has_failed = is_refused || (event == UNPACK_ROW && !status_is_complete(step->outcome.status));
    if (!has_failed && event != UNPACK_DONE)
        return event == UNPACK_WAIT ? UNPACK_WAIT : UNPACK_DATA;
    if (has_failed)
        range_job_worsen(stream->scan->job->request.range, RANGE_FAILED);
    else if (wants_more && range->to != RANGE_TO_END)
        file_set_shrunk(&step->outcome);
    stream->is_cut_short = true;
    return UNPACK_ROW;
}

/* Gives the counter the first of the unsifted bytes that lie in the range or in its lead. */
static void give_piece(struct stream *stream)
{
    uint64_t offset = stream->given_bytes - stream->unsifted.size, end = stream->range->to;
    struct byte_range piece = cursor_next_piece(&stream->range->from, offset);
    end = piece.to < end ? piece.to : end;
    struct bytes rest = piece.from < end && piece.from < stream->given_bytes
                            ? bytes_after(stream->unsifted, piece.from - offset)
                            : (struct bytes){0};
    struct bytes data = bytes_first(rest, end - piece.from);
    stream->unsifted = bytes_after(rest, data.size);
    stream_counter_skip_to(stream->counter, piece.from);
    stream_counter_give(stream->counter, data);
}

static enum unpack_event next_step(struct stream *stream, struct unpack_step *step)
{
    if (stream->is_cut_short)
        return UNPACK_DONE;
    if (stream->range)
        return next_step_in_range(stream, step);
    if (has_enough(stream)) {
        *step = (struct unpack_step){.format = stream->format,
                                     .hole_bytes = step->hole_bytes,
                                     .doubts = doubts_so_far(stream),
                                     .is_live = !stream->sorted.has_ended};
        stream->is_cut_short = true;
        return UNPACK_ROW;
    }
    return stream->unpack ? unpack_next(stream->unpack, stream_counter_output(stream->counter), step)
                          : pull_raw(stream, step);
}

static void give(struct stream *stream, const struct unpack_step *step)
{
    stream->given_bytes += step->data.size;
    if (stream->range) {
        stream->unsifted = step->data;
        return;
    }
    if (step->starts_row) {
        stream->is_in_member = step->member.data != NULL;
        stream->format = step->format;
        if (stream->is_in_member)
            indexed_times_give_up(stream->scan);
        stream_counter_name_row(stream->counter, step->member, step->mtime);
        stream->sorted.has_ended = stream->is_in_member && sorted_is_too_old(stream->scan, step->mtime);
        if (stream->sorted.has_ended)
            sorted_warn_too_old(stream->scan);
    }
    struct bytes counted =
        sorted_watch_pass(&stream->sorted, stream->scan, stream_counter_profile(stream->counter), step->data);
    stream->counted_bytes += counted.size;
    stream_counter_give(stream->counter, counted);
}

static enum stream_need pull(struct stream *stream)
{
    if (must_pause(stream))
        return STREAM_NEEDS_ITS_TURN;
    stream->is_between_rows = false;
    struct unpack_step *step = &stream->step;
    enum unpack_event event = next_step(stream, step);
    if (event == UNPACK_DATA)
        give(stream, step);
    stream->is_ending_row = event == UNPACK_ROW;
    return event == UNPACK_WAIT   ? STREAM_NEEDS_MEMORY
           : event == UNPACK_DONE ? STREAM_IS_DONE
                                  : STREAM_NEEDS_NOTHING;
}

/* One short step. */
static enum stream_need advance(struct stream *stream)
{
    if (!stream->counter)
        return begin(stream);
    if (stream_counter_is_behind(stream->counter))
        stream_counter_step(stream->counter);
    else if (stream->unsifted.size > 0)
        give_piece(stream);
    else if (!stream->is_ending_row)
        return pull(stream);
    else if (stream_counter_drain(stream->counter))
        end_row(stream);
    return STREAM_NEEDS_NOTHING;
}

static void on_release(struct waiter *waiter)
{
    const struct stream *stream = (const struct stream *)((char *)waiter - offsetof(struct stream, waiter));
    job_wake(stream->scan->job);
}

static enum task_state run(struct task *task, struct worker *worker)
{
    struct stream *stream = (struct stream *)task;
    do {
        stream->input.reader = worker_reader(worker);
        enum stream_need need = advance(stream);
        set_waiting(stream, need == STREAM_NEEDS_MEMORY || need == STREAM_NEEDS_ITS_TURN,
                    need == STREAM_NEEDS_MEMORY);
        if (need == STREAM_IS_DONE) {
            finish(stream);
            return TASK_DONE;
        }
        if (need == STREAM_NEEDS_ITS_TURN ||
            (need == STREAM_NEEDS_MEMORY &&
             !wait_list_add(quota_releases(stream->memory.quota), &stream->waiter)))
            return TASK_BLOCKED;
    } while (!worker_should_yield(worker));
    return TASK_AGAIN;
}

/* A small file is soon done, so it need not wait for one of the large ones to end. */
static struct quota *quota_for(const struct scan *scan)
{
    struct engine *engine = scan->job->engine;
    bool is_small = scan->file.is_sized && scan->file.end - scan->file.start <= SCAN_SMALL_BYTES;
    return is_small ? &engine->small_streams : &engine->large_streams;
}

bool stream_start(struct scan *scan, struct worker *worker)
{
    struct stream *stream = malloc(sizeof *stream);
    if (!stream) {
        outcome_set_errno(&scan->outcome, ENOMEM);
        return false;
    }
    *stream = (struct stream){.task.run = run,
                              .scan = scan,
                              .format = RESULT_PLAIN_FORMAT,
                              .range = scan->job->request.range ? &scan->job->request.range->request : NULL,
                              .memory.quota = quota_for(scan),
                              .waiter.on_wake = on_release};
    worker_add_first(worker, &stream->task);
    return true;
}
