/* Counts a plain file in spans, or a gzip file that has resume points. Each task takes span after span from
 * the front of what is left, and may stop anywhere in one to give way. Runs on several workers at once. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "server/engine/event_stream.h"
#include "server/engine/indexed_times.h"
#include "server/engine/neighbours.h"
#include "server/engine/rounds.h"
#include "server/engine/rows.h"
#include "server/execute/profile.h"

/* Long spans keep the kernel's read-ahead working, and short ones at the end let the workers finish together.
 */
#define MIN_SPAN_BYTES MIB
#define MAX_SPAN_BYTES (64 * MIB)
#define MAX_REMOTE_SPAN_BYTES (2 * GIB)
/* A span's examples wait for those of the spans before it, in a reorder buffer that has room for a few times
 * this. So where many are streamed, a span is no longer. */
#define DENSE_SPAN_BYTES (2 * MIB)
#define SPARSE_SPAN_BYTES (16 * MIB)
#define FIRST_OVERRUN_BYTES (4 * KIB)
/* A remote span is fetched with this much more, so that its last event seldom needs another request. */
#define FETCHED_OVERRUN_BYTES (64 * KIB)

struct span {
    struct task task;
    struct span_set *set;
    struct tally *tally;
    struct outcome outcome;
    struct content_reader *gzip; /* or NULL */
    struct reorder_slot *slot;   /* for its examples, if they are streamed */
    bool is_sparse;              /* it has had too few of those to send any before its end */
    bool is_open, has_begun;
    struct prefetch prefetch;
    uint64_t at_hand;              /* how far it can read without waiting for the network */
    uint64_t start, position, end; /* the position passes the end while the last line is finished */
};

/* A file is counted in one pass, unless it grows, or a pass has to be repeated. */
struct pass {
    struct byte_range range;
    bool is_in_order;  /* it is one span, since its events cannot be told from the middle */
    bool is_kept;      /* it ends with the whole events of a growing file, and another counts the rest */
    bool has_open_end; /* in an earlier round */
};

/* The spans of one pass. The lock also guards the scan's ranges and aggregate. */
struct span_set {
    struct scan *scan;
    struct byte_range whole;
    bool needs_previous_byte;
    struct pass pass;
    uint64_t first_bytes;     /* that were left when it began */
    atomic_bool has_open_end; /* what is to be kept reaches into what may still be written */
    atomic_bool has_failed;
    atomic_bool needs_start; /* it met a line that may continue an event from before its range */

    pthread_mutex_t lock;
    struct ranked_outcome ranked;
    struct aggregate *parked; /* the events of tasks that have left, until another takes them to merge */
    bool has_spans, was_misread;
    size_t most_tasks, running;
    atomic_size_t started;
    struct span spans[];
};

/* Only a range's first byte tells where it lies, and so which resume point should end its span. */
static struct byte_range take_to_point(struct scan *scan, uint64_t bytes)
{
    struct byte_range range = ranges_take(&scan->ranges, 1, 1, &scan->job->stop);
    if (range.from == range.to || scan->ranges.current.from != range.to ||
        scan->ranges.current.to == range.to)
        return range;
    uint64_t end = resume_points_span_end(&scan->points, range.to, bytes);
    range.to = ranges_take(&scan->ranges, end - range.to, 1, &scan->job->stop).to;
    return range;
}

/* How much of the file lies between `position` and the cursor at which the count starts. */
static uint64_t lead_left(const struct span_set *set, uint64_t position)
{
    uint64_t end = set->whole.from + set->scan->range->from.offset;
    return end > position ? end - position : 0;
}

/* Each span of a remote object begins with a wait, so its tasks take equal shares in as few as may be. One
 * ends a little short of a whole number of requests, which leaves room for what is read around it. */
static uint64_t remote_span_bytes(const struct span_set *set, uint64_t request_bytes)
{
    uint64_t share = set->first_bytes / set->most_tasks;
    return roundup(share / (share / MAX_REMOTE_SPAN_BYTES + 1) + 2 * MIN_SPAN_BYTES, request_bytes) -
           MIN_SPAN_BYTES;
}

static uint64_t next_span_bytes(const struct span *span)
{
    const struct scan *scan = span->set->scan;
    if (span->set->pass.is_in_order)
        return INT64_MAX;
    uint64_t fair = ranges_most_bytes(&scan->ranges) / (2 * scan->job->engine->settings.threads);
    uint64_t seek_bytes = prefetch_seek_bytes(&scan->object);
    uint64_t bytes = seek_bytes > 0 ? remote_span_bytes(span->set, seek_bytes)
                                    : MIN(fair + MIN_SPAN_BYTES, MAX_SPAN_BYTES);
    if (!job_streams_examples(scan->job))
        return bytes;
    return MIN(bytes, span->is_sparse ? SPARSE_SPAN_BYTES : DENSE_SPAN_BYTES);
}

