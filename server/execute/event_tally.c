/* Takes a content from pieces of bytes to batches of events. Runs on whichever thread holds the tally. */
#include "server/execute/event_tally.h"

#include <stdlib.h>

#include "server/execute/pipeline.h"
#include "server/match/line_cutter.h"

/* An event's start is looked for in this many lines at either end of a stream's block. */
#define MAX_LINES_TO_A_START 1000

/* In the order in which a tally passes through them. */
enum phase {
    PHASE_IDLE,
    PHASE_SAMPLING, /* a stream's first bytes wait until they are enough for a profile */
    PHASE_INSIDE,
    PHASE_LAST_LINE, /* past the span's end, in a line that began before it */
    PHASE_OVERRUN,   /* past that line, in an event that began before it */
    PHASE_ENDED
};

struct event_tally {
    struct pipeline pipeline;
    struct line_cutter cutter;
    uint64_t reader_limit; /* the --max-line that the pipeline's reader was made for */
    struct reservation memory;
    enum phase phase;

    /* A stream's own. */
    struct buffer sample, names;
    struct content content;
    struct content_profile *profile;

    /* The span. Its lines are numbered from 1. */
    uint64_t start, end, newlines, next_line;
    uint64_t lead_end; /* the lines before this are read again only to reopen events */
    bool seam_holds;
};

struct event_tally *event_tally_new(const struct event_plan *plan)
{
    struct event_tally *tally = calloc(1, sizeof *tally);
    if (tally && pipeline_init(&tally->pipeline, plan))
        return tally;
    event_tally_free(tally);
    return NULL;
}

void event_tally_free(struct event_tally *tally)
{
    if (!tally)
        return;
    if (tally->pipeline.batch.reader)
        layout_reader_free(tally->pipeline.batch.reader);
    pipeline_fini(&tally->pipeline);
    line_cutter_fini(&tally->cutter);
    buffer_fini(&tally->sample);
    buffer_fini(&tally->names);
    free(tally);
}

/* What grows with the input. Buffers and arenas reserve their own. */
static size_t grown_bytes(const struct event_tally *tally)
{
    const struct batch *batch = &tally->pipeline.batch;
    return batch->hits.capacity * sizeof *batch->hits.all +
           (batch->reader ? layout_reader_bytes(batch->reader) : 0);
}

size_t event_tally_size_bytes(const struct event_tally *tally)
{
    return sizeof *tally + pipeline_size_bytes(&tally->pipeline) + grown_bytes(tally);
}

bool event_tally_begin_job(struct event_tally *tally, const struct tally_job *job)
{
    struct pipeline *pipeline = &tally->pipeline;
    struct aggregate *aggregate = aggregate_new(job->schema, job->group_quota);
    if (!aggregate)
        return false;
    pipeline_begin_job(pipeline, job->schema, aggregate);
    pipeline->times = job->times;
    batch_begin_job(&pipeline->batch, job->query, job->stop);
    tally->reader_limit = job->query->limits.line_bytes;
    pipeline->batch.reader = layout_reader_new(pipeline->plan->layout, tally->reader_limit);
    return pipeline->batch.reader != NULL;
}

/* Drops all that was counted. */
static void reset(struct event_tally *tally)
{
    struct batch *batch = &tally->pipeline.batch;
    if (tally->pipeline.aggregate && tally->phase >= PHASE_INSIDE)
        pipeline_end_span(&tally->pipeline);
    if (tally->pipeline.aggregate)
        aggregate_clear(tally->pipeline.aggregate);
    tally->pipeline.profile = NULL;
    batch->outcome.status = STATUS_OK;
    batch->has_given_up = false;
    profile_free(tally->profile);
    tally->profile = NULL;
    tally->phase = PHASE_IDLE;
}

void event_tally_end_job(struct event_tally *tally)
{
    struct pipeline *pipeline = &tally->pipeline;
    reset(tally);
    aggregate_free(pipeline->aggregate);
    pipeline->aggregate = NULL;
    if (pipeline->batch.reader)
        layout_reader_free(pipeline->batch.reader);
    pipeline->batch.reader = NULL;
    line_cutter_fini(&tally->cutter);
    reservation_release(&tally->memory);
}

static enum block_role role_at(const struct event_tally *tally, uint64_t offset)
{
    return tally->phase == PHASE_OVERRUN ? BLOCK_OVERRUN
           : offset < tally->lead_end    ? BLOCK_LEAD
                                         : BLOCK_INSIDE;
}

