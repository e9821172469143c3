/* Runs the operators. Runs on the thread that holds the tally. */
#include "server/execute/pipeline.h"

#include <stdlib.h>

#include "proto/base/text.h"
#include "server/expression/numbers.h"
#include "server/expression/raw_lines.h"

/* With -v nearly every pattern hits every event, so fewer events go through together. */
#define MAX_HITS_AT_ONCE 262144

bool pipeline_init(struct pipeline *pipeline, const struct event_plan *plan)
{
    const struct patterns *patterns = plan->tree.patterns;
    pipeline->plan = plan;
    pipeline->slice_events = patterns && patterns->options.invert_match
                                 ? MAX_HITS_AT_ONCE / patterns->count + 1
                                 : LAYOUT_BATCH_EVENTS;
    for (size_t i = 0; i < plan->sink_count; i++) {
        pipeline->sinks[i] = plan->sinks[i];
        if (!(pipeline->sinks[i].scratch = calloc(1, plan->sinks[i].scratch_bytes + 1)))
            return false;
    }
    return batch_init(&pipeline->batch, &plan->tree);
}

void pipeline_fini(struct pipeline *pipeline)
{
    for (size_t i = 0; i < SINK_COUNT; i++)
        free(pipeline->sinks[i].scratch);
    batch_fini(&pipeline->batch);
}

size_t pipeline_size_bytes(const struct pipeline *pipeline)
{
    size_t size = batch_size_bytes(&pipeline->batch);
    for (size_t i = 0; i < SINK_COUNT; i++)
        size += pipeline->sinks[i].scratch_bytes;
    return size;
}

void pipeline_begin_job(struct pipeline *pipeline, const struct schema *schema, struct aggregate *aggregate)
{
    pipeline->aggregate = aggregate;
    for (struct sink_run *run = pipeline->sinks; run < pipeline->sinks + pipeline->plan->sink_count; run++) {
        run->schema = schema;
        run->state = aggregate_state(aggregate, run->sink->state);
    }
}

/* ---- Fields that may be misspelt ---- */

/* The name that the query has for a field. It has NULL `data` if only a function asks for the field, and any
 * log may lack it. */
static struct bytes typed_name(const struct pipeline *pipeline, size_t field)
{
    const struct tree *tree = &pipeline->plan->tree;
    struct bytes name = tree->layout_names.items[field];
    bool is_unnamed = bytes_take_prefix(&name, LAYOUT_HIDDEN) && !bytes_start_with(name, bytes_of("_"));
    return is_unnamed || tree->optional_fields >> field & 1 ? (struct bytes){0} : name;
}

void pipeline_begin_content(struct pipeline *pipeline, const struct content_profile *profile)
{
    _Static_assert(LAYOUT_MAX_FIELDS <= 64, "each has a bit");
    pipeline->profile = profile;
    pipeline->unseen_fields = 0;
    for (size_t i = 0; i < pipeline->plan->tree.layout_names.count; i++)
        pipeline->unseen_fields |=
            (uint64_t)(typed_name(pipeline, i).data && !layout_field_facts(profile->layout, i).is_declared)
            << i;
    batch_begin_content(&pipeline->batch, profile->layout, buffer_text_bytes(&profile->name));
    pipeline->batch.hole_bytes = profile->hole_bytes;
}

static void note_fields(const struct pipeline *pipeline)
{
    const struct tree *tree = &pipeline->plan->tree;
    struct field_checks *checks = aggregate_field_checks(pipeline->aggregate);
    for (size_t i = 0; i < tree->layout_names.count; i++) {
        if (typed_name(pipeline, i).data)
            field_checks_note(checks, typed_name(pipeline, i), !(pipeline->unseen_fields >> i & 1));
    }
    for (size_t i = 0; i < POD_LOG_END; i++) {
        if (tree_calls(tree, pod_log_fields[i]))
            field_checks_note(checks, bytes_of(pod_log_fields[i]),
                              pipeline->batch.pod_log.parts[i].data != NULL);
    }
}

static void offer_names(struct pipeline *pipeline, size_t event)
{
    struct listed_fields listed =
        layout_list_fields(pipeline->batch.reader, event, LIST_OBJECTS | LIST_SLOW_FIELDS);
    for (size_t i = 0; i < listed.count; i++) {
        if (listed.items[i].value.data)
            field_checks_offer(aggregate_field_checks(pipeline->aggregate), listed.items[i].name);
    }
}

