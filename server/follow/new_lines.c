/* Has the engine count what a log holds after its bookmark, so that the counters are those of a count of all
 * that is whole. What is open at the end holds back only itself. If it is counted and then goes on, it is
 * taken back and counted anew. Runs on its follower's thread, which waits while workers stage counts. */
#include <errno.h>
#include <sys/param.h>

#include "server/execute/profile.h"
#include "server/follow/follower.h"

/* Up to this much of a decoded text is given to the engine, which would else decode it from its start. */
#define COPIED_BYTES (256 * KIB)

/* A tail stages the events of this much at a time. A decoded text is read from its start for each step. */
#define TAIL_STEP_BYTES (512 * KIB)
#define TAIL_DECODED_STEP_BYTES (16 * MIB)
#define MAX_STEP_HALVINGS 8

/* One move of a bookmark. */
struct advance {
    struct follower *follower;
    struct log *log;
    struct log_text *text;
    enum log_ending ending;
    struct range_request request; /* for all that is whole */
    struct bookmark old;
    struct outcome left_out, committed_left_out;
    uint64_t step_bytes; /* of a tail */
};

/* The counts of one job on their way to the counters. */
struct staging {
    struct follower *follower;
    int sign; /* 1 adds them, -1 takes them back, and 0 drops them */
    struct outcome left_out;
    bool has_failed;
};

static void on_counts(void *context, struct aggregate *counts)
{
    struct staging *staging = context;
    if (staging->sign == 0)
        return;
    struct follower *follower = staging->follower;
    staging->has_failed |=
        follower->settings.shown
            ? !shown_events_stage(follower->settings.shown, counts, staging->sign)
            : !counters_stage(&follower->counters, counts, staging->sign, &staging->left_out);
    field_checks_merge(&follower->counting.fields, aggregate_field_checks(counts));
}

static void drop_staged(struct follower *follower)
{
    counters_drop_staged(&follower->counters);
    if (follower->settings.shown)
        shown_events_drop_staged(follower->settings.shown);
}

/* Stages the rest of a job's counts. What was left out goes to `left_out`, and a failure to the text. */
static void take_result(struct staging *staging, const struct range_result *result, struct log_text *text,
                        struct outcome *left_out)
{
    if (result->ending == RANGE_FAILED)
        outcome_adopt(&text->outcome, &result->outcome);
    if (result->ending != RANGE_COUNTED)
        return;
    on_counts(staging, result->counts);
    if (staging->has_failed)
        outcome_set_errno(&text->outcome, ENOMEM);
    outcome_adopt(left_out, &staging->left_out);
    outcome_adopt(left_out, &result->outcome);
}

/* The result has no `counts`, since they are staged. */
static struct range_result stage_range(struct advance *advance, struct range_request request, int sign,
                                       struct outcome *left_out)
{
    struct log_text *text = advance->text;
    struct staging staging = {advance->follower, .sign = sign};
    struct buffer copy = {0};
    uint64_t from = cursor_next_piece(&request.from, 0).from;
    if (!request.is_plain && request.to - from <= COPIED_BYTES &&
        log_text_copy(text, from, request.to, &copy))
        request.last_bytes = buffer_bytes(&copy);
    if (advance->follower->settings.shown && sign != 0 && !advance->log->is_old)
        request.query = &advance->follower->settings.shown->new_query;
    request.on_groups = on_counts;
    request.context = &staging;
    struct range_result result = {.ending = RANGE_FAILED};
    struct range_job *job =
        log_text_is_sound(text) ? range_job_start(advance->follower->settings.engine, &request) : NULL;
    if (log_text_is_sound(text)) {
        result = range_job_wait(job, text->reading->stop);
        take_result(&staging, &result, text, left_out);
    }
    range_job_free(job);
    buffer_fini(&copy);
    result.counts = NULL;
    return result;
}

/* ---- Open events. A set of them has a bit for each stream. ---- */

static unsigned open_streams(const struct cursor *cursor)
{
    unsigned streams = 0;
    for (size_t i = 0; i < CURSOR_STREAMS; i++)
        streams |= (unsigned)(cursor->streams[i].open_event.to > 0) << i;
    return streams;
}

static unsigned counted_streams(const struct bookmark *bookmark)
{
    return open_streams(&bookmark->cursor) & ~bookmark->waiting_streams;
}