/* The `lines` are the last bytes that the cutter has taken. */
static void split(struct event_tally *tally, struct bytes lines, uint64_t offset, bool is_last)
{
    struct pipeline *pipeline = &tally->pipeline;
    struct block block = {lines,
                          offset,
                          tally->next_line,
                          role_at(tally, offset),
                          is_last,
                          .dropped_bytes = tally->cutter.offset - offset - lines.size};
    for (const struct event_batch *events;
         !pipeline->batch.has_given_up && (events = layout_split(pipeline->batch.reader, &block));)
        pipeline_run(pipeline, events);
    tally->next_line = block.line;
}

static void refuse_long_event(struct event_tally *tally)
{
    outcome_set_shortage(&tally->pipeline.batch.outcome,
                         "a long event needs more memory than is left; raise --max-memory");
    batch_run_out_of_memory(&tally->pipeline.batch);
}

static void take_cut(struct event_tally *tally, const struct line_cut *cut, bool is_last)
{
    if (cut->kind == CUT_LINES || is_last)
        split(tally, cut->lines, cut->offset, is_last);
    if (cut->kind == CUT_LINES)
        return;
    tally->next_line++;
    if (tally->cutter.open.failed)
        refuse_long_event(tally);
    if (cut->kind == CUT_LONG_LINE && role_at(tally, cut->offset) == BLOCK_INSIDE)
        pipeline_leave_out(&tally->pipeline);
}

/* After each piece, before the thread may do other work. */
static void settle(struct event_tally *tally)
{
    struct batch *batch = &tally->pipeline.batch;
    batch_pause(batch);
    if (layout_failed(tally->pipeline.batch.reader))
        refuse_long_event(tally);
    size_t bytes = grown_bytes(tally);
    if (bytes != tally->memory.bytes && !reservation_record(&tally->memory, bytes) &&
        bytes > QUOTA_EVERYDAY_BYTES) {
        (void)reservation_fail(&tally->memory, "a long event", bytes, &batch->outcome);
        batch->has_given_up = true;
    }
}

static void feed_inside(struct event_tally *tally, struct bytes data)
{
    struct batch *batch = &tally->pipeline.batch;
    if (batch->layout->traits.takes_pieces) {
        tally->cutter.offset += data.size;
        split(tally, data, tally->cutter.offset - data.size, false);
        data.size = 0;
    }
    for (struct line_cut cut; !batch->has_given_up && line_cutter_next(&tally->cutter, &data, &cut);)
        take_cut(tally, &cut, false);
    tally->end = tally->cutter.offset;
    tally->newlines = tally->next_line - 1;
    settle(tally);
}

/* The extent comes last, since it numbers the lines of what is already there. */
static void close_span(struct event_tally *tally)
{
    if (tally->phase == PHASE_IDLE || tally->phase == PHASE_SAMPLING)
        return;
    struct batch *batch = &tally->pipeline.batch;
    pipeline_end_span(&tally->pipeline);
    if (tally->end > tally->start && !batch->has_given_up)
        aggregate_add_extent(tally->pipeline.aggregate, tally->start, tally->end, tally->newlines);
    tally->phase = PHASE_IDLE;
}

void event_tally_begin_span(struct event_tally *tally, const struct content_profile *profile, uint64_t offset,
                            bool is_at_line_start)
{
    struct pipeline *pipeline = &tally->pipeline;
    close_span(tally);
    if (profile != pipeline->profile)
        pipeline_begin_content(pipeline, profile);
    layout_begin(pipeline->batch.reader, profile->layout, offset == 0);
    line_cutter_begin(&tally->cutter, offset, is_at_line_start, tally->reader_limit);
    tally->phase = PHASE_INSIDE;
    tally->start = tally->end = offset;
    tally->newlines = tally->lead_end = 0;
    tally->next_line = 1;
    tally->seam_holds = true;
}

void event_tally_resume(struct event_tally *tally, const struct cursor *cursor)
{
    layout_resume(tally->pipeline.batch.reader, cursor);
    tally->lead_end = cursor->offset;
}

void event_tally_skip_to(struct event_tally *tally, uint64_t offset)
{
    line_cutter_begin(&tally->cutter, offset, true, tally->reader_limit);
}

struct cursor event_tally_suspend(struct event_tally *tally)
{
    tally->phase = PHASE_ENDED;
    return layout_cursor(tally->pipeline.batch.reader, tally->cutter.offset);
}