/* A field that no event has is taken for a typing error, so every event is parsed until each field has been
 * seen. Only the events at the content's start offer their names, which is cheap, and the same wherever it is
 * cut. */
static void look_for_fields(struct pipeline *pipeline)
{
    struct batch *batch = &pipeline->batch;
    batch_extract(batch, &batch->selection);
    for (size_t i = 0; i < batch->tree->layout_names.count; i++) {
        for (size_t place = 0; pipeline->unseen_fields >> i & 1 && place < batch->selection.count; place++)
            pipeline->unseen_fields ^=
                (uint64_t)(batch->events->values[i][batch->selection.events[place]].data != NULL) << i;
    }
    if (!pipeline->unseen_fields || batch_event(batch, 0)->offset >= LAYOUT_SAMPLE_BYTES)
        return;
    note_fields(pipeline);
    FOR_EACH_EVENT (event, &batch->selection) {
        if (batch_event(batch, event)->offset < LAYOUT_SAMPLE_BYTES)
            offer_names(pipeline, event);
    }
}

/* ---- The operators ---- */

/* The index serves any query, so it takes every event. */
static void index_times(struct pipeline *pipeline)
{
    struct batch *batch = &pipeline->batch;
    if (!pipeline->times ||
        !time_index_wants(pipeline->times, batch->events, batch->selection.events, batch->selection.count))
        return;
    batch_extract(batch, &batch->selection);
    time_index_add(pipeline->times, batch->layout, batch->events, batch->selection.events,
                   batch->selection.count);
}

/* An event that is already known not to fit is kept, so that the warning counts it. */
static void prefilter(struct pipeline *pipeline)
{
    struct batch *batch = &pipeline->batch;
    const struct content_profile *profile = pipeline->profile;
    uint8_t marks[LAYOUT_BATCH_EVENTS];
    for (size_t event = 0; event < LAYOUT_BATCH_EVENTS; event++)
        marks[event] = pipeline->split_fits[event] == EVENT_MISFIT;
    for (size_t i = 0; i < profile->literal_count; i++)
        mark_holders(batch, &batch->selection, &(struct needle){.literal = &profile->literals[i]}, marks);
    for (const char *escape = profile->escapes; *escape; escape++)
        mark_holders(batch, &batch->selection, &(struct needle){.byte = (uint8_t)*escape}, marks);
    (void)selection_keep(&batch->selection, marks, 1);
}

static void match_patterns(struct pipeline *pipeline)
{
    struct batch *batch = &pipeline->batch;
    uint8_t marks[LAYOUT_BATCH_EVENTS];
    hits_find(batch);
    if (!pipeline->plan->needs_match)
        return;
    FOR_EACH_EVENT (event, &batch->selection)
        marks[event] = batch->hits.events[event].count > 0;
    (void)selection_keep(&batch->selection, marks, 1);
}

static void find_misfits(const struct batch *batch, struct selection *misfits)
{
    if (!memchr(batch->events->fits, EVENT_MISFIT, batch->events->count))
        return;
    FOR_EACH_EVENT (event, &batch->selection) {
        if (batch->events->fits[event] == EVENT_MISFIT)
            misfits->events[misfits->count++] = (uint16_t)event;
    }
}

static void parse(struct batch *batch, struct selection *misfits)
{
    batch_extract(batch, &batch->selection);
    find_misfits(batch, misfits);
}

/* All are tested before any narrows the selection, so that their order cannot matter. */
static void check_hinted(struct pipeline *pipeline)
{
    struct batch *batch = &pipeline->batch;
    const struct filter *filter = &pipeline->plan->filter;
    struct condition_checks *checks = aggregate_condition_checks(pipeline->aggregate);
    for (size_t i = 0; i < filter->count; i++) {
        if (filter->conditions[i].step != STEP_HINTED || checks->effects[i] == CONDITION_LEFT_OUT)
            continue;
        const uint8_t *truths = evaluate(filter->conditions[i].node, batch, &batch->selection)->flags;
        FOR_EACH_EVENT (event, &batch->selection) {
            enum condition_effect effect = truths[event] ? CONDITION_KEPT_ALL : CONDITION_LEFT_OUT;
            if (effect > checks->effects[i] && batch_is_in_window(batch, event))
                condition_checks_note(checks, i, effect);
        }
    }
}