static bool take_span(struct span *span)
{
    struct span_set *set = span->set;
    pthread_mutex_lock(&set->lock);
    struct scan *scan = set->scan;
    uint64_t bytes = next_span_bytes(span);
    span->is_sparse = true;
    bytes += lead_left(set, scan->ranges.current.from);
    struct byte_range range = scan->points.is_usable
                                  ? take_to_point(scan, bytes)
                                  : ranges_take(&scan->ranges, bytes, MIN_SPAN_BYTES, &scan->job->stop);
    span->has_begun = false;
    span->start = span->position = range.from;
    span->end = range.to;
    span->is_open = span->position < span->end;
    span->slot = span->is_open ? event_stream_take_slot(scan) : NULL;
    set->has_spans = set->has_spans || span->is_open;
    pthread_mutex_unlock(&set->lock);
    return span->is_open;
}

/* Where the next read ends, once the position has passed the span's end. */
static uint64_t overrun_end(const struct span *span)
{
    return MIN(span->set->scan->object.size,
               span->position + FIRST_OVERRUN_BYTES + 4 * (span->position - span->end));
}

/* False if its task must sleep until its next bytes have come over the network. */
static bool is_at_hand(struct span *span)
{
    const struct span_set *set = span->set;
    struct waiter *waiter = task_waiter(&span->task);
    bool looks_back = !span->has_begun && set->needs_previous_byte && span->position > set->whole.from;
    struct byte_range range = {span->position - looks_back, span->end};
    if (!set->scan->object.is_remote || (set->scan->points.is_usable && !span->gzip))
        return true;
    if (span->gzip)
        return content_reader_is_ready(span->gzip, range.from, range.to, waiter);
    if (set->started == set->most_tasks)
        prefetch_deepen(&set->scan->object, set->most_tasks);
    range.to += FETCHED_OVERRUN_BYTES;
    if (span->position >= range.to)
        range.to = overrun_end(span);
    span->at_hand = prefetch_advance(&span->prefetch, &set->scan->object, range, waiter);
    return span->at_hand > range.from;
}

/* In a gzip file, it takes several calls to reach a span that lies far from a resume point. */
static void begin_span(struct span *span, struct reader *reader)
{
    struct scan *scan = span->set->scan;
    if (!span->tally && !(span->tally = scan_new_tally(scan, &span->outcome)))
        return;
    if (scan->points.is_usable && !span->gzip &&
        !(span->gzip = scan_new_content_reader(scan, &span->outcome)))
        return;
    uint64_t position = span->position;
    if (position - span->set->whole.from <= scan->range->from.offset) {
        tally_resume(span->tally, scan->profile, &scan->range->from);
        span->has_begun = true;
        return;
    }
    int previous = '\n';
    if (span->set->needs_previous_byte) {
        struct bytes byte =
            span->gzip ? content_reader_step(span->gzip, reader, position - 1, position, &span->outcome)
                       : reader_peek(reader, &scan->object, position - 1, position, &span->outcome);
        if (byte.size == 0 && span->gzip && span->outcome.status == STATUS_OK && !span->set->has_failed)
            return;
        previous = byte.size ? byte.data[0] : previous;
    }
    tally_begin_span(span->tally, scan->profile, position - span->set->whole.from, previous);
    span->has_begun = true;
}

static bool is_counted(const struct span *span)
{
    return span->position == span->set->whole.to ||
           (span->position >= span->end && !tally_in_line(span->tally));
}

/* Whether to leave the rest of `piece` unread. */
static bool feed_piece(struct span *span, struct worker *worker, struct bytes piece)
{
    struct job *job = span->set->scan->job;
    for (;;) {
        size_t size = piece.size;
        (span->position < span->end ? job_feed : job_overrun)(job, span->tally, &piece);
        span->position += size - piece.size;
        if (is_counted(span) || span->set->has_failed || stop_check(&job->stop, &span->outcome))
            return true;
        bool should_yield = worker_should_yield(worker);
        if (should_yield)
            reader_wind_down(worker_reader(worker));
        if (should_yield || piece.size == 0)
            return piece.size > 0 || event_stream_is_due(span->tally);
    }
}

