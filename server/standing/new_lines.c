/* Takes the new lines of a log through a tally to the counters. Runs on its follower's thread. */
#include "server/standing/new_lines.h"

#include <errno.h>

#include "proto/result/doubts.h"
#include "server/measure/profile.h"
#include "server/measure/tally.h"

/* Groups go to the counters after this much, so that a large file's many keys need not all be in memory. */
#define STEP_BYTES (16 * MIB)
/* A last event that is longer than this is not waited for. */
#define LAST_EVENT_BYTES (32 * KIB)
/* A lead that does not reach back far enough is made this many times longer. */
#define LEAD_GROWTH 16

/* Text that was counted before, and is read again since what follows the bookmark depends on it. It is
 * counted once alone and once with the new text, and the counters get the difference. */
struct lead {
    uint64_t from, to;
};

struct line_run {
    struct counting *counting;
    struct log_text *text;
    const struct bookmark *old;
    struct outcome left_out;
    struct quota group_quota;
    struct content_profile *profile;
    struct tally *tally;
    struct aggregate *aggregate;
    bool is_finished;  /* the log */
    bool has_open_end; /* the count ended in a state that the next would not know of */
    bool was_misled;   /* it met a line that may continue an event from before its start */
};

static bool is_sound(const struct line_run *run)
{
    return run->text->outcome.status == STATUS_OK;
}

static bool takes_pieces(const struct line_run *run)
{
    return run->profile && run->profile->layout->traits.takes_pieces;
}

static struct content_profile *new_profile(const struct line_run *run, uint64_t size, bool is_growing)
{
    const struct standing_query *standing = run->counting->standing;
    const struct log_text *text = run->text;
    struct content content = {.path = bytes_of(text->path),
                              .modified_s = text->file.opened.st_mtim.tv_sec,
                              .is_growing = is_growing};
    return profile_new(plan_events(standing->plan), &standing->query, &content,
                       bytes_first(buffer_bytes(&text->head), size));
}

/* A half-written line has no say in the layout, unless it shows that the events are not lines. */
static bool make_profile(struct line_run *run, uint64_t end)
{
    if (end < run->text->head.size && !(run->profile = new_profile(run, run->text->size, true)))
        return false;
    if (!takes_pieces(run)) {
        profile_free(run->profile);
        run->profile = new_profile(run, end, false);
    }
    /* The end of every count is checked, so the next may start there even if most lines would not do. */
    if (run->profile && run->profile->layout->traits.cut == LAYOUT_CUT_NEVER)
        run->profile->layout->traits.cut = LAYOUT_CUT_CHECKED;
    return run->profile != NULL;
}

static bool begin(struct line_run *run, uint64_t end)
{
    const struct standing_query *standing = run->counting->standing;
    const struct log_reading *reading = &run->counting->reading;
    groups_quota_init(&run->group_quota, standing->query.limits.group_bytes);
    run->aggregate = aggregate_new(&standing->schema, &run->group_quota);
    run->tally = tally_new_for_job(standing->plan, &(struct tally_job){.query = &standing->query,
                                                                       .schema = &standing->schema,
                                                                       .group_quota = &run->group_quota,
                                                                       .quota = reading->quota,
                                                                       .stop = reading->stop});
    if (!run->aggregate || !run->tally || (plan_events(standing->plan) && !make_profile(run, end)))
        outcome_set_errno(&run->text->outcome, ENOMEM);
    return is_sound(run);
}

static void end_run(struct line_run *run)
{
    tally_free(run->tally);
    profile_free(run->profile);
    aggregate_free(run->aggregate);
    quota_fini(&run->group_quota);
}

static uint64_t start_of_last_event(struct line_run *run, uint64_t from, uint64_t end)
{
    const struct layout_profile *layout = run->profile ? run->profile->layout : NULL;
    if (!layout || !layout->traits.has_continuations)
        return end;
    uint64_t start = end - from > LAST_EVENT_BYTES ? end - LAST_EVENT_BYTES : from, found = end;
    struct buffer tail = {0};
    for (size_t size = log_text_copy(run->text, start, end, &tail) ? tail.size : 0;
         size > 0 && found == end;) {
        const uint8_t *newline = memrchr(tail.data, '\n', size - 1);
        size_t at = newline ? (size_t)(newline + 1 - tail.data) : 0;
        if ((newline || start == from) &&
            layout_starts_event(layout, (struct bytes){tail.data + at, size - at}))
            found = start + at;
        size = at;
    }
    buffer_fini(&tail);
    return found;
}