/* Those of `cursor` that were not counted at `old`, be it in part. */
static unsigned uncounted_streams(const struct cursor *cursor, const struct bookmark *old)
{
    unsigned streams = 0;
    for (size_t i = 0; i < CURSOR_STREAMS; i++) {
        uint64_t from = cursor->streams[i].open_event.from;
        bool has_waited = old->waiting_streams >> i & 1 && from == old->cursor.streams[i].open_event.from;
        streams |= (unsigned)(from >= old->offset || has_waited) << i;
    }
    return streams & open_streams(cursor);
}

/* An event is taken as whole once the other stream has gone on. A half-written line shows that the writer is
 * not done with an unfinished one. */
static unsigned early_streams(const struct advance *advance, const struct cursor *cursor)
{
    bool is_stalled = advance->ending >= LOG_IS_STALLED && cursor->offset == advance->text->size;
    unsigned streams = 0;
    for (size_t i = 0; i < CURSOR_STREAMS; i++) {
        const struct cursor_stream *stream = &cursor->streams[i];
        bool is_early = stream->is_unfinished
                            ? !is_stalled
                            : advance->ending == LOG_IS_BUSY && stream->open_event.to == cursor->offset;
        streams |= (unsigned)is_early << i;
    }
    return streams;
}

static unsigned unchanged_streams(const struct cursor *old, const struct cursor *next)
{
    unsigned streams = 0;
    for (size_t i = 0; i < CURSOR_STREAMS; i++) {
        struct byte_range was = old->streams[i].open_event, is = next->streams[i].open_event;
        streams |= (unsigned)(was.from == is.from && was.to == is.to) << i;
    }
    return streams;
}

/* Stages some of the events that are open at a bookmark, and any half line between its cursor and itself, as
 * if the text ended there. */
static void stage_open(struct advance *advance, const struct bookmark *bookmark, unsigned streams, int sign,
                       struct outcome *left_out)
{
    struct range_request request = advance->request;
    if (request_takes_pieces(&request) || (streams == 0 && bookmark->cursor.offset == bookmark->offset))
        return;
    request.from = bookmark->cursor;
    request.to = bookmark->offset;
    request.ends_text = request.is_in_order = true;
    for (size_t i = 0; i < CURSOR_STREAMS; i++) {
        if (!(streams >> i & 1))
            request.from.streams[i] = (struct cursor_stream){0};
    }
    (void)stage_range(advance, request, sign, left_out);
}

/* Takes back the open events that were counted and have changed, and counts those that now should be. A
 * problem that they had before was reported then. The detail of a doubt changes as its event grows, so a
 * doubt is new only if more events are now warned of. */
static void restage_open(struct advance *advance, const struct bookmark *next)
{
    const struct bookmark *old = &advance->old;
    unsigned kept = counted_streams(old) & unchanged_streams(&old->cursor, &next->cursor);
    struct outcome told = {0};
    stage_open(advance, old, counted_streams(old) & ~kept, -1, &told);
    if (next->layout_digest)
        stage_open(advance, next, counted_streams(next) & ~kept, 1, &advance->left_out);
    bool is_told = told.status == STATUS_UNPARSED ? advance->follower->counters.staged_warnings <= 0
                                                  : strcmp(advance->left_out.detail, told.detail) == 0;
    if (advance->left_out.status == told.status && is_told)
        advance->left_out = (struct outcome){0};
}

/* ---- Closed events ---- */

/* Reads the text before the old bookmark again, only to learn what is open there. */
static void find_cursor(struct advance *advance)
{
    struct bookmark *old = &advance->old;
    struct range_request request = advance->request;
    request.to =
        request_takes_pieces(&request) ? old->offset : log_text_end_of_lines(advance->text, 0, old->offset);
    request.ends_text = false;
    request.is_in_order = true;
    struct cursor cursor = {.offset = request.to};
    if (request.to > 0 && request.profile && !request.profile->layout->single_lines)
        cursor = stage_range(advance, request, 0, &(struct outcome){0}).next;
    old->waiting_streams = uncounted_streams(&cursor, old);
    /* A tail that has skipped its old events still owes one of which more was due. */
    for (size_t i = 0; i < CURSOR_STREAMS && advance->follower->settings.shown && !old->layout_digest; i++)
        old->waiting_streams |= (unsigned)cursor.streams[i].is_unfinished << i;
    old->cursor = cursor;
}

/* A young log's layout may change as it grows. An event that waits is then still found by its lines. */
static bool has_cursor(const struct advance *advance)
{
    const struct bookmark *old = &advance->old;
    return old->offset == 0 || old->layout_digest == request_layout_digest(&advance->request) ||
           (old->waiting_streams && !request_takes_pieces(&advance->request));
}