/* Keeps the events whose truths have one of the `wanted` flags. Returns the flags that any event had. */
static unsigned run_step(struct pipeline *pipeline, enum filter_step step, unsigned wanted)
{
    const struct filter *filter = &pipeline->plan->filter;
    unsigned found = 0;
    for (size_t i = 0; filter->has_step[step] && i < filter->count; i++) {
        if (filter->conditions[i].step == step)
            found |= narrow(filter->conditions[i].node, &pipeline->batch, wanted);
    }
    return found;
}

/* Drops the events that surely fail a condition. Returns true if some that remain are unsure, which means
 * that they pass or fail by a value that was not understood. */
static bool drop_failing(struct pipeline *pipeline)
{
    const struct filter *filter = &pipeline->plan->filter;
    struct batch *batch = &pipeline->batch;
    const unsigned may_hold = FLAG_HOLDS | FLAG_UNSURE;
    unsigned truths = run_step(pipeline, STEP_TEXTS, may_hold);
    if (filter->has_step[STEP_HINTED])
        check_hinted(pipeline);
    truths |= run_step(pipeline, STEP_HINTED, may_hold);
    /* A bare number among durations may be misread whichever way its comparison goes. */
    for (const struct node *node = batch->tree->first; node; node = node->next) {
        if (!node->has_early_units)
            continue;
        note_units(node, batch, &batch->selection);
        note_spaced_units(node, batch, pipeline->aggregate);
    }
    return (truths | run_step(pipeline, STEP_NUMBERS, may_hold)) & FLAG_UNSURE;
}

/* Once the odd values are counted, an unsure event passes or fails as they were read. The truths are already
 * in their columns. */
static void decide_unsure(struct pipeline *pipeline)
{
    const struct filter *filter = &pipeline->plan->filter;
    for (size_t i = 0; i < filter->count; i++)
        note_doubts(filter->conditions[i].node, &pipeline->batch, &pipeline->batch.selection);
    for (enum filter_step step = STEP_TEXTS; step < STEP_END; step++)
        (void)run_step(pipeline, step, FLAG_HOLDS);
}

/* Where only the window chooses, a sink that scans every event anyway can spare the batch its own scan. That
 * pays while the window holds most events. Returns the sink that has done so, or NULL. */
static const struct sink_run *extract_in_sink(struct pipeline *pipeline)
{
    const struct event_plan *plan = pipeline->plan;
    if (!plan->extracts || plan->filter.count > 0 || plan->tree.patterns || pipeline->has_dropped_most)
        return NULL;
    for (const struct sink_run *run = pipeline->sinks; run < pipeline->sinks + plan->sink_count; run++) {
        if (run->sink->extract_and_add) {
            run->sink->extract_and_add(run, &pipeline->batch);
            return run;
        }
    }
    return NULL;
}

static void add_to_sinks(struct pipeline *pipeline, const struct sink_run *done)
{
    for (const struct sink_run *run = pipeline->sinks; run < pipeline->sinks + pipeline->plan->sink_count;
         run++) {
        if (run != done)
            run->sink->add(run, &pipeline->batch);
    }
}

static void run_operators(struct pipeline *pipeline)
{
    const struct event_plan *plan = pipeline->plan;
    struct batch *batch = &pipeline->batch;
    struct selection misfits;
    misfits.count = 0;

    /* These look at every event. */
    size_t event_count = batch->selection.count;
    const struct sink_run *done = extract_in_sink(pipeline);
    if (pipeline->unseen_fields)
        look_for_fields(pipeline);
    index_times(pipeline);
    if (batch->query->is_strict)
        parse(batch, &misfits);
    if (plan->habits.count > 0)
        habit_checks_run(&plan->habits, batch, aggregate_condition_checks(pipeline->aggregate));

    /* These choose by the raw text. */
    if (pipeline->profile->literal_count > 0)
        prefilter(pipeline);
    (void)run_step(pipeline, STEP_LINES, FLAG_HOLDS);
    if (plan->matches_early)
        match_patterns(pipeline);

    /* These choose by fields and times. */
    if (plan->extracts && !batch->query->is_strict)
        parse(batch, &misfits);
    batch_note_remark(batch, &batch->selection, REMARK_CUT_VALUE);
    bool has_unsure = plan->filter.count > 0 && drop_failing(pipeline);
    note_misfits(batch, &misfits);
    if (batch->query->times.are_needed)
        note_times(&pipeline->span, batch, aggregate_warnings(pipeline->aggregate));
    if (has_unsure)
        decide_unsure(pipeline);
    if (batch->needs_time)
        (void)narrow(plan->window, batch, FLAG_HOLDS);
    pipeline->has_dropped_most = 2 * batch->selection.count < event_count;

    /* These count the chosen events. */
    if (batch->tree->patterns && !plan->matches_early)
        match_patterns(pipeline);
    if (batch->has_given_up || batch->selection.count == 0)
        return;
    if (batch->layout->may_have_totals)
        note_total_rows(batch);
    for (const struct node *node = batch->tree->first; node; node = node->next) {
        if (node->is_kept)
            note_doubts(node, batch, &batch->selection);
        if (!node->has_early_units)
            note_spaced_units(node, batch, pipeline->aggregate);
    }
    add_to_sinks(pipeline, done);

    /* Listing the fields was then all the parsing that there was. */
    if (batch->query->events.has_facets && !plan->extracts && !batch->query->is_strict) {
        find_misfits(batch, &misfits);
        note_misfits(batch, &misfits);
    }
}