/* Moves to the next part of the lead, or past it. Returns where to stop reading. */
static uint64_t skip_to_piece(struct span *span)
{
    const struct span_set *set = span->set;
    uint64_t offset = span->position - set->whole.from;
    struct byte_range piece = cursor_next_piece(&set->scan->range->from, offset);
    if (piece.from > offset)
        tally_skip_to(span->tally, piece.from);
    span->position = set->whole.from + piece.from;
    return set->whole.from + MIN(piece.to, span->end - set->whole.from);
}

/* Reads on, to the span's end or some way past it. False if what the tally saw cannot be trusted. */
static bool read_on(struct span *span, struct worker *worker)
{
    struct scan *scan = span->set->scan;
    struct reader *reader = worker_reader(worker);
    uint64_t to = lead_left(span->set, span->position) > 0 ? skip_to_piece(span) : span->end;
    if (span->position == span->set->whole.to)
        return true;
    if (span->position >= span->end)
        to = overrun_end(span);
    to = MIN(to, span->at_hand);
    /* A slow count gives way in the middle of a buffer, and what was read ahead would be read again. Examples
     * are sent only between buffers. */
    uint64_t slice_bytes = scan->job->slice_bytes;
    if (slice_bytes < READER_BUFFER_BYTES && (worker_has_rivals(worker) || job_streams_context(scan->job)))
        to = MIN(to, span->position + slice_bytes);
    reader_begin(reader, &scan->object, span->position, to);
    for (struct bytes piece; reader_next(reader, &piece, &span->outcome) && !feed_piece(span, worker, piece);)
        continue;
    return reader_end(reader, &span->outcome);
}

static bool decode_on(struct span *span, struct worker *worker)
{
    uint64_t to = span->position < span->end ? span->end : span->set->whole.to;
    struct bytes piece =
        content_reader_step(span->gzip, worker_reader(worker), span->position, to, &span->outcome);
    if (piece.size > 0)
        (void)feed_piece(span, worker, piece);
    return true;
}

/* A tally keeps its events from span to span, so an unsound span takes the earlier ones with it. */
static enum span_ending close_events(struct span *span, bool is_sound, struct outcome *outcome)
{
    if (is_sound)
        return tally_close_span(span->tally, outcome);
    tally_begin(span->tally, TALLY_AT_START);
    return SPAN_GAVE_UP;
}

/* Any span but the last, and any of a pass that is kept, ends as if another followed, which checks that one
 * could. */
static void reach_end(struct span *span)
{
    struct span_set *set = span->set;
    if ((set->pass.is_kept || span->end < set->whole.to) && !tally_in_line(span->tally))
        return;
    set->has_open_end = true;
    scan_reach_end(set->scan, span->tally);
}

static void close_span(struct span *span, bool is_sound)
{
    struct span_set *set = span->set;
    struct scan *scan = set->scan;
    bool has_counts = span->has_begun && is_sound;
    if (has_counts && span->position == set->whole.to)
        reach_end(span);
    if (has_counts)
        event_stream_end_span(scan, span->slot, span->tally);
    event_stream_close_slot(scan, span->slot);
    span->slot = NULL;
    span->is_open = false;

    if (span->outcome.status != STATUS_OK)
        set->has_failed = true;
    struct outcome of_tally = {0};
    enum span_ending ending =
        scan->profile && span->has_begun ? close_events(span, is_sound, &of_tally) : SPAN_COUNTED;
    if (ending == SPAN_WAS_MISLED && set->pass.is_in_order &&
        (scan->range->from.offset > 0 || set->pass.range.from > set->whole.from))
        set->needs_start = true;
    if (ending == SPAN_WAS_MISLED)
        ending = set->pass.is_in_order && !set->needs_start ? SPAN_COUNTED : SPAN_MISLEADS;
    if (ending != SPAN_COUNTED)
        set->has_failed = true;
    pthread_mutex_lock(&set->lock);
    set->was_misread |= ending == SPAN_MISLEADS && span->position >= span->end;
    if (has_counts && !scan->profile)
        tally_collect(span->tally, scan->aggregate, &of_tally);
    ranked_outcome_add(&set->ranked, &span->outcome, span->start);
    ranked_outcome_add(&set->ranked, &of_tally, span->start);
    pthread_mutex_unlock(&set->lock);
}

/* Large tables take long to merge, so tasks that leave together merge in pairs, outside the lock. */
static void hand_in_events(struct span *span)
{
    struct span_set *set = span->set;
    struct outcome outcome = {0};
    struct aggregate *events = job_new_aggregate(set->scan->job);
    if (events)
        tally_collect(span->tally, events, &outcome);
    else
        outcome_set_errno(&outcome, ENOMEM);
    if (!events)
        set->has_failed = true;
    pthread_mutex_lock(&set->lock);
    while (events && set->parked) {
        struct aggregate *other = set->parked;
        set->parked = NULL;
        pthread_mutex_unlock(&set->lock);
        if (!aggregate_absorb(events, other))
            (void)aggregate_check(events, &outcome);
        aggregate_free(other);
        pthread_mutex_lock(&set->lock);
    }
    if (events)
        set->parked = events;
    ranked_outcome_add(&set->ranked, &outcome, set->whole.to);
    pthread_mutex_unlock(&set->lock);
}

