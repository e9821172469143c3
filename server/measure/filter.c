/* Narrows a selection. Runs on the thread that holds the tally. */
#include "server/measure/filter.h"

/* Something that an event must hold, to be worth a closer look. One member is set. */
struct needle {
    const struct literal *literal;
    const struct search *search;
    uint8_t byte;
};

static size_t find(const struct stage *stage, const struct needle *needle, struct bytes lines, size_t from)
{
    if (needle->literal)
        return stage->plan->bytes->kernels.find_literal(needle->literal, lines.data, lines.size, from);
    if (needle->search)
        return search_skip(needle->search, lines, from);
    const uint8_t *found = memchr(lines.data + from, needle->byte, lines.size - from);
    return found ? (size_t)(found - lines.data) : LITERAL_NONE;
}

/* `marks` has a flag for each place in the selection. */
static void mark_holders(const struct stage *stage, const struct needle *needle, bool *marks)
{
    const struct event *events = stage->batch->events;
    for (struct run run = {0}; stage_next_run(stage, needle->search != NULL, &run);) {
        if (needle->search && !event_is_plain(&events[stage->selection.events[run.first]])) {
            marks[run.first] = true;
            continue;
        }
        for (size_t place = run.first; place < run.end; place++) {
            const uint8_t *start = events[stage->selection.events[place]].lines.data;
            size_t found = find(stage, needle, run.lines, (size_t)(start - run.lines.data));
            if (found == LITERAL_NONE)
                break;
            place = stage_place_in_run(stage, &run, place, found);
            marks[place] = true;
        }
    }
}

static void keep_marked(struct selection *selection, const bool *marks, bool wanted)
{
    size_t kept = 0;
    for (size_t place = 0; place < selection->count; place++) {
        selection->events[kept] = selection->events[place];
        kept += marks[place] == wanted;
    }
    selection->count = kept;
}

/* An event that is already known not to fit is kept, so that the warning counts it. */
static void prefilter(struct stage *stage)
{
    const struct content_profile *profile = stage->profile;
    bool marks[LAYOUT_BATCH_EVENTS] = {false};
    mark_holders(stage, &(struct needle){.literal = &profile->literal}, marks);
    for (const char *escape = profile->escapes; *escape; escape++)
        mark_holders(stage, &(struct needle){.byte = (uint8_t)*escape}, marks);
    for (size_t place = 0; place < stage->selection.count; place++)
        marks[place] |= stage->split_fits[stage->selection.events[place]] == EVENT_MISFIT;
    keep_marked(&stage->selection, marks, true);
}

static bool holds_match(struct stage *stage, const struct search *search, struct bytes subject)
{
    return !stage->has_given_up &&
           stage_found(stage, search_test(search, stage->scratch, stage->stop, subject),
                       search_regex(search));
}

static bool any_line_matches(struct stage *stage, const struct search *search, struct bytes text)
{
    for (struct bytes line; text_take_line(&text, &line);) {
        if (holds_match(stage, search, line))
            return true;
    }
    return false;
}

static void test_lines(struct stage *stage, const struct test *test)
{
    bool marks[LAYOUT_BATCH_EVENTS], has_prefilter = search_has_prefilter(test->search);
    memset(marks, !has_prefilter, sizeof marks);
    if (has_prefilter)
        mark_holders(stage, &(struct needle){.search = test->search}, marks);
    for (size_t place = 0; place < stage->selection.count; place++) {
        const struct event *event = &stage->batch->events[stage->selection.events[place]];
        marks[place] = marks[place] && any_line_matches(stage, test->search, event_text(event));
    }
    keep_marked(&stage->selection, marks, !test->is_negated);
}

void filter_by_lines(struct stage *stage)
{
    const struct filter_plan *filter = &stage->plan->filter;
    if (stage->profile->literal.size > 0)
        prefilter(stage);
    for (size_t i = 0; i < filter->count; i++) {
        if (filter->tests[i].kind == TEST_LINES)
            test_lines(stage, &filter->tests[i]);
    }
}

/* Before any negation. */
static bool passes(struct stage *stage, const struct test *test, size_t event)
{
    struct bytes value = stage->columns[test->field][event];
    if (!value.data)
        return false;
    if (test->kind == TEST_TEXT)
        return bytes_equal(value, test->text);
    if (test->kind == TEST_SEARCH)
        return holds_match(stage, test->search, value);
    if (test->kind == TEST_LEVEL) {
        int level = layout_level_rank(value);
        return level >= 0 && test->passes[1 + (level > test->level) - (level < test->level)];
    }
    struct number number;
    return stage_number(stage, test->field, event, &number) &&
           test->passes[1 + number_compare(&number, &test->number)];
}