/* ---- Batches and spans ---- */

void pipeline_leave_out(struct pipeline *pipeline)
{
    outcome_set(&pipeline->batch.outcome, STATUS_LIMIT,
                "an event is longer than %s (--max-line), so it was left out",
                excerpt_of_size(pipeline->batch.query->limits.line_bytes).text);
}

static void drop_long_events(struct pipeline *pipeline)
{
    uint8_t marks[LAYOUT_BATCH_EVENTS];
    FOR_EACH_EVENT (event, &pipeline->batch.selection)
        marks[event] = pipeline->split_fits[event] != EVENT_TOO_LONG;
    (void)selection_keep(&pipeline->batch.selection, marks, 1);
    pipeline_leave_out(pipeline);
}

void pipeline_run(struct pipeline *pipeline, const struct event_batch *events)
{
    struct batch *batch = &pipeline->batch;
    pipeline->span.events += events->count;
    memcpy(pipeline->split_fits, events->fits, events->count);
    for (size_t first = 0, count; first < events->count && !batch->has_given_up; first += count) {
        count =
            events->count - first < pipeline->slice_events ? events->count - first : pipeline->slice_events;
        batch_load(batch, events, first, count);
        if (memchr(pipeline->split_fits + first, EVENT_TOO_LONG, count))
            drop_long_events(pipeline);
        run_operators(pipeline);
    }
    for (struct sink_run *run = pipeline->sinks; run < pipeline->sinks + pipeline->plan->sink_count; run++) {
        if (run->sink->pass)
            run->sink->pass(run, events);
    }
    if (batch->arena.failed)
        batch_run_out_of_memory(batch);
    batch->arena.failed = false;
}

void pipeline_finish_sinks(struct pipeline *pipeline)
{
    for (struct sink_run *run = pipeline->sinks; run < pipeline->sinks + pipeline->plan->sink_count; run++) {
        if (run->sink->finish)
            run->sink->finish(run, &pipeline->batch);
    }
}

void pipeline_end_span(struct pipeline *pipeline)
{
    pipeline_finish_sinks(pipeline);
    if (pipeline->span.events > 0)
        note_fields(pipeline);
    if (notes_raise(&pipeline->span, &pipeline->batch, pipeline->plan, pipeline->aggregate) &&
        pipeline->times)
        time_index_spoil(pipeline->times);
}

void pipeline_run_sample(struct pipeline *pipeline, struct bytes sample)
{
    struct batch *batch = &pipeline->batch;
    struct block block = {.rest = bytes_first(sample, LAYOUT_SAMPLE_BYTES), .line = 1, .last = true};
    const uint8_t *newline = memrchr(block.rest.data, '\n', block.rest.size);
    if (newline && sample.size > LAYOUT_SAMPLE_BYTES && !batch->layout->traits.takes_pieces)
        block.rest.size = (size_t)(newline + 1 - block.rest.data);
    layout_begin(batch->reader, batch->layout, true);
    for (const struct event_batch *events; (events = layout_split(batch->reader, &block));) {
        batch_load(batch, events, 0, events->count);
        add_to_sinks(pipeline, NULL);
    }
    pipeline_finish_sinks(pipeline);
    notes_raise_counted(batch, aggregate_warnings(pipeline->aggregate));
}