void event_tally_begin(struct event_tally *tally)
{
    reset(tally);
    buffer_truncate(&tally->sample, 0);
    tally->content = (struct content){0};
    tally->start = tally->end = tally->newlines = 0;
    tally->phase = PHASE_SAMPLING;
}

void event_tally_name_content(struct event_tally *tally, const struct content *content)
{
    buffer_truncate(&tally->names, 0);
    buffer_add(&tally->names, content->member);
    tally->content = *content;
    if (content->member.data)
        tally->content.member = buffer_text_bytes(&tally->names);
}

const struct content_profile *event_tally_profile(const struct event_tally *tally)
{
    return tally->profile;
}

/* `start` is the sample, and perhaps more. */
static void end_sampling(struct event_tally *tally, struct bytes start)
{
    struct batch *batch = &tally->pipeline.batch;
    tally->phase = PHASE_IDLE;
    if (!tally->sample.failed && !tally->names.failed)
        tally->profile = profile_new(tally->pipeline.plan, batch->query, &tally->content, start);
    if (!tally->profile) {
        batch_run_out_of_memory(batch);
        buffer_fini(&tally->sample);
        buffer_fini(&tally->names);
        tally->sample = tally->names = (struct buffer){0};
        return;
    }
    if (!batch->query->events.lists_fields) {
        event_tally_begin_span(tally, tally->profile, 0, true);
        feed_inside(tally, start);
    } else {
        pipeline_begin_content(&tally->pipeline, tally->profile);
        pipeline_run_sample(&tally->pipeline, start);
    }
}

/* Returns the bytes that the sample did not take. */
static struct bytes add_to_sample(struct event_tally *tally, struct bytes data)
{
    if (tally->sample.size == 0 && data.size >= PROFILE_SAMPLE_BYTES) {
        end_sampling(tally, data);
        return (struct bytes){0};
    }
    struct bytes taken = bytes_first(data, PROFILE_SAMPLE_BYTES - tally->sample.size);
    buffer_add(&tally->sample, taken);
    if (tally->sample.size == PROFILE_SAMPLE_BYTES || tally->sample.failed)
        end_sampling(tally, buffer_bytes(&tally->sample));
    return bytes_after(data, taken.size);
}

void event_tally_feed(struct event_tally *tally, struct bytes data)
{
    if (tally->phase == PHASE_SAMPLING)
        data = add_to_sample(tally, data);
    if (tally->phase == PHASE_INSIDE && data.size > 0)
        feed_inside(tally, data);
}

bool event_tally_in_event(const struct event_tally *tally)
{
    if (tally->phase < PHASE_INSIDE || tally->phase == PHASE_ENDED || tally->pipeline.batch.has_given_up)
        return false;
    if (tally->phase == PHASE_OVERRUN)
        return tally->seam_holds && layout_in_event(tally->pipeline.batch.reader);
    return line_cutter_is_open(&tally->cutter) || layout_in_event(tally->pipeline.batch.reader);
}

/* The seam is where the span's last line ends. It holds if the next span, which starts there knowing nothing,
 * will read what follows correctly. */
static void cross_seam(struct event_tally *tally)
{
    tally->seam_holds = tally->pipeline.batch.layout->traits.cut == LAYOUT_CUT_ANYWHERE ||
                        layout_seam_holds(tally->pipeline.batch.reader);
    tally->phase = PHASE_OVERRUN;
}

void event_tally_overrun(struct event_tally *tally, struct bytes data)
{
    if (!event_tally_in_event(tally))
        return;
    if (tally->phase == PHASE_INSIDE)
        tally->phase = PHASE_LAST_LINE;
    for (struct line_cut cut;;) {
        if (tally->phase == PHASE_LAST_LINE && !line_cutter_is_open(&tally->cutter))
            cross_seam(tally);
        if (!event_tally_in_event(tally) || !line_cutter_next(&tally->cutter, &data, &cut))
            break;
        take_cut(tally, &cut, false);
    }
    settle(tally);
}

static void end_pending_sample(struct event_tally *tally)
{
    if (tally->phase == PHASE_SAMPLING && tally->sample.size > 0)
        end_sampling(tally, buffer_bytes(&tally->sample));
}

