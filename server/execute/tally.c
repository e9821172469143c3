/* Runs a plan's measures over one span. Runs on whichever thread holds the tally. */
#include "server/execute/tally.h"

#include <stdlib.h>

#include "proto/base/invariant.h"
#include "server/decode/content.h"
#include "server/execute/event_tally.h"
#include "server/execute/plan_parts.h"
#include "server/match/lines.h"

/* Several passes take turns on a block that stays in a 32 KiB first-level cache. */
#define SHARED_BLOCK_BYTES (16 * KIB)
/* Patterns look at the stop between blocks, so even a single pass takes a large piece in parts. */
#define PATTERN_BLOCK_BYTES (256 * KIB)
#define MAX_SPARES 32

struct tally {
    struct plan *plan;
    struct tally *next_spare;
    uint64_t max_line_bytes;
    struct stop *stop;
    bool has_legacy_word; /* a tally of events has the warning among its counts instead */
    struct legacy_search legacy_search;
    struct byte_counts bytes;
    struct lines lines;         /* zeroed if the plan has no patterns */
    struct event_tally *events; /* if the plan reads events, this does all the counting */
    struct reservation memory;  /* for what it has from the start, and keeps as a spare */
};

static size_t size_bytes(const struct tally *tally)
{
    if (tally->events)
        return sizeof *tally + event_tally_size_bytes(tally->events);
    return sizeof *tally + (tally->plan->patterns ? lines_size_bytes(&tally->lines) : 0);
}

static struct tally *take_spare(struct plan *plan)
{
    pthread_mutex_lock(&plan->lock);
    struct tally *tally = plan->spare;
    if (tally) {
        plan->spare = tally->next_spare;
        plan->spare_count--;
        plan->spare_bytes -= size_bytes(tally);
    }
    pthread_mutex_unlock(&plan->lock);
    return tally;
}

static void destroy(struct tally *tally)
{
    event_tally_free(tally->events);
    lines_fini(&tally->lines);
    reservation_release(&tally->memory);
    free(tally);
}

static struct tally *create(struct plan *plan)
{
    struct tally *tally = calloc(1, sizeof *tally);
    if (!tally)
        return NULL;
    tally->plan = plan;
    if (plan->events ? !(tally->events = event_tally_new(plan->events))
                     : plan->patterns && !lines_init(&tally->lines, plan->patterns)) {
        destroy(tally);
        return NULL;
    }
    (void)reservation_record(&tally->memory, size_bytes(tally));
    return tally;
}

struct tally *tally_new(struct plan *plan, uint64_t max_line_bytes, struct stop *stop)
{
    struct tally *tally = take_spare(plan);
    if (!tally && !(tally = create(plan)))
        return NULL;
    tally->max_line_bytes = max_line_bytes;
    tally->stop = stop;
    tally_begin(tally, TALLY_AT_START);
    return tally;
}

struct tally *tally_new_for_job(struct plan *plan, const struct tally_job *job)
{
    struct tally *tally = tally_new(plan, job->query->limits.line_bytes, job->stop);
    if (!tally || !tally->events || event_tally_begin_job(tally->events, job))
        return tally;
    tally_free(tally);
    return NULL;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    if (tally->events)
        event_tally_end_job(tally->events);
    lines_shrink(&tally->lines);
    struct plan *plan = tally->plan;
    pthread_mutex_lock(&plan->lock);
    bool kept = plan->spare_count < MAX_SPARES;
    if (kept) {
        tally->next_spare = plan->spare;
        plan->spare = tally;
        plan->spare_count++;
        plan->spare_bytes += size_bytes(tally);
    }
    pthread_mutex_unlock(&plan->lock);
    if (!kept)
        destroy(tally);
}

void tally_destroy_spares(struct plan *plan)
{
    for (struct tally *tally; (tally = take_spare(plan));)
        destroy(tally);
}

void tally_begin(struct tally *tally, int previous)
{
    tally->legacy_search = (struct legacy_search){0};
    if (tally->events) {
        event_tally_begin(tally->events);
        return;
    }
    tally->has_legacy_word = false;
    byte_counts_begin(&tally->bytes, &tally->plan->bytes,
                      previous == TALLY_AT_START ? '\n' : (uint8_t)previous);
    if (tally->plan->patterns)
        lines_begin(&tally->lines, previous, tally->max_line_bytes, tally->stop);
}

void tally_name_content(struct tally *tally, const struct content *content)
{
    if (tally->events)
        event_tally_name_content(tally->events, content);
}

const struct content_profile *tally_profile(const struct tally *tally)
{
    return tally->events ? event_tally_profile(tally->events) : NULL;
}

void tally_begin_span(struct tally *tally, const struct content_profile *profile, uint64_t offset,
                      int previous)
{
    tally->legacy_search = (struct legacy_search){0};
    if (tally->events)
        event_tally_begin_span(tally->events, profile, offset,
                               previous == TALLY_AT_START || previous == '\n');
    else
        tally_begin(tally, previous);
}

void tally_resume(struct tally *tally, const struct content_profile *profile, const struct cursor *cursor)
{
    tally_begin_span(tally, profile, cursor->offset, cursor->offset > 0 ? '\n' : TALLY_AT_START);
    if (tally->events)
        event_tally_resume(tally->events, cursor);
    tally_skip_to(tally, cursor_next_piece(cursor, 0).from);
}

void tally_skip_to(struct tally *tally, uint64_t offset)
{
    if (tally->events)
        event_tally_skip_to(tally->events, offset);
}