static bool start(struct scan *scan, struct worker *worker, struct pass pass);

static bool start_afresh(struct scan *scan, struct worker *worker, struct pass pass)
{
    ranges_fini(&scan->ranges);
    ranges_init(&scan->ranges, pass.range);
    return start(scan, worker, pass);
}

/* If even a pass in order was misread, it cannot start or cannot end where it was meant to. */
static struct pass pass_to_repeat(const struct span_set *set)
{
    struct pass pass = set->pass;
    if (set->needs_start)
        pass.range.from = set->whole.from;
    else if (set->was_misread && pass.is_in_order)
        pass = (struct pass){.range = {pass.range.from, set->whole.to}};
    pass.is_in_order |= set->was_misread;
    return pass;
}

static void accept_pass(struct span_set *set)
{
    struct scan *scan = set->scan;
    struct outcome of_file = {0};
    if (set->parked)
        aggregate_absorb(scan->aggregate, set->parked);
    (void)object_verify(&scan->object, &of_file);
    ranked_outcome_add(&set->ranked, &of_file, set->whole.to);
    scan->outcome = set->ranked.outcome;
    if (scan->outcome.status != STATUS_OK || set->has_failed)
        return;
    if (!scan->growth.is_followed)
        indexed_times_save(scan, 0, set->whole.to);
    else if (set->pass.is_kept && !set->has_open_end)
        growth_save(scan);
}

/* Takes the round's events into the scan's aggregate. False if there is no other round. */
static bool start_next_round(struct span_set *set, struct worker *worker)
{
    struct scan *scan = set->scan;
    if (!scan->rounds.are_several || set->has_failed)
        return false;
    if (set->parked)
        aggregate_absorb(scan->aggregate, set->parked);
    aggregate_free(set->parked);
    set->parked = NULL;
    scan->outcome = set->ranked.outcome;
    set->pass.has_open_end = set->has_open_end;
    bool goes_on = rounds_next(scan, worker_reader(worker)) && start(scan, worker, set->pass);
    if (!goes_on)
        ranked_outcome_add(&set->ranked, &scan->outcome, 0);
    return goes_on;
}

/* False if the scan goes on with another pass. A range job may have handed in some of its counts, so only its
 * caller can repeat it. */
static bool end_pass(struct span_set *set, struct worker *worker)
{
    struct scan *scan = set->scan;
    if (start_next_round(set, worker))
        return false;
    bool is_repeated = !scan->job->request.range &&
                       (set->was_misread || (!set->has_failed && indexed_times_need_more(scan, set->parked)));
    scan->ending = set->needs_start   ? RANGE_NEEDS_START
                   : set->was_misread ? RANGE_MISREAD
                   : set->has_failed  ? RANGE_FAILED
                                      : RANGE_COUNTED;
    if (!is_repeated)
        accept_pass(set);
    else if (set->needs_start)
        aggregate_clear(scan->aggregate);
    rounds_end(scan, is_repeated);
    scan->has_sent_examples = is_repeated;
    aggregate_free(set->parked);
    struct pass rest = {.range = {set->pass.range.to, set->whole.to}};
    bool has_rest = !set->has_failed && rest.range.from < rest.range.to;
    if ((is_repeated || has_rest) && start_afresh(scan, worker, is_repeated ? pass_to_repeat(set) : rest))
        return false;
    if (scan->job->heading.schema.examples.context > 0 && !scan_needs_one_tally(scan))
        neighbours_complete(scan);
    scan_check_tail(scan, worker_reader(worker));
    scan_end_row(scan, (struct bytes){0},
                 scan->points.is_usable ? formats[FORMAT_ID_GZIP].name : RESULT_PLAIN_FORMAT);
    return true;
}

static void leave(struct span *span, struct worker *worker)
{
    struct span_set *set = span->set;
    struct scan *scan = set->scan;
    if (span->tally && scan->profile)
        hand_in_events(span);
    tally_free(span->tally);
    content_reader_free(span->gzip);
    prefetch_fini(&span->prefetch);
    pthread_mutex_lock(&set->lock);
    bool is_last = --set->running == 0;
    pthread_mutex_unlock(&set->lock);
    if (!is_last)
        return;
    if (!set->has_spans || end_pass(set, worker))
        scan_finish(scan);
    pthread_mutex_destroy(&set->lock);
    free(set);
}

