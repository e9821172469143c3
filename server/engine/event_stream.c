/* Sends a tally's examples through the reorder buffer, and numbers their lines as they leave it. Runs on
 * workers. */
#include "server/engine/event_stream.h"

#define DUE_BYTES (512 * KIB)

struct reorder_slot *event_stream_take_slot(struct scan *scan)
{
    if (!job_streams_examples(scan->job))
        return NULL;
    struct reorder_slot *slot = reorder_open_before(&scan->job->reorder, scan->slot, 0);
    if (!slot)
        job_lose_rows(scan->job);
    return slot;
}

void event_stream_close_slot(struct scan *scan, struct reorder_slot *slot)
{
    if (slot)
        (void)reorder_add(&scan->job->reorder, slot, (struct bytes){0}, true);
}

static struct examples *examples_of(const struct tally *tally)
{
    struct aggregate *held = tally_held_counts(tally);
    return held ? aggregate_examples(held) : NULL;
}

bool event_stream_is_due(const struct tally *tally)
{
    const struct examples *examples = examples_of(tally);
    return examples && examples->stream.size >= DUE_BYTES;
}

void event_stream_send(struct scan *scan, struct reorder_slot *slot, struct tally *tally)
{
    struct job *job = scan->job;
    if (!job_streams_examples(job))
        return;
    /* A failure stays in the tally, and so comes to its row. */
    struct buffer *records = &examples_of(tally)->stream;
    if (records->failed || scan->has_sent_examples) {
        buffer_truncate(records, 0);
        return;
    }
    struct reorder_slot *piece =
        reorder_open_before(&job->reorder, slot ? slot : scan->slot, scan->member.size);
    if (!piece) {
        job_lose_rows(job);
        return;
    }
    piece->span = tally_span(tally);
    piece->hole_bytes = scan->text.from;
    reorder_give_examples(&job->reorder, piece, scan->member, records);
}

void event_stream_end_span(struct scan *scan, struct reorder_slot *slot, struct tally *tally)
{
    if (!job_streams_examples(scan->job))
        return;
    tally_finish_sinks(tally);
    event_stream_send(scan, slot, tally);
}

bool event_stream_must_pause(struct scan *scan, const struct reorder_slot *slot)
{
    struct job *job = scan->job;
    return job_streams_examples(job) && reorder_is_full(&job->reorder, slot ? slot : scan->slot) &&
           !stop_check(&job->stop, NULL);
}

/* A span's lines have numbers if all the spans before it were counted. */
static void follow_lines(struct streamed_lines *lines, const struct reorder_slot *slot)
{
    const struct extent *span = &slot->span, *last = &lines->span;
    bool is_same_file = slot->order == lines->order;
    if (span->start == 0) {
        *lines = (struct streamed_lines){.are_known = true};
    } else if (!is_same_file || span->start != last->start) {
        lines->are_known &= is_same_file && span->start == last->end;
        lines->before += last->newlines;
    }
    lines->order = slot->order;
    lines->span = *span;
}

void event_stream_emit(void *context, const struct reorder_slot *slot, struct bytes sent)
{
    struct job *job = context;
    follow_lines(&job->lines, slot);
    if (sent.size == 0)
        return;
    job->summary.has_streamed = true;
    const struct origin origin = {slot->order, .path = {(const uint8_t *)slot->path, slot->path_size},
                                  .member = slot->member};
    job->request.on_examples(
        job->request.context,
        (struct example_run){origin, slot->hole_bytes, job->lines.are_known, job->lines.before, sent});
}