struct cursor tally_suspend(struct tally *tally)
{
    INVARIANT(tally->events);
    return event_tally_suspend(tally->events);
}

static uint64_t block_bytes(const struct plan *plan)
{
    const struct patterns *patterns = plan->patterns;
    size_t passes = byte_plan_passes(&plan->bytes) + (patterns ? patterns_passes(patterns) : 0);
    if (passes > 1)
        return SHARED_BLOCK_BYTES;
    return patterns ? PATTERN_BLOCK_BYTES : UINT64_MAX;
}

static void warn_of_legacy_word(struct aggregate *aggregate)
{
    warnings_raise(aggregate_warnings(aggregate), &content_legacy_warning, 1, (struct position){0});
}

static void seek_legacy_words(struct tally *tally, struct bytes data)
{
    if (!legacy_words_occur(&tally->plan->legacy_words, &tally->legacy_search, data))
        return;
    if (tally->events)
        warn_of_legacy_word(event_tally_held_counts(tally->events));
    else
        tally->has_legacy_word = true;
}

void tally_feed(struct tally *tally, struct bytes data)
{
    seek_legacy_words(tally, data);
    if (tally->events) {
        event_tally_feed(tally->events, data);
        return;
    }
    bool has_patterns = tally->plan->patterns;
    for (uint64_t size = block_bytes(tally->plan); data.size > 0;) {
        struct bytes block = bytes_first(data, size);
        data = bytes_after(data, block.size);
        byte_counts_feed(&tally->bytes, block);
        if (has_patterns)
            lines_feed(&tally->lines, block);
    }
    if (has_patterns)
        matcher_pause(tally->lines.matcher);
}

bool tally_in_line(const struct tally *tally)
{
    if (tally->events)
        return event_tally_in_event(tally->events);
    return tally->plan->patterns && lines_is_open(&tally->lines);
}

void tally_overrun(struct tally *tally, struct bytes data)
{
    seek_legacy_words(tally, data);
    if (tally->events) {
        event_tally_overrun(tally->events, data);
        return;
    }
    if (!tally->plan->patterns)
        return;
    lines_overrun(&tally->lines, data);
    matcher_pause(tally->lines.matcher);
}

struct bytes tally_detachable(const struct tally *first, struct bytes next)
{
    if (first->events)
        return event_tally_detachable(first->events, next);
    const uint8_t *start = memchr(next.data, '\n', next.size);
    if (!start)
        return (struct bytes){0};
    const uint8_t *last = memrchr(start, '\n', next.size - (size_t)(start - next.data));
    return (struct bytes){start + 1, (size_t)(last - start)};
}

void tally_begin_beside(struct tally *tally, const struct tally *first)
{
    INVARIANT(tally->plan == first->plan);
    tally->legacy_search = (struct legacy_search){0};
    if (tally->events)
        event_tally_begin_beside(tally->events, first->events);
    else
        tally_begin(tally, '\n');
}

/* Counts of lines do not depend on where the lines lie. */
void tally_jump(struct tally *tally, uint64_t offset)
{
    if (tally->events)
        event_tally_jump(tally->events, offset);
    else
        INVARIANT(!tally_in_line(tally) || stop_check(tally->stop, NULL));
}

bool tally_has_problem(const struct tally *tally)
{
    if (tally->events)
        return event_tally_has_problem(tally->events);
    return tally->plan->patterns && matcher_outcome(tally->lines.matcher)->status != STATUS_OK;
}

void tally_end(struct tally *tally)
{
    seek_legacy_words(tally, bytes_of("\n"));
    if (tally->events) {
        event_tally_end(tally->events);
        return;
    }
    if (!tally->plan->patterns)
        return;
    lines_end(&tally->lines);
    matcher_pause(tally->lines.matcher);
}

enum span_ending tally_close_span(struct tally *tally, struct outcome *outcome)
{
    INVARIANT(tally->events);
    return event_tally_close_span(tally->events, outcome);
}

void tally_finish_sinks(struct tally *tally)
{
    event_tally_finish_sinks(tally->events);
}

struct extent tally_span(const struct tally *tally)
{
    return event_tally_span(tally->events);
}

struct aggregate *tally_held_counts(const struct tally *tally)
{
    return tally->events ? event_tally_held_counts(tally->events) : NULL;
}

void tally_collect(const struct tally *tally, struct aggregate *aggregate, struct outcome *outcome)
{
    if (tally->events) {
        event_tally_collect(tally->events, aggregate, outcome);
        return;
    }
    const struct plan *plan = tally->plan;
    struct matcher *matcher = tally->lines.matcher;
    for (size_t i = 0; i < plan->measure_count; i++) {
        struct planned_measure measure = plan->measures[i];
        uint64_t count = measure.kind == MEASURE_ANY && matcher
                             ? matcher_any_count(matcher)
                             : byte_counts_get(&tally->bytes, measure.kind, measure.byte);
        aggregate_add_count(aggregate, measure.place, count);
    }
    if (!matcher)
        return;
    if (tally->has_legacy_word)
        warn_of_legacy_word(aggregate);
    struct pattern_list counted = matcher_counted(matcher);
    for (size_t i = 0; i < counted.count; i++)
        aggregate_add_count(aggregate, plan->pattern_places[counted.ids[i]],
                            matcher_count(matcher, counted.ids[i]));
    outcome_adopt(outcome, matcher_outcome(matcher));
}