static void send_examples(struct span *span)
{
    event_stream_send(span->set->scan, span->slot, span->tally);
    span->is_sparse = false;
}

static enum task_state run(struct task *task, struct worker *worker);

/* Another task needs memory to fetch ahead in, which may come free only after the first has begun. */
static bool add_task(struct span_set *set, struct worker *worker)
{
    if (set->started == set->most_tasks)
        return false;
    pthread_mutex_lock(&set->lock);
    size_t index = set->started;
    bool is_added =
        index < set->most_tasks && (index == 0 || prefetch_admits_readers(&set->scan->object, index + 1));
    set->started += is_added;
    set->running += is_added;
    pthread_mutex_unlock(&set->lock);
    if (is_added) {
        set->spans[index] = (struct span){.task.run = run, .set = set, .at_hand = UINT64_MAX};
        worker_add_first(worker, &set->spans[index].task);
    }
    return is_added;
}

static enum task_state run(struct task *task, struct worker *worker)
{
    struct span *span = (struct span *)task;
    struct span_set *set = span->set;
    do {
        if (!set->has_failed && event_stream_must_pause(set->scan, span->slot))
            return TASK_BLOCKED;
        if (!span->is_open && (set->has_failed || !take_span(span))) {
            leave(span, worker);
            return TASK_DONE;
        }
        if (add_task(set, worker))
            return TASK_AGAIN;
        if (!is_at_hand(span))
            return TASK_BLOCKED;
        if (!span->has_begun)
            begin_span(span, worker_reader(worker));
        if (!span->has_begun && span->outcome.status == STATUS_OK)
            continue;
        bool may_read = span->outcome.status == STATUS_OK && !set->has_failed &&
                        !stop_check(&set->scan->job->stop, &span->outcome);
        bool is_sound = !may_read || (span->gzip ? decode_on : read_on)(span, worker);
        if (!may_read || span->outcome.status != STATUS_OK || is_counted(span))
            close_span(span, is_sound);
        else if (event_stream_is_due(span->tally))
            send_examples(span);
    } while (!worker_should_yield(worker));
    return TASK_AGAIN;
}

static bool needs_previous_byte(const struct query *query)
{
    for (size_t i = 0; i < query->keys.count; i++) {
        enum measure_kind kind = query->measures[i].kind;
        if (kind != MEASURE_LINES && kind != MEASURE_BYTES && kind != MEASURE_BYTE)
            return true;
    }
    return false;
}

static bool start(struct scan *scan, struct worker *worker, struct pass pass)
{
    uint64_t bytes = ranges_most_bytes(&scan->ranges);
    size_t count = pass.is_in_order || bytes == 0
                       ? 1
                       : MIN(scan->job->engine->settings.threads,
                             (bytes - 1) / MAX(MIN_SPAN_BYTES, prefetch_seek_bytes(&scan->object)) + 1);
    struct span_set *set = calloc(1, sizeof *set + count * sizeof(struct span));
    if (!set) {
        outcome_set_errno(&scan->outcome, ENOMEM);
        return false;
    }
    set->scan = scan;
    set->whole = scan_whole_range(scan);
    set->pass = pass;
    set->has_open_end = pass.has_open_end;
    set->has_spans = !scan->is_sharded;
    set->ranked.outcome = scan->outcome;
    set->needs_previous_byte = scan->profile || needs_previous_byte(scan->job->request.query);
    pthread_mutex_init(&set->lock, NULL);
    set->first_bytes = bytes;
    set->most_tasks = count;
    while (add_task(set, worker))
        continue;
    return true;
}

bool spans_start(struct scan *scan, struct worker *worker)
{
    const struct growth *growth = &scan->growth;
    bool is_never_cut = scan->profile && scan->profile->layout->traits.cut == LAYOUT_CUT_NEVER;
    struct pass pass = {scan_whole_range(scan), .is_in_order = scan->range->is_in_order || is_never_cut ||
                                                               scan_needs_one_tally(scan)};
    if (growth->is_followed) {
        pass.is_kept = growth->whole.size > growth->resumed_at;
        pass.range =
            (struct byte_range){growth->resumed_at, pass.is_kept ? growth->whole.size : pass.range.to};
        ranges_fini(&scan->ranges);
        ranges_init(&scan->ranges, pass.range);
    }
    indexed_times_narrow(scan);
    if (!pass.is_in_order)
        rounds_begin(scan, worker_reader(worker));
    return start(scan, worker, pass);
}
