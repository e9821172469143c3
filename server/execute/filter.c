/* Narrows a selection. Runs on the thread that holds the tally. */
#include "server/execute/filter.h"

#include "server/execute/values.h"
#include "server/layouts/syntax/request.h"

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

/* A condition, on one event. */
struct trial {
    struct stage *stage;
    const struct test *test;
    struct number bound; /* the condition's number, in the field's unit */
    size_t event;
};

/* Only a range looks past a port. Of an IPv4 address, only the spellings with dots are looked for. */
static bool is_address(const struct test *test, struct bytes value)
{
    if (test->is_range)
        return ip_range_holds(&test->range, request_client(value));
    return find_byte(value, ':') && (!test->requires_text || find_byte(value, '.')) &&
           ip_range_holds(&test->range, value);
}

static bool number_passes(const struct trial *trial, struct bytes value)
{
    struct stage *stage = trial->stage;
    const struct test *test = trial->test;
    struct field_numbers *numbers = &stage->numbers[test->field];
    struct number number;
    if (!value_number(stage, (struct value_place){test->field, trial->event, true}, value, &number))
        return false;
    if (test->is_duration && !numbers->unit_ns && number.billionths != 0 && !number_is_duration(value) &&
        stage_is_in_window(stage, trial->event))
        stage_sight(stage, &numbers->sightings[NUMBER_HAS_NO_UNIT], trial->event);
    return test->passes[1 + number_compare(&number, &trial->bound)];
}

static inline bool value_passes(void *context, struct bytes value)
{
    const struct trial *trial = context;
    const struct test *test = trial->test;
    if (test->kind == TEST_TEXT || test->kind == TEST_ADDRESS)
        return bytes_equal(value, test->text) || (test->kind == TEST_ADDRESS && is_address(test, value));
    if (test->kind == TEST_SEARCH)
        return holds_match(trial->stage, test->search, value);
    if (test->kind == TEST_NUMBER)
        return number_passes(trial, value);
    int level = layout_level_rank(value);
    return level >= 0 && test->passes[1 + (level > test->level) - (level < test->level)];
}

/* Before any negation. A list of numbers has no members for a regex. */
static bool passes(struct trial *trial)
{
    struct bytes value = trial->stage->columns[trial->test->field][trial->event];
    if (!value.data || value_passes(trial, value))
        return value.data != NULL;
    bool may_have_members =
        value.size > 2 && (value.data[0] == '[' || (trial->test->kind != TEST_SEARCH && value.size > 3 &&
                                                    value.data[0] <= '9' && find_byte(value, ' ')));
    return may_have_members && value_has_members(value) &&
           value_any_member(trial->stage, value, value_passes, trial);
}

/* The marked events are about to be left out. */
static void note_effect(struct stage *stage, size_t condition, const bool *marks)
{
    struct condition_checks *checks = aggregate_condition_checks(stage->aggregate);
    for (size_t place = 0; place < stage->selection.count && checks->effects[condition] != CONDITION_LEFT_OUT;
         place++) {
        if ((marks[place] || checks->effects[condition] == CONDITION_UNTRIED) &&
            stage_is_in_window(stage, stage->selection.events[place]))
            condition_checks_note(checks, condition, marks[place] ? CONDITION_LEFT_OUT : CONDITION_KEPT_ALL);
    }
}

static bool has_unread_level(const struct stage *stage, size_t event)
{
    return stage->batch->remarks[event] & (1U << REMARK_LEVEL_NUMBER | 1U << REMARK_LEVEL_WORD);
}

/* If `spares_unread`, an event whose level was not understood passes any condition on `_level`. */
static void run_field_test(struct stage *stage, size_t condition, bool spares_unread)
{
    const struct test *test = &stage->plan->filter.tests[condition];
    uint64_t unit_ns = stage->numbers[test->field].unit_ns;
    struct trial trial = {
        stage, test, test->is_duration && unit_ns ? number_in_unit(&test->number, unit_ns) : test->number, 0};
    bool marks[LAYOUT_BATCH_EVENTS];
    spares_unread &= test->is_on_level;
    for (size_t place = 0; place < stage->selection.count; place++) {
        trial.event = stage->selection.events[place];
        marks[place] =
            spares_unread && has_unread_level(stage, trial.event) ? !test->is_negated : passes(&trial);
    }
    if (test->is_doubted)
        note_effect(stage, condition, marks);
    keep_marked(&stage->selection, marks, !test->is_negated);
}

/* A number or a level that was not understood is a doubt only if its event could still be chosen. So the
 * comparisons of numbers come after the other conditions, and such a level is tested last of all. */
void filter_by_fields(struct stage *stage)
{
    const struct filter_plan *filter = &stage->plan->filter;
    uint8_t remarks = 0;
    for (size_t event = 0; event < LAYOUT_BATCH_EVENTS; event++)
        remarks |= stage->batch->remarks[event];
    if (remarks)
        stage_sight_remark(stage, REMARK_CUT_VALUE);
    for (int of_numbers = 0; of_numbers < 2; of_numbers++) {
        for (size_t i = 0; i < filter->count; i++)
            if (filter->tests[i].kind != TEST_LINES && (filter->tests[i].kind == TEST_NUMBER) == of_numbers)
                run_field_test(stage, i, remarks != 0);
    }
    if (!remarks)
        return;
    stage_sight_remark(stage, REMARK_LEVEL_NUMBER);
    stage_sight_remark(stage, REMARK_LEVEL_WORD);
    for (size_t i = 0; i < filter->count; i++)
        if (filter->tests[i].is_on_level)
            run_field_test(stage, i, false);
}

/* One example is enough for a span. */
static void doubt_time(struct stage *stage, size_t event)
{
    const struct event *unclear = &stage->batch->events[event];
    struct buffer cause = {0};
    if (stage->profile->layout->times.problem != TIME_PROBLEM_NONE || stage->has_unclear_time)
        return;
    stage->has_unclear_time = true;
    layout_explain_time(stage->reader, event, &cause);
    warnings_raise(aggregate_warnings(stage->aggregate),
                   &(struct warning_kind){.one = buffer_text(&cause), .weight = WEIGHT_DOUBT}, 1,
                   position_at(unclear->offset, unclear->line));
    buffer_fini(&cause);
}

static void sight_timeless(struct stage *stage, size_t event)
{
    stage_sight(stage, &stage->timeless, event);
    stage->whole_timeless += stage->batch->fits[event] == EVENT_FITS ||
                             layout_misfit_is_whole(stage->profile->layout, stage->batch->events[event].text);
}

void filter_by_time(struct stage *stage)
{
    const struct event_batch *batch = stage->batch;
    int64_t since_ns = stage->query->times.since_ns;
    int64_t until_ns = stage->query->times.until_ns;
    bool needs_time = stage_needs_time(stage);
    stage->chosen_events += stage->selection.count;
    bool marks[LAYOUT_BATCH_EVENTS];
    for (size_t place = 0; place < stage->selection.count; place++) {
        size_t event = stage->selection.events[place];
        if (!stage_has_time(stage, event)) {
            if (batch->time_readings[event] == TIME_UNCLEAR)
                doubt_time(stage, event);
            else
                sight_timeless(stage, event);
            marks[place] = !needs_time;
            continue;
        }
        if (batch->time_readings[event] == TIME_READ_REPEATED)
            stage_sight(stage, &stage->repeated_times, event);
        marks[place] = batch->times_ns[event] >= since_ns && batch->times_ns[event] < until_ns;
    }
    keep_marked(&stage->selection, marks, true);
}
