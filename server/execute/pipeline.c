/* Runs the stages. Runs on the thread that holds the tally. */
#include "server/execute/pipeline.h"

#include <stdlib.h>

#include "proto/base/text.h"
#include "server/execute/captures.h"
#include "server/execute/event_warnings.h"
#include "server/execute/filter.h"

/* With -v nearly every pattern hits every event, so fewer events go through the stages together. */
#define MAX_HITS_AT_ONCE 262144

static bool needs_scratch(const struct event_plan *plan)
{
    for (size_t i = 0; i < plan->filter.count; i++) {
        if (plan->filter.tests[i].search && search_regex(plan->filter.tests[i].search))
            return true;
    }
    return fields_use(&plan->fields, FIELD_OF_CAPTURE);
}

bool pipeline_init(struct pipeline *pipeline, const struct event_plan *plan)
{
    pipeline->stage.plan = plan;
    size_t slice_events = MAX_HITS_AT_ONCE / (plan->patterns ? plan->patterns->count : 1);
    pipeline->slice_events =
        plan->patterns && plan->patterns->options.invert_match && slice_events < LAYOUT_BATCH_EVENTS
            ? slice_events + 1
            : LAYOUT_BATCH_EVENTS;
    pipeline->columns =
        calloc(plan->fields.count - plan->fields.layout_names.count + 1, sizeof *pipeline->columns);
    pipeline->stage.numbers = calloc(plan->fields.count + 1, sizeof *pipeline->stage.numbers);
    if (!pipeline->columns || !pipeline->stage.numbers)
        return false;
    for (size_t i = 0, next = 0; i < plan->fields.count; i++) {
        if (plan->fields.all[i].source != FIELD_OF_LAYOUT && plan->fields.all[i].source != FIELD_PATTERN)
            pipeline->stage.columns[i] = pipeline->columns[next++];
    }
    return (!needs_scratch(plan) || (pipeline->stage.scratch = regex_scratch_new())) &&
           (!plan->patterns || hits_init(&pipeline->hits, plan->patterns)) &&
           grouping_init(&pipeline->grouping, plan);
}

void pipeline_fini(struct pipeline *pipeline)
{
    if (pipeline->stage.scratch)
        regex_scratch_free(pipeline->stage.scratch);
    hits_fini(&pipeline->hits);
    grouping_fini(&pipeline->grouping);
    free(pipeline->columns);
    free(pipeline->stage.numbers);
    text_arena_fini(&pipeline->stage.members);
}

size_t pipeline_size_bytes(const struct pipeline *pipeline)
{
    return pipeline->hits.capacity * sizeof *pipeline->hits.all;
}

void pipeline_begin(struct pipeline *pipeline, const struct content_profile *profile)
{
    struct stage *stage = &pipeline->stage;
    const struct fields *fields = &stage->plan->fields;
    stage->profile = profile;
    pipeline->unseen_count = 0;
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->all[i];
        bool is_of_layout = field->source == FIELD_OF_LAYOUT;
        struct field_facts facts =
            is_of_layout ? layout_field_facts(profile->layout, field->layout_place) : (struct field_facts){0};
        stage->numbers[i].unit_ns = facts.unit_ns ? facts.unit_ns : field->unit_ns;
        pipeline->is_seen[i] = !is_of_layout || facts.is_declared;
        pipeline->unseen_count += !pipeline->is_seen[i];
        if (field->source != FIELD_FILE && field->source != FIELD_LAYOUT_NAME)
            continue;
        struct bytes value = field->source == FIELD_FILE ? buffer_bytes(&profile->name)
                                                         : bytes_of(profile->layout->traits.name);
        for (size_t event = 0; event < LAYOUT_BATCH_EVENTS; event++)
            stage->columns[i][event] = value;
    }
    if (pipeline->hits.selector)
        selector_begin(pipeline->hits.selector, stage->stop);
}

void pipeline_leave_out(struct pipeline *pipeline)
{
    outcome_set(&pipeline->stage.outcome, STATUS_LIMIT,
                "an event is longer than %s (--max-line), so it was left out",
                excerpt_of_size(pipeline->stage.query->limits.line_bytes).text);
}

