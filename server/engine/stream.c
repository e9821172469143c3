/* Pulls a file through its decoders into a stream counter, and waits when memory or the order of rows makes
 * it. Runs on one worker at a time. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "server/engine/event_stream.h"
#include "server/engine/indexed_times.h"
#include "server/engine/rounds.h"
#include "server/engine/sorted.h"
#include "server/engine/stream_counter.h"
#include "server/execute/profile.h"

/* What a stream holds beside its decoders and its input: a block of output, and what its layers look ahead.
 */
#define STREAM_BYTES (7 * STREAM_BLOCK_BYTES / 2)
/* How far a full reorder buffer may stretch while an earlier file waits for the memory that this one holds.
 */
#define STRETCHED_REORDER_BYTES (256 * MIB)

struct stream {
    struct task task;
    struct scan *scan;
    struct unpack *unpack;          /* NULL at first, and for a range that is in memory */
    struct stream_counter *counter; /* NULL until the stream has its memory */
    struct reservation memory;
    struct waiter waiter; /* for any memory to be released */
    bool is_starved, is_paused, is_between_rows;

    bool is_in_member;
    struct buffer member;  /* its name, if examples are streamed */
    const char *format;    /* of the row in hand */
    uint64_t text_bytes;   /* of that row, so far */
    struct bytes unsifted; /* the last of those, which may lie in the scan's range or before it */
    struct sorted_watch sorted;
    bool is_cut_short; /* by --fields, --sorted or the end of a range */

    struct unpack_step step;
    bool is_ending_row; /* `step` ends a row, of which helpers may still have blocks */
};

/* What the next call of advance() should wait for. */
enum stream_need {
    STREAM_NEEDS_NOTHING,
    STREAM_NEEDS_MEMORY,
    STREAM_NEEDS_INPUT,    /* from the network */
    STREAM_NEEDS_ITS_TURN, /* in the order of rows */
    STREAM_IS_DONE
};

/* Whether its examples must wait for those of an earlier file. */
static bool is_ahead(const struct stream *stream)
{
    struct scan *scan = stream->scan;
    return job_streams_examples(scan->job) && !reorder_has_turn(&scan->job->reorder, scan->slot);
}

/* It waits only while another stream is open, whose end will make room. Streams of examples end in order, so
 * the next never waits, and few start ahead of it, lest they pause with the memory that its decoders need. */
static bool reserve_memory(struct stream *stream)
{
    struct job *job = stream->scan->job;
    uint64_t bytes = STREAM_BYTES + object_source_bytes(&stream->scan->object);
    bool may_wait = job->engine->open_streams > 0 && !stop_check(&job->stop, NULL) &&
                    (!job_streams_examples(job) || is_ahead(stream));
    bool is_one_too_many =
        job_streams_examples(job) && job->engine->open_streams >= job->engine->settings.threads;
    if (may_wait && (is_one_too_many || !reservation_resize(&stream->memory, bytes)))
        return false;
    (void)reservation_record(&stream->memory, bytes);
    job->engine->open_streams++;
    return true;
}

/* Before a row's first bytes. `modified_s` is 0 if the content has no mtime. */
static void name_row(struct stream *stream, struct bytes member, int64_t modified_s)
{
    struct content content = {.path = bytes_of(stream->scan->place.path),
                              .member = member,
                              .modified_s = modified_s,
                              .hole_bytes = stream->scan->text.from};
    tally_name_content(stream_counter_tally(stream->counter), &content);
    if (!job_streams_examples(stream->scan->job))
        return;
    buffer_truncate(&stream->member, 0);
    buffer_add(&stream->member, member);
    stream->scan->member = member.data ? buffer_text_bytes(&stream->member) : member;
    if (stream->member.failed)
        job_lose_rows(stream->scan->job);
}

static bool open_layers(struct stream *stream)
{
    struct scan *scan = stream->scan;
    struct engine *engine = scan->job->engine;
    struct helpers *helpers = engine->settings.threads > 1 ? pool_helpers(engine->pool) : NULL;
    if (!(stream->counter = stream_counter_new(scan, helpers)))
        return false;
    name_row(stream, (struct bytes){0}, scan->object.is_sized ? scan->object.status.modified.tv_sec : 0);
    stream->unsifted = scan->range->last_bytes;
    if (stream->unsifted.size > 0) {
        stream->text_bytes = scan->range->to;
        return true;
    }
    struct unpack_settings settings = scan_unpack_settings(scan, helpers);
    settings.points = scan->wants_points ? &scan->points : NULL;
    stream->unpack = unpack_new(NULL, bytes_of(scan->place.path), &settings);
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
    scan_end_row(stream->scan, (struct bytes){0}, RESULT_NO_FORMAT);
    return STREAM_IS_DONE;
}