/* Lines such as "[" and "{" do not show yet whether they open a document. */
static bool may_open_document(struct bytes lines)
{
    (void)bytes_take_prefix(&lines, UTF8_MARK);
    while (lines.size > 0 && lines.data[lines.size - 1] <= ' ')
        lines.size--;
    return lines.size > 0 && byte_is_one_of(lines.data[0], "[{") &&
           byte_is_one_of(lines.data[lines.size - 1], "[{");
}

/* How far to read, given the `end` of the whole lines. */
static uint64_t end_of_reading(struct line_run *run, enum log_ending ending, uint64_t end)
{
    const struct log_text *text = run->text;
    if (run->is_finished || takes_pieces(run))
        return text->size;
    if (run->profile && end < BOOKMARK_SAMPLE_BYTES &&
        may_open_document(bytes_first(buffer_bytes(&text->head), end)))
        return run->old->offset;
    return ending == LOG_IS_BUSY ? start_of_last_event(run, run->old->offset, end) : end;
}

static void hand_in(struct line_run *run, int sign)
{
    struct outcome of_tally = {0}, *failure = &run->text->outcome;
    enum span_ending ending = run->profile ? tally_close_span(run->tally, &of_tally) : SPAN_COUNTED;
    run->has_open_end = ending == SPAN_MISLEADS;
    run->was_misled = ending == SPAN_WAS_MISLED;
    tally_collect(run->tally, run->aggregate, &of_tally);
    if (aggregate_check(run->aggregate, failure) && ending != SPAN_GAVE_UP) {
        counters_stage(run->counting->counters, run->aggregate, sign, &of_tally);
        field_checks_merge(&run->counting->fields, aggregate_field_checks(run->aggregate));
    }
    doubts_judge_part(run->aggregate, &run->counting->standing->query, &of_tally);
    bool is_passed_over = of_tally.status == STATUS_LIMIT || of_tally.status == STATUS_UNPARSED;
    outcome_adopt(is_passed_over && ending != SPAN_GAVE_UP ? &run->left_out : failure, &of_tally);
    if (ending == SPAN_GAVE_UP)
        outcome_set(failure, STATUS_LIMIT, "its events could not be counted");
    aggregate_clear(run->aggregate);
}

/* Ends a step at an event in `piece`, if one is seen to start there. Returns how much it has fed. */
static size_t end_step(struct line_run *run, struct bytes piece, uint64_t offset, int sign)
{
    struct bytes events = tally_detachable(run->tally, piece);
    if (events.size == 0)
        return 0;
    size_t size = (size_t)(events.data - piece.data);
    tally_feed(run->tally, bytes_first(piece, size));
    tally_end(run->tally);
    hand_in(run, sign);
    tally_begin_span(run->tally, run->profile, offset + size, '\n');
    return size;
}

static void feed(struct line_run *run, uint64_t from, uint64_t to, int sign)
{
    for (uint64_t at = from, step_start = from; at < to && is_sound(run);) {
        struct bytes piece = log_text_read(run->text, at, to);
        size_t fed =
            run->profile && piece.size && at - step_start >= STEP_BYTES ? end_step(run, piece, at, sign) : 0;
        step_start = fed ? at : step_start;
        tally_feed(run->tally, bytes_after(piece, fed));
        at += piece.size;
    }
}

/* What follows a record is read as if it began a line. */
static int byte_before(struct line_run *run, uint64_t offset)
{
    if (offset == 0)
        return TALLY_AT_START;
    if (takes_pieces(run) || (run->old->ends_record && offset == run->old->offset))
        return '\n';
    struct bytes before = log_text_read(run->text, offset - 1, offset);
    return before.size ? before.data[0] : TALLY_AT_START;
}

/* Counts the lead, and then the text from the bookmark to `end`. */
static void count_range(struct line_run *run, struct lead lead, uint64_t end, int sign)
{
    tally_begin_span(run->tally, run->profile, lead.from, byte_before(run, lead.from));
    feed(run, lead.from, lead.to, sign);
    feed(run, run->old->offset, end, sign);
    /* Unless the log is finished, the end is taken as that between two spans, which has it checked. */
    bool is_in_event = tally_in_line(run->tally), is_last = run->is_finished && end > run->old->offset;
    if (is_in_event && !is_last)
        tally_overrun(run->tally, (struct bytes){0});
    if (is_in_event || is_last)
        tally_end(run->tally);
    hand_in(run, sign);
}

/* Where events have several lines and not every line is a place to start, as with a container's two streams,
 * the lead is the last `reach` bytes. */