static void extract(struct pipeline *pipeline)
{
    const struct selection *selection = &pipeline->stage.selection;
    bool is_all = selection->count == pipeline->stage.batch->count;
    if (selection->count > 0)
        layout_extract(pipeline->stage.reader, is_all ? NULL : selection->events, selection->count);
}

static void note_fields(const struct pipeline *pipeline)
{
    const struct fields *fields = &pipeline->stage.plan->fields;
    for (size_t i = 0; i < fields->count; i++) {
        if (fields->all[i].source == FIELD_OF_LAYOUT)
            field_checks_note(aggregate_field_checks(pipeline->stage.aggregate), fields->all[i].name,
                              pipeline->is_seen[i]);
    }
}

static void on_field(void *checks, struct bytes name, struct bytes value)
{
    (void)value;
    field_checks_offer(checks, name);
}

/* Only the events at the content's start offer their names, which is cheap, and the same wherever it is cut.
 */
static void offer_names(struct pipeline *pipeline)
{
    const struct stage *stage = &pipeline->stage;
    note_fields(pipeline);
    for (size_t place = 0; place < stage->selection.count; place++) {
        size_t event = stage->selection.events[place];
        if (stage->batch->events[event].offset < LAYOUT_SAMPLE_BYTES)
            layout_list_fields(pipeline->stage.reader, event, on_field,
                               aggregate_field_checks(stage->aggregate));
    }
}

/* A field that no event has is taken for a typing error, so until each has been seen, no event may be
 * skipped. */
static void look_for_fields(struct pipeline *pipeline)
{
    const struct stage *stage = &pipeline->stage;
    extract(pipeline);
    for (size_t i = 0; i < stage->plan->fields.count; i++) {
        for (size_t place = 0; !pipeline->is_seen[i] && place < stage->selection.count; place++) {
            pipeline->is_seen[i] = stage->columns[i][stage->selection.events[place]].data != NULL;
            pipeline->unseen_count -= pipeline->is_seen[i];
        }
    }
    if (pipeline->unseen_count > 0 && stage->batch->events[0].offset < LAYOUT_SAMPLE_BYTES)
        offer_names(pipeline);
}

static void find_misfits(const struct stage *stage, struct selection *misfits)
{
    misfits->count = 0;
    if (!stage->plan->extracts || !memchr(stage->batch->fits, EVENT_MISFIT, stage->batch->count))
        return;
    for (size_t place = 0; place < stage->selection.count; place++) {
        if (stage->batch->fits[stage->selection.events[place]] == EVENT_MISFIT)
            misfits->events[misfits->count++] = stage->selection.events[place];
    }
}

/* One that is still selected and has no time is left to filter_by_time(), if that would say the same. */
static void sight_misfits(struct stage *stage, const struct selection *misfits)
{
    const struct selection *selected = &stage->selection;
    bool would_repeat = stage->query->times.are_needed && stage->profile->layout->misfits_lack_times;
    for (size_t i = 0, place = 0; i < misfits->count; i++) {
        size_t event = misfits->events[i];
        while (place < selected->count && selected->events[place] < event)
            place++;
        bool is_selected = place < selected->count && selected->events[place] == event;
        if (would_repeat && is_selected && !stage_has_time(stage, event))
            continue;
        stage_sight(stage, &stage->misfits, event);
        stage->whole_misfits +=
            layout_misfit_is_whole(stage->profile->layout, event_text(&stage->batch->events[event]));
    }
}

static void sight_total_rows(struct stage *stage)
{
    for (size_t place = 0; place < stage->selection.count; place++) {
        size_t event = stage->selection.events[place];
        struct bytes row = stage->batch->events[event].text;
        bool starts_with_digit = row.size > 0 && (unsigned)(row.data[0] - '0') < 10;
        if (!starts_with_digit && layout_is_total_row(stage->profile->layout, row))
            stage_sight(stage, &stage->total_rows, event);
    }
}

static void keep_examples(struct pipeline *pipeline)
{
    const struct stage *stage = &pipeline->stage;
    struct examples *examples = aggregate_examples(stage->aggregate);
    for (size_t place = 0; place < stage->selection.count; place++) {
        const struct event *event = &stage->batch->events[stage->selection.events[place]];
        if (!examples_want(examples, event->offset))
            continue;
        if (!stage->plan->patterns || pipeline->hits.events[stage->selection.events[place]].count > 0)
            examples_add(examples, &(struct example){.position = position_at(event->offset, event->line),
                                                     .text = event_text(event)});
    }
}