static void finish(struct stream *stream)
{
    struct scan *scan = stream->scan;
    struct engine *engine = scan->job->engine;
    wait_list_remove(quota_releases(quota_top()), &stream->waiter);
    unpack_free(stream->unpack);
    sorted_watch_reset(&stream->sorted);
    stream_counter_free(stream->counter);
    buffer_fini(&stream->member);
    engine->open_streams--;
    reservation_release(&stream->memory);
    free(stream);
    scan_finish(scan);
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
    scan->text = (struct byte_range){step->hole_bytes, step->hole_bytes + stream->text_bytes};
    stream->text_bytes = 0;
    if (step->is_live) {
        scan->is_cacheable = false;
        scan->job->remembering.has_unsettled_file = true;
        /* Each append to a journal rewrites its header, which must not pass for a rotation. */
        scan->object.sample_size = 0;
    }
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

/* An archive, or a stream of examples, that is ahead pauses when the reorder buffer is full. It goes on if
 * another file of the job is starved, since the reorder buffer may wait for that file, and that file for this
 * one's memory. */
static bool must_pause(struct stream *stream)
{
    struct job *job = stream->scan->job;
    if (!(stream->is_between_rows || job_streams_examples(job)) ||
        !reorder_is_full(&job->reorder, stream->scan->slot) || stop_check(&job->stop, NULL))
        return false;
    if (job->starved_streams == 0 || job->reorder.is_held)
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
        stream->scan->job->request.query->events.lists_fields && stream->text_bytes >= PROFILE_SAMPLE_BYTES;
    return !stream->is_in_member && (has_sample || stream->sorted.has_ended);
}

/* A range is one row, which ends at the first failure. */
static enum unpack_event next_step_in_range(struct stream *stream, struct unpack_step *step)
{
    const struct range_request *range = stream->scan->range;
    bool wants_more = stream->text_bytes < range->to;
    *step = (struct unpack_step){0};
    enum unpack_event event =
        wants_more ? unpack_next(stream->unpack, stream_counter_output(stream->counter), step) : UNPACK_DONE;
    bool is_refused = range->on_step && !range->on_step(range->context, event, step);
    step->starts_row = false;
    if (is_refused || (event == UNPACK_ROW && !status_is_complete(step->outcome.status)))
        stream->scan->ending = RANGE_FAILED;
    else if (event != UNPACK_DONE)
        return event == UNPACK_WAIT ? UNPACK_WAIT : UNPACK_DATA;
    else if (wants_more && range->to != RANGE_TO_END)
        object_set_shrunk(&step->outcome);
    stream->is_cut_short = true;
    return UNPACK_ROW;
}

/* Gives the counter the first of the unsifted bytes that lie in the range or in its lead. */
static void give_piece(struct stream *stream)
{
    uint64_t offset = stream->text_bytes - stream->unsifted.size;
    struct byte_range piece = cursor_next_piece(&stream->scan->range->from, offset);
    uint64_t end = MIN(piece.to, stream->scan->range->to);
    struct bytes rest = piece.from < end && piece.from < stream->text_bytes
                            ? bytes_after(stream->unsifted, piece.from - offset)
                            : (struct bytes){0};
    struct bytes data = bytes_first(rest, end - piece.from);
    stream->unsifted = bytes_after(rest, data.size);
    stream_counter_give(stream->counter, piece.from, data);
}

static enum unpack_event next_step(struct stream *stream, struct unpack_step *step)
{
    if (stream->is_cut_short)
        return UNPACK_DONE;
    if (stream->scan->job->request.range)
        return next_step_in_range(stream, step);
    if (has_enough(stream)) {
        *step = (struct unpack_step){.format = stream->format,
                                     .hole_bytes = step->hole_bytes,
                                     .doubts = unpack_doubts(stream->unpack),
                                     .is_live = !stream->sorted.has_ended};
        stream->is_cut_short = true;
        return UNPACK_ROW;
    }
    return unpack_next(stream->unpack, stream_counter_output(stream->counter), step);
}

static void give(struct stream *stream, const struct unpack_step *step)
{
    if (step->starts_row) {
        stream->is_in_member = step->member.data != NULL;
        stream->format = step->format;
        if (stream->is_in_member)
            indexed_times_give_up(stream->scan);
        stream->scan->text.from = step->hole_bytes;
        name_row(stream, step->member, step->mtime);
        stream->sorted.has_ended = stream->is_in_member && sorted_is_too_old(stream->scan, step->mtime);
        if (stream->sorted.has_ended)
            sorted_warn_too_old(stream->scan);
    }
    const struct tally *tally = stream_counter_tally(stream->counter);
    const struct content_profile *profile = tally_profile(tally);
    if (stream->scan->job->heading.schema.examples.order == ORDER_EARLIEST)
        rounds_bound_scan(stream->scan, aggregate_examples(tally_held_counts(tally)));
    stream->unsifted = sorted_watch_pass(&stream->sorted, stream->scan, profile, step->data);
    stream->text_bytes += stream->unsifted.size;
}

static enum stream_need pull(struct stream *stream)
{
    if (stream->scan->object.is_remote && !stream->is_cut_short && !has_enough(stream) &&
        !unpack_is_ready(stream->unpack, 0, task_waiter(&stream->task)))
        return stream_counter_drain(stream->counter) ? STREAM_NEEDS_INPUT : STREAM_NEEDS_NOTHING;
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
        return must_pause(stream) ? STREAM_NEEDS_ITS_TURN : begin(stream);
    /* A block that no helper has taken would hold up the examples after it. */
    if (!stream->is_ending_row && must_pause(stream))
        return stream_counter_drain(stream->counter) ? STREAM_NEEDS_ITS_TURN : STREAM_NEEDS_NOTHING;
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
        if (stream->unpack)
            unpack_set_reader(stream->unpack, worker_reader(worker));
        enum stream_need need = advance(stream);
        /* Examples are too many to pile up for the sake of a file that is itself ahead. */
        bool is_starved = need == STREAM_NEEDS_MEMORY && !is_ahead(stream);
        set_waiting(stream, need == STREAM_NEEDS_MEMORY || need == STREAM_NEEDS_ITS_TURN, is_starved);
        if (need == STREAM_IS_DONE) {
            finish(stream);
            return TASK_DONE;
        }
        if (need == STREAM_NEEDS_ITS_TURN || need == STREAM_NEEDS_INPUT ||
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
    bool is_small = scan->object.is_sized && scan->object.size <= SCAN_SMALL_BYTES;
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
                              .memory.quota = quota_for(scan),
                              .waiter.on_wake = on_release};
    worker_add_first(worker, &stream->task);
    return true;
}