void event_tally_end(struct event_tally *tally)
{
    end_pending_sample(tally);
    if (tally->phase < PHASE_INSIDE || tally->phase == PHASE_ENDED)
        return;
    struct line_cut cut = line_cutter_end(&tally->cutter);
    take_cut(tally, &cut, true);
    tally->phase = PHASE_ENDED;
    settle(tally);
}

/* `lines` are whole. These two give NULL if no event starts near that end. */
static const uint8_t *first_event_start(const struct layout_profile *layout, struct bytes lines)
{
    for (size_t tried = 0; lines.size > 0 && tried < MAX_LINES_TO_A_START; tried++) {
        const uint8_t *newline = memchr(lines.data, '\n', lines.size);
        struct bytes line = bytes_first(lines, newline ? (size_t)(newline + 1 - lines.data) : lines.size);
        if (layout_starts_event(layout, line))
            return line.data;
        lines = bytes_after(lines, line.size);
    }
    return NULL;
}

static const uint8_t *last_event_start(const struct layout_profile *layout, struct bytes lines)
{
    for (size_t tried = 0; lines.size > 0 && tried < MAX_LINES_TO_A_START; tried++) {
        const uint8_t *newline = memrchr(lines.data, '\n', lines.size - 1);
        struct bytes line = bytes_after(lines, newline ? (size_t)(newline + 1 - lines.data) : 0);
        if (layout_starts_event(layout, line))
            return line.data;
        lines.size -= line.size;
    }
    return NULL;
}

struct bytes event_tally_detachable(const struct event_tally *first, struct bytes next)
{
    const struct batch *batch = &first->pipeline.batch;
    /* A line above the limit is left out, and so starts no event. Only one tally sees an event's neighbours.
     */
    if (first->phase != PHASE_INSIDE || batch->has_given_up || batch->query->events.examples.context > 0 ||
        batch->layout->traits.cut != LAYOUT_CUT_ANYWHERE || next.size > first->reader_limit)
        return (struct bytes){0};
    const uint8_t *start = memchr(next.data, '\n', next.size), *end = memrchr(next.data, '\n', next.size);
    if (start == end)
        return (struct bytes){0};
    struct bytes lines = {start + 1, (size_t)(end - start)};
    if (batch->layout->single_lines)
        return lines;
    start = first_event_start(batch->layout, lines);
    end = last_event_start(batch->layout, lines);
    return start && end > start ? (struct bytes){start, (size_t)(end - start)} : (struct bytes){0};
}

void event_tally_begin_beside(struct event_tally *tally, const struct event_tally *first)
{
    reset(tally);
    pipeline_begin_content(&tally->pipeline, first->pipeline.profile);
}

void event_tally_jump(struct event_tally *tally, uint64_t offset)
{
    event_tally_end(tally);
    event_tally_begin_span(tally, tally->pipeline.profile, offset, true);
}

bool event_tally_has_problem(const struct event_tally *tally)
{
    return tally->pipeline.batch.outcome.status != STATUS_OK;
}

enum span_ending event_tally_close_span(struct event_tally *tally, struct outcome *outcome)
{
    struct batch *batch = &tally->pipeline.batch;
    if (tally->phase == PHASE_INSIDE && !line_cutter_is_open(&tally->cutter))
        cross_seam(tally);
    close_span(tally);
    outcome_adopt(outcome, &batch->outcome);
    batch->outcome.status = STATUS_OK;
    return batch->has_given_up                ? SPAN_GAVE_UP
           : !tally->seam_holds               ? SPAN_MISLEADS
           : layout_was_misled(batch->reader) ? SPAN_WAS_MISLED
                                              : SPAN_COUNTED;
}

void event_tally_finish_sinks(struct event_tally *tally)
{
    end_pending_sample(tally);
    pipeline_finish_sinks(&tally->pipeline);
}

struct extent event_tally_span(const struct event_tally *tally)
{
    return (struct extent){tally->start, tally->end, tally->newlines};
}

struct aggregate *event_tally_held_counts(const struct event_tally *tally)
{
    return tally->pipeline.aggregate;
}

void event_tally_collect(struct event_tally *tally, struct aggregate *aggregate, struct outcome *outcome)
{
    struct batch *batch = &tally->pipeline.batch;
    end_pending_sample(tally);
    close_span(tally);
    outcome_adopt(outcome, &batch->outcome);
    (void)aggregate_check(tally->pipeline.aggregate, outcome);
    aggregate_absorb(aggregate, tally->pipeline.aggregate);
}