/* The index serves any query, so it takes every event, before any is filtered out. Returns whether it has
 * extracted them. */
static bool index_times(struct pipeline *pipeline, bool is_extracted)
{
    const struct stage *stage = &pipeline->stage;
    const struct selection *all = &stage->selection;
    if (!pipeline->times || !time_index_wants(pipeline->times, stage->batch, all->events, all->count))
        return false;
    if (!is_extracted)
        extract(pipeline);
    time_index_add(pipeline->times, stage->profile->layout, stage->batch, all->events, all->count);
    return true;
}

static void run_stages(struct pipeline *pipeline)
{
    struct stage *stage = &pipeline->stage;
    const struct event_plan *plan = stage->plan;
    bool is_extracted = pipeline->unseen_count > 0 || plan->is_strict;
    struct selection misfits;
    if (is_extracted)
        look_for_fields(pipeline);
    is_extracted |= index_times(pipeline, is_extracted);
    if (plan->is_strict)
        find_misfits(stage, &misfits);
    filter_by_lines(stage);
    if (plan->matches_early)
        hits_find(&pipeline->hits, stage);
    if (plan->extracts && !is_extracted)
        extract(pipeline);
    if (!plan->is_strict)
        find_misfits(stage, &misfits);
    captures_find(stage, &pipeline->hits);
    filter_by_fields(stage);
    sight_misfits(stage, &misfits);
    if (stage->query->times.are_needed)
        filter_by_time(stage);
    if (plan->patterns && !plan->matches_early)
        hits_find(&pipeline->hits, stage);
    if (stage->has_given_up)
        return;
    if (stage->profile->layout->may_have_totals)
        sight_total_rows(stage);
    if (stage->query->events.show > 0)
        keep_examples(pipeline);
    grouping_add(&pipeline->grouping, stage, &pipeline->hits);
}

static void select_slice(struct pipeline *pipeline, size_t first, size_t end)
{
    struct stage *stage = &pipeline->stage;
    size_t count = 0;
    if (first == 0 && !memchr(stage->split_fits, EVENT_TOO_LONG, end)) {
        /* A fixed length lets the compiler use vectors. */
        for (uint16_t event = 0; event < LAYOUT_BATCH_EVENTS; event++)
            stage->selection.events[event] = event;
        stage->selection.count = end;
        return;
    }
    for (size_t event = first; event < end; event++) {
        stage->selection.events[count] = (uint16_t)event;
        count += stage->split_fits[event] != EVENT_TOO_LONG;
    }
    stage->selection.count = count;
    if (count < end - first)
        pipeline_leave_out(pipeline);
}

void pipeline_run(struct pipeline *pipeline, const struct event_batch *batch)
{
    struct stage *stage = &pipeline->stage;
    const struct fields *fields = &stage->plan->fields;
    pipeline->has_events = true;
    stage->batch = batch;
    stage->events += batch->count;
    text_arena_clear(&stage->members);
    memcpy(stage->split_fits, batch->fits, batch->count);
    for (size_t i = 0; i < fields->count; i++) {
        if (fields->all[i].source == FIELD_OF_LAYOUT)
            stage->columns[i] = batch->values[fields->all[i].layout_place];
    }
    for (size_t first = 0, end; first < batch->count && !stage->has_given_up; first = end) {
        end = batch->count - first < pipeline->slice_events ? batch->count : first + pipeline->slice_events;
        select_slice(pipeline, first, end);
        run_stages(pipeline);
    }
    if (stage->members.failed)
        stage_run_out_of_memory(stage);
    stage->members.failed = false;
}

void pipeline_pause(struct pipeline *pipeline)
{
    if (pipeline->stage.scratch)
        regex_scratch_pause(pipeline->stage.scratch);
    if (pipeline->hits.selector)
        selector_pause(pipeline->hits.selector);
}

void pipeline_end_span(struct pipeline *pipeline)
{
    if (pipeline->has_events)
        note_fields(pipeline);
    if (event_warnings_raise(&pipeline->stage, pipeline->has_events) && pipeline->times)
        time_index_spoil(pipeline->times);
    pipeline->has_events = false;
}