/* Stages the events that close after the old bookmark, and gives the cursor after them. */
static struct cursor stage_closed(struct advance *advance)
{
    struct range_request request = advance->request;
    request.from = advance->old.cursor;
    if (request.to == request.from.offset && !request.ends_text)
        return request.from;
    struct range_result result = stage_range(advance, request, 1, &advance->left_out);
    for (enum range_ending fault = RANGE_MISREAD; fault <= RANGE_NEEDS_START; fault++) {
        if (result.ending != fault)
            continue;
        drop_staged(advance->follower);
        if (fault == RANGE_NEEDS_START)
            find_cursor(advance);
        request.from = advance->old.cursor;
        request.is_in_order = true;
        result = stage_range(advance, request, 1, &advance->left_out);
    }
    if (result.ending != RANGE_COUNTED)
        outcome_set(&advance->text->outcome, STATUS_CHANGED, "the file was rewritten while it was read");
    return result.next;
}

/* ---- The bookmark ---- */

/* A file that was emptied and has grown back meanwhile has other bytes at its start or at one of the ends. */
static void check_unchanged(struct log_text *text, const struct bookmark *old, const struct bookmark *last)
{
    if (text->is_decoded)
        return;
    struct buffer head = {0};
    if (log_text_copy(text, 0, bytes_first(buffer_bytes(&text->head), BOOKMARK_SAMPLE_BYTES).size, &head) &&
        !(bytes_start_with(buffer_bytes(&text->head), buffer_bytes(&head)) && bookmark_fits(old, text) &&
          bookmark_fits(last, text)))
        object_set_shrunk(&text->outcome);
    buffer_fini(&head);
}

/* `last` is at the end of what was read. All its open events wait. */
static struct bookmark bookmark_with(struct log_text *text, struct bookmark last, const struct cursor *cursor,
                                     uint64_t layout_digest)
{
    struct bookmark bookmark = cursor->offset == last.offset ? last : bookmark_at(text, cursor->offset);
    bookmark.cursor = *cursor;
    bookmark.layout_digest = layout_digest;
    bookmark.waiting_streams = open_streams(cursor);
    return bookmark;
}

/* Returns the bookmark that goes with what it has staged. */
static struct bookmark stage(struct advance *advance)
{
    struct log_text *text = advance->text;
    struct bookmark last = bookmark_at(text, advance->request.to), next = last;
    if (!has_cursor(advance))
        find_cursor(advance);
    struct cursor cursor = stage_closed(advance);
    if (log_text_is_sound(text) && !advance->request.ends_text) {
        next = bookmark_with(text, last, &cursor, request_layout_digest(&advance->request));
        next.waiting_streams = uncounted_streams(&cursor, &advance->old) & early_streams(advance, &cursor);
    }
    restage_open(advance, &next);
    check_unchanged(text, &advance->old, &last);
    return next;
}

static void commit(struct advance *advance, const struct bookmark *next)
{
    struct follower *follower = advance->follower;
    uint64_t offset = advance->log->bookmark.offset;
    if (log_text_is_sound(advance->text) && next->offset >= offset) {
        counters_keep_staged(&follower->counters);
        if (follower->settings.shown)
            shown_events_keep_staged(follower->settings.shown, advance->log, advance->text->hole_bytes);
        follower->counting.bytes += next->offset - offset;
        logs_set_bookmark(&follower->logs, advance->log, *next);
        outcome_adopt(&advance->committed_left_out, &advance->left_out);
    }
    drop_staged(follower);
    advance->left_out = (struct outcome){0};
}

/* Moves a bookmark that is at the start past all that was counted ahead, if the text is still the same. */
static void take_counted_ahead(struct advance *advance)
{
    struct log_text *text = advance->text;
    const struct counted_ahead *ahead = read_ahead_result(&advance->follower->counting.ahead, text);
    if (!ahead || (text->is_packed && advance->ending != LOG_IS_FINISHED))
        return;
    struct bookmark next = text->is_packed
                               ? bookmark_at(text, text->size)
                               : bookmark_with(text, ahead->last, &ahead->result.next, ahead->layout_digest);
    take_result(&(struct staging){advance->follower, .sign = 1}, &ahead->result, text, &advance->left_out);
    commit(advance, &next);
}