static bool is_in_window(const struct stage *stage, size_t event)
{
    if (!stage_needs_time(stage))
        return true;
    return stage_has_time(stage, event) && stage->batch->times_ns[event] >= stage->query->times.since_ns &&
           stage->batch->times_ns[event] < stage->query->times.until_ns;
}

/* The marked events are about to be left out. Those outside the window say nothing, since another run may
 * not read them. */
static void note_effect(struct stage *stage, size_t condition, const bool *marks)
{
    struct condition_checks *checks = aggregate_condition_checks(stage->aggregate);
    for (size_t place = 0; place < stage->selection.count && checks->effects[condition] != CONDITION_LEFT_OUT;
         place++) {
        if ((marks[place] || checks->effects[condition] == CONDITION_UNTRIED) &&
            is_in_window(stage, stage->selection.events[place]))
            condition_checks_note(checks, condition, marks[place] ? CONDITION_LEFT_OUT : CONDITION_KEPT_ALL);
    }
}

static void sight_doubtful_levels(struct stage *stage)
{
    for (size_t place = 0; place < stage->selection.count; place++) {
        size_t event = stage->selection.events[place];
        if (stage->batch->doubts_level[event] && is_in_window(stage, event))
            stage_sight(stage, &stage->doubtful_levels, event);
    }
}

/* A test of the level decides only the events whose level is as doubtful as `of_doubtful` says. */
static void run_field_test(struct stage *stage, size_t condition, bool of_doubtful)
{
    const struct test *test = &stage->plan->filter.tests[condition];
    bool marks[LAYOUT_BATCH_EVENTS];
    for (size_t place = 0; place < stage->selection.count; place++) {
        size_t event = stage->selection.events[place];
        bool is_due = !test->is_on_level || stage->batch->doubts_level[event] == of_doubtful;
        marks[place] = is_due ? passes(stage, test, event) : !test->is_negated;
    }
    if (test->is_doubted)
        note_effect(stage, condition, marks);
    keep_marked(&stage->selection, marks, !test->is_negated);
}

/* A condition on `_level` may leave an event with a doubtful level out by mistake. Such an event therefore
 * meets the other conditions first, and is counted for the warning in between. */
void filter_by_fields(struct stage *stage)
{
    const struct filter_plan *filter = &stage->plan->filter;
    for (size_t i = 0; i < filter->count; i++) {
        if (filter->tests[i].kind != TEST_LINES)
            run_field_test(stage, i, false);
    }
    if (!memchr(stage->batch->doubts_level, true, stage->batch->count))
        return;
    sight_doubtful_levels(stage);
    for (size_t i = 0; i < filter->count; i++) {
        if (filter->tests[i].is_on_level)
            run_field_test(stage, i, true);
    }
}

static void refuse_time(struct stage *stage, size_t event)
{
    if (stage->outcome.status != STATUS_OK)
        return;
    struct buffer cause = {0};
    layout_explain_time(stage->reader, event, &cause);
    outcome_set(&stage->outcome, STATUS_UNPARSED, "%s", buffer_text(&cause));
    buffer_fini(&cause);
}

void filter_by_time(struct stage *stage)
{
    const struct event_batch *batch = stage->batch;
    int64_t since_ns = stage->query->times.since_ns;
    int64_t until_ns = stage->query->times.until_ns;
    bool needs_time = stage_needs_time(stage);
    bool marks[LAYOUT_BATCH_EVENTS];
    for (size_t place = 0; place < stage->selection.count; place++) {
        size_t event = stage->selection.events[place];
        if (!stage_has_time(stage, event)) {
            if (batch->time_readings[event] == TIME_UNCLEAR)
                refuse_time(stage, event);
            else
                stage_sight(stage, &stage->timeless, event);
            marks[place] = !needs_time;
            continue;
        }
        if (batch->time_readings[event] == TIME_READ_REPEATED)
            stage_sight(stage, &stage->repeated_times, event);
        marks[place] = batch->times_ns[event] >= since_ns && batch->times_ns[event] < until_ns;
    }
    keep_marked(&stage->selection, marks, true);
}