static struct lead lead_of(const struct line_run *run, uint64_t reach)
{
    const struct bookmark *old = run->old;
    const struct layout_traits *traits = run->profile ? &run->profile->layout->traits : NULL;
    if (takes_pieces(run) && old->lead_to > 0)
        return (struct lead){old->lead_from, old->lead_to};
    if (old->needs_start || (takes_pieces(run) && !old->ends_record))
        return (struct lead){0, old->offset};
    if (traits && traits->has_continuations && traits->cut != LAYOUT_CUT_ANYWHERE)
        return (struct lead){old->offset > reach ? old->offset - reach : 0, old->offset};
    return (struct lead){old->offset, old->offset};
}

/* False if the new text may continue an event from before the lead. A problem of the lead was told before. */
static bool count_after_lead(struct line_run *run, struct lead lead, uint64_t end)
{
    counters_drop_staged(run->counting->counters);
    run->left_out = (struct outcome){0};
    if (lead.to > lead.from)
        count_range(run, lead, run->old->offset, -1);
    struct outcome of_lead = run->left_out;
    bool was_lead_misled = run->was_misled;
    run->left_out = (struct outcome){0};
    count_range(run, lead, end, 1);
    if (strcmp(run->left_out.detail, of_lead.detail) == 0)
        run->left_out = (struct outcome){0};
    return !run->was_misled || was_lead_misled || lead.from == 0 || lead.from == lead.to;
}

/* The tally has taken the new text to follow the lead at once. */
static uint64_t offset_in_text(const struct line_run *run, struct lead lead, uint64_t offset)
{
    return offset > lead.to ? offset + (run->old->offset - lead.to) : offset;
}

/* It stays before the closing brackets, which some writers replace when they add a record. */
static struct bookmark bookmark_after_records(struct line_run *run, struct lead lead)
{
    struct record_place place = tally_record_place(run->tally);
    if (place.end <= lead.to)
        return *run->old;
    struct bookmark bookmark = bookmark_at(run->text, offset_in_text(run, lead, place.end));
    bookmark.ends_record = true;
    bookmark.lead_from = offset_in_text(run, lead, place.lead_from);
    bookmark.lead_to = offset_in_text(run, lead, place.lead_to);
    return bookmark;
}

/* A file that was emptied and has grown back meanwhile has other bytes at its start or at one of the ends. */
static void check_unchanged(struct log_text *text, const struct bookmark *old, const struct bookmark *next)
{
    if (text->is_decoded)
        return;
    struct buffer head = {0};
    if (log_text_copy(text, 0, bytes_first(buffer_bytes(&text->head), BOOKMARK_SAMPLE_BYTES).size, &head) &&
        !(bytes_start_with(buffer_bytes(&text->head), buffer_bytes(&head)) && bookmark_fits(old, text) &&
          bookmark_fits(next, text)))
        file_set_shrunk(&text->outcome);
    buffer_fini(&head);
}

/* Stages the counts of what is whole before `end`. Returns the bookmark that goes with them, or the old one.
 */
static struct bookmark stage(struct line_run *run, uint64_t end)
{
    const struct bookmark *old = run->old;
    struct bookmark last = bookmark_at(run->text, end);
    uint64_t reach = LAST_EVENT_BYTES;
    while (!count_after_lead(run, lead_of(run, reach), end) && is_sound(run))
        reach *= LEAD_GROWTH;
    /* An open quote or a partial line ends with more text. The names of a later #Fields line stay in force.
     */
    bool has_new_header = run->has_open_end && run->profile->layout->traits.needs_start;
    last.needs_start = old->needs_start || has_new_header;
    struct bookmark next = takes_pieces(run) && !run->is_finished
                               ? bookmark_after_records(run, lead_of(run, reach))
                           : run->has_open_end && !has_new_header ? *old
                                                                  : last;
    check_unchanged(run->text, old, &last);
    return is_sound(run) ? next : *old;
}

uint64_t new_lines_count(struct counting *counting, struct log_text *text, enum log_ending ending,
                         struct bookmark *bookmark, struct outcome *left_out)
{
    if (bookmark->offset == text->size)
        return 0;
    struct line_run run = {counting, text, bookmark, .is_finished = ending == LOG_IS_FINISHED};
    uint64_t end = run.is_finished ? text->size : log_text_end_of_lines(text, bookmark->offset);
    end = begin(&run, end) ? end_of_reading(&run, ending, end) : bookmark->offset;
    struct bookmark next = end > bookmark->offset ? stage(&run, end) : *bookmark;
    if (next.offset > bookmark->offset) {
        counters_keep_staged(counting->counters);
        counting->bytes += next.offset - bookmark->offset;
        *bookmark = next;
        *left_out = run.left_out;
    } else {
        counters_drop_staged(counting->counters);
    }
    bool is_closed = takes_pieces(&run) && is_sound(&run) && !run.has_open_end;
    end_run(&run);
    return is_closed ? 0 : text->size - bookmark->offset;
}