static uint64_t pending_bytes(const struct bookmark *bookmark, const struct log_text *text)
{
    uint64_t bytes = bookmark->cursor.is_after_document ? 0 : text->size - bookmark->offset;
    for (size_t i = 0; i < CURSOR_STREAMS; i++) {
        struct byte_range event = bookmark->cursor.streams[i].open_event;
        bytes += bookmark->waiting_streams >> i & 1 ? byte_range_size(event) : 0;
    }
    return bytes;
}

/* Ends a tail's request with the old text, or else after a step. False if that leaves it as it is. */
static bool shorten_request(struct advance *advance)
{
    struct range_request *request = &advance->request;
    struct log_text *text = advance->text;
    const struct log *log = advance->log;
    uint64_t from = advance->old.offset;
    uint64_t limit = !log->is_old       ? from + advance->step_bytes
                     : text->is_decoded ? text->size
                                        : log->old_bytes - MIN(log->old_bytes, text->hole_bytes);
    if (!advance->follower->settings.shown || limit >= request->to)
        return false;
    request->to = limit <= from                   ? from
                  : request_takes_pieces(request) ? limit
                                                  : log_text_end_of_lines(text, from, limit);
    request->ends_text = false;
    advance->ending = LOG_IS_BUSY;
    return true;
}

/* Returns whether it stopped short of all that is whole. */
static bool count_rest(struct advance *advance)
{
    const struct bookmark *old = &advance->old;
    advance->request = log_text_request(advance->text, advance->follower->settings.standing->plan,
                                        old->offset, advance->ending == LOG_IS_FINISHED);
    bool is_short = shorten_request(advance);
    /* The last old event must compete with the others, or a tail would start with one too many. */
    if (advance->log->is_old)
        advance->ending = MAX(advance->ending, LOG_IS_QUIET);
    uint64_t end = advance->request.to;
    bool has_news = end > old->offset || (end == old->offset && old->waiting_streams);
    if (log_text_is_sound(advance->text) && has_news) {
        struct bookmark next = advance->log->is_old && advance->log->hides_old
                                   ? bookmark_at(advance->text, end)
                                   : stage(advance);
        commit(advance, &next);
    }
    profile_free(advance->request.profile);
    return is_short;
}

/* Short events take many times their size, so a step that did not fit is tried again with half as much. */
static bool halves_step(struct advance *advance)
{
    struct log *log = advance->log;
    if (!advance->follower->settings.shown || log->is_old || !outcome_is_shortage(&advance->text->outcome) ||
        log->step_halvings == MAX_STEP_HALVINGS)
        return false;
    log->step_halvings++;
    advance->step_bytes /= 2;
    advance->text->outcome = (struct outcome){0};
    return true;
}

/* New events wait for the end of the first pass, when the old ones are shown. */
static bool goes_on(struct advance *advance, bool was_old)
{
    if (advance->log->bookmark.offset == advance->old.offset)
        advance->step_bytes *= 2;
    return advance->log->has_more && !(was_old && advance->follower->pass == 1) &&
           !follower_pauses(advance->follower) && !stop_check(advance->follower->settings.stop, NULL);
}

/* A tail would otherwise say so with every few lines. */
static void tell_left_out(struct follower *follower, struct log *log, const struct outcome *left_out)
{
    if (left_out->status == STATUS_OK || (log->has_left_out && left_out->status == STATUS_UNPARSED))
        return;
    follower_add_loss(follower, LOSS_LEFT_OUT, log->path, left_out->detail);
    log->has_left_out |= follower->settings.shown && left_out->status == STATUS_UNPARSED;
}

uint64_t new_lines_count(struct follower *follower, struct log *log, struct log_text *text,
                         enum log_ending ending)
{
    uint64_t step_bytes = text->is_decoded ? TAIL_DECODED_STEP_BYTES : TAIL_STEP_BYTES;
    struct advance advance = {follower, log, text, ending, .step_bytes = step_bytes >> log->step_halvings};
    const struct bookmark *bookmark = &log->bookmark;
    if (bookmark->offset == 0)
        take_counted_ahead(&advance);
    bool was_old;
    do {
        was_old = log->is_old;
        advance.old = *bookmark;
        advance.ending = ending;
        log->has_more = (bookmark->offset < text->size || bookmark->waiting_streams) &&
                        count_rest(&advance) && log_text_is_sound(text);
        log->is_old &= !log_text_is_sound(text);
    } while (halves_step(&advance) || goes_on(&advance, was_old));
    tell_left_out(follower, log, &advance.committed_left_out);
    logs_reindex(&follower->logs, log); /* a search gives the latest that was read first */
    return log_text_is_sound(text) ? pending_bytes(bookmark, text) : text->size - bookmark->offset;
}
