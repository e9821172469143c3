/* Takes the new lines of a log through a tally to the counters. Runs on its follower's thread. */
#include "server/standing/new_lines.h"

#include <errno.h>

#include "proto/result/doubts.h"
#include "server/engine/group_quota.h"
#include "server/measure/profile.h"
#include "server/measure/tally.h"

/* Groups go to the counters after this much, so that a large file's many keys need not all be in memory. */
#define STEP_BYTES (16 * MIB)
/* A last event that is longer than this is not waited for. */
#define LAST_EVENT_BYTES (32 * KIB)

struct line_run {
    struct counting *counting;
    struct log_text *text;
    struct outcome *left_out;
    struct allowance allowance;
    struct group_quota group_quota;
    struct content_profile *profile;
    struct tally *tally;
    struct aggregate *aggregate;
    bool is_finished;  /* the log */
    bool has_open_end; /* the count ended in a state that the next would not know of */
};

static bool is_sound(const struct line_run *run)
{
    return run->text->outcome.status == STATUS_OK;
}

/* A half-written line has no say in the layout. */
static bool make_profile(struct line_run *run, uint64_t end)
{
    const struct standing_query *standing = run->counting->standing;
    const struct log_text *text = run->text;
    struct content content = {.path = bytes_of(text->path), .modified_s = text->file.opened.st_mtim.tv_sec};
    run->profile = profile_new(plan_events(standing->plan), &standing->query, &content,
                               bytes_first(buffer_bytes(&text->head), end));
    /* The end of every count is checked, so the next may start there even if most lines would not do. */
    if (run->profile && run->profile->layout->traits.cut == LAYOUT_CUT_NEVER)
        run->profile->layout->traits.cut = LAYOUT_CUT_CHECKED;
    return run->profile != NULL;
}

static bool begin(struct line_run *run, uint64_t end)
{
    const struct standing_query *standing = run->counting->standing;
    const struct log_reading *reading = &run->counting->reading;
    run->allowance.limit = standing->query.limits.group_bytes;
    group_quota_init(&run->group_quota, &run->allowance, reading->quota);
    run->aggregate = aggregate_new(&standing->schema, &run->allowance);
    run->tally = tally_new_for_job(standing->plan, &(struct tally_job){.query = &standing->query,
                                                                       .schema = &standing->schema,
                                                                       .allowance = &run->allowance,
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
    group_quota_fini(&run->group_quota);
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

static void hand_in(struct line_run *run, int sign)
{
    struct outcome of_tally = {0}, *failure = &run->text->outcome;
    enum span_ending ending = run->profile ? tally_close_span(run->tally, &of_tally) : SPAN_COUNTED;
    run->has_open_end = ending == SPAN_MISLEADS;
    tally_collect(run->tally, run->aggregate, &of_tally);
    if (aggregate_check(run->aggregate, failure) && ending != SPAN_GAVE_UP) {
        counters_stage(run->counting->counters, run->aggregate, sign, &of_tally);
        field_checks_merge(&run->counting->fields, aggregate_field_checks(run->aggregate));
    }
    doubts_judge_part(run->aggregate, &run->counting->standing->query, &of_tally);
    bool is_passed_over = of_tally.status == STATUS_LIMIT || of_tally.status == STATUS_UNPARSED;
    outcome_adopt(is_passed_over && ending != SPAN_GAVE_UP ? run->left_out : failure, &of_tally);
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

static void count_range(struct line_run *run, uint64_t from, uint64_t to, int sign)
{
    struct bytes before = from > 0 ? log_text_read(run->text, from - 1, from) : (struct bytes){0};
    tally_begin_span(run->tally, run->profile, from, before.size ? before.data[0] : TALLY_AT_START);
    for (uint64_t at = from, step_start = from; at < to && is_sound(run);) {
        struct bytes piece = log_text_read(run->text, at, to);
        size_t fed =
            run->profile && piece.size && at - step_start >= STEP_BYTES ? end_step(run, piece, at, sign) : 0;
        step_start = fed ? at : step_start;
        tally_feed(run->tally, bytes_after(piece, fed));
        at += piece.size;
    }
    /* Unless the log is finished, the end is taken as that between two spans, which has it checked. */
    bool is_in_event = tally_in_line(run->tally);
    if (is_in_event && !run->is_finished)
        tally_overrun(run->tally, (struct bytes){0});
    if (is_in_event || run->is_finished)
        tally_end(run->tally);
    hand_in(run, sign);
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

/* Whether the staged counts are those from `old` to `next`. */
static bool stage(struct line_run *run, const struct bookmark *old, struct bookmark *next)
{
    if (old->needs_start)
        count_range(run, 0, old->offset, -1);
    count_range(run, old->needs_start ? 0 : old->offset, next->offset, 1);
    check_unchanged(run->text, old, next);
    /* An open quote or a partial line ends with more text. The names of a later #Fields line stay in force.
     */
    bool has_new_header = run->has_open_end && run->profile->layout->traits.needs_start;
    next->needs_start = old->needs_start || has_new_header;
    return is_sound(run) && (!run->has_open_end || has_new_header);
}

void new_lines_count(struct counting *counting, struct log_text *text, enum log_ending ending,
                     struct bookmark *bookmark, struct outcome *left_out)
{
    struct line_run run = {counting, text, left_out, .is_finished = ending == LOG_IS_FINISHED};
    uint64_t end = run.is_finished ? text->size : log_text_end_of_lines(text, bookmark->offset);
    if (end == bookmark->offset)
        return;
    if (begin(&run, end) && ending == LOG_IS_BUSY)
        end = start_of_last_event(&run, bookmark->offset, end);
    struct bookmark next = bookmark_at(text, end);
    if (is_sound(&run) && end > bookmark->offset && stage(&run, bookmark, &next)) {
        counters_keep_staged(counting->counters);
        counting->bytes += end - bookmark->offset;
        *bookmark = next;
    } else {
        counters_drop_staged(counting->counters);
        *left_out = (struct outcome){0};
    }
    end_run(&run);
}
