/* The sink of --show, --first, --last and --tail, which makes examples of the chosen events. Runs on the
 * thread that holds the batch. */
#include <stdlib.h>

#include "proto/time/time_text.h"
#include "server/expression/lowering.h"
#include "server/expression/raw_lines.h"
#include "server/result/sinks/context.h"
#include "server/result/sinks/sink.h"

struct example_plan {
    const struct node *level; /* or NULL */
    const struct node *columns[QUERY_MAX_COLUMNS];
};

struct example_scratch {
    struct context_window window;
    struct buffer fields, body;
};

static bool is_wanted(const struct query *query)
{
    return example_rules_of(query).limit > 0;
}

static bool plan(struct sink_run *run, const struct sink_setup *setup, struct error *error)
{
    const struct example_options *options = &setup->query->events.examples;
    struct tree *tree = setup->tree;
    struct example_plan *planned = run->plan = calloc(1, sizeof *planned);
    run->scratch_bytes = sizeof(struct example_scratch);
    if (!planned)
        return error_no_memory(error);
    for (size_t i = 0; i < options->columns.count; i++) {
        const struct node *node = lower_field(tree, options->columns.items[i], error);
        if (node && node_calls(node, "_pattern"))
            return error_set(error, "_pattern can be a key of --by, but no column");
        if (!node || !(planned->columns[i] = tree_keep(
                           tree, node, node_type(node) == TYPE_TIME ? TYPE_TIME : TYPE_TEXT, error)))
            return false;
    }
    return !options->has_levels || (planned->level = tree_optional_field(tree, LAYOUT_LEVEL_FIELD, error));
}

static int64_t time_of(const struct example_rules *rules, const struct batch *batch, size_t place)
{
    return rules->has_times && batch_has_time(batch, place) ? batch->events->times_ns[place] : TIME_NONE;
}

static void add_field(struct buffer *fields, const struct node *node, const struct batch *batch, size_t place)
{
    const struct column *column = &batch->columns[node->place];
    if (node_type(node) != TYPE_TIME)
        example_add_field(fields, column->texts[place]);
    else if (column->flags[place] & FLAG_PRESENT)
        example_add_field(fields,
                          bytes_of(time_text_of(column->times_ns[place], batch->query->times.zone).text));
    else
        example_add_field(fields, (struct bytes){0});
}

/* The columns are filled. It lasts until the next call. */
static struct example example_at(const struct sink_run *run, const struct batch *batch, size_t place)
{
    const struct example_plan *planned = run->plan;
    const struct example_rules *rules = &run->schema->examples;
    const struct event *event = batch_event(batch, place);
    struct example example = {.position = position_at(event->offset, event->line),
                              .time_ns = time_of(rules, batch, place),
                              .text = event->text};
    if (planned->level)
        example.level = layout_level_rank(batch->columns[planned->level->place].texts[place]);
    if (rules->columns.count == 0)
        return example;
    struct buffer *fields = &((struct example_scratch *)run->scratch)->fields;
    buffer_truncate(fields, 0);
    for (size_t i = 0; i < rules->columns.count; i++)
        add_field(fields, planned->columns[i], batch, place);
    example.fields = buffer_bytes(fields);
    example.text = (struct bytes){0};
    return example;
}

static void add_example(const struct sink_run *run, const struct batch *batch, size_t place)
{
    struct examples *examples = run->state;
    struct example_scratch *scratch = run->scratch;
    const struct example example = example_at(run, batch, place);
    if (examples->rules->context > 0) {
        context_add(&scratch->window, examples->rules, place, &example);
    } else {
        buffer_truncate(&scratch->body, 0);
        example_add_core(&scratch->body, examples->rules, &example);
        examples_offer(examples, &(struct kept_example){.position = example.position,
                                                        .time_ns = example.time_ns,
                                                        .body = buffer_bytes(&scratch->body)});
    }
    if (scratch->fields.failed || scratch->body.failed)
        examples_fail(examples);
}

static bool is_wanted_now(const struct examples *examples, const struct batch *batch, size_t place)
{
    return examples_want(examples, time_of(examples->rules, batch, place), batch_event(batch, place)->offset);
}

/* With patterns, only an event that matches one is an example. Logs mostly go forward in time, so the latest
 * are tried first, which rules out most of the others. */
static void add(const struct sink_run *run, struct batch *batch)
{
    const struct example_plan *planned = run->plan;
    const struct examples *examples = run->state;
    const struct example_rules *rules = examples->rules;
    struct selection wanted = {0};
    FOR_EACH_EVENT (place, &batch->selection) {
        wanted.events[wanted.count] = (uint16_t)place;
        wanted.count += (!batch->tree->patterns || batch->hits.events[place].count > 0) &&
                        (rules->is_streamed || is_wanted_now(examples, batch, place));
    }
    for (size_t i = 0; i < rules->columns.count; i++)
        (void)evaluate(planned->columns[i], batch, &wanted);
    if (planned->level)
        (void)evaluate(planned->level, batch, &wanted);
    if (rules->is_streamed && !rules->context && !rules->columns.count && !rules->has_levels &&
        !rules->has_times) {
        FOR_EACH_EVENT (place, &wanted) {
            const struct event *event = batch_event(batch, place);
            example_run_add_text(&((struct examples *)run->state)->stream,
                                 position_at(event->offset, event->line), event->text);
        }
        return;
    }
    bool goes_back = rules->order == ORDER_LATEST && rules->context == 0;
    for (size_t i = 0; i < wanted.count && !examples->failed; i++) {
        size_t place = wanted.events[goes_back ? wanted.count - 1 - i : i];
        if (rules->is_streamed || is_wanted_now(examples, batch, place))
            add_example(run, batch, place);
    }
}

static void pass(const struct sink_run *run, const struct event_batch *events)
{
    if (run->schema->examples.context > 0)
        context_pass(&((struct example_scratch *)run->scratch)->window, events, run->state);
}

static void finish(const struct sink_run *run, struct batch *batch)
{
    (void)batch;
    struct example_scratch *scratch = run->scratch;
    context_finish(&scratch->window, run->state);
    buffer_fini(&scratch->fields);
    buffer_fini(&scratch->body);
}

const struct sink examples_sink = {is_wanted, &examples_state, plan, add, finish, .pass = pass};
