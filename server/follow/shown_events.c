/* Runs on the follower's thread. */
#include "server/follow/shown_events.h"

#include "server/result/sinks/sink.h"

void shown_events_init(struct shown_events *shown, const struct query *query, struct events_reader reader)
{
    const struct example_options *options = &query->events.examples;
    *shown = (struct shown_events){*query, *query, options->show > 0, options->skips_old, .reader = reader};
    struct example_options *old = &shown->old_query.events.examples, *new = &shown->new_query.events.examples;
    old->is_streamed = new->is_streamed = false;
    old->show = new->last = 0;
    old->last = options->last ? options->last : 1;
    new->show = QUERY_SHOW_ALL;
    shown->new_query.times.is_sorted = false;
    shown->old_rules = example_rules_of(&shown->old_query);
    shown->new_rules = example_rules_of(&shown->new_query);
    examples_init(&shown->old, &shown->old_rules);
    examples_init(&shown->staged, &shown->new_rules);
    examples_init(&shown->taken_back, &shown->new_rules);
}

void shown_events_fini(struct shown_events *shown)
{
    examples_fini(&shown->old);
    shown_events_drop_staged(shown);
}

bool shown_events_stage(struct shown_events *shown, struct aggregate *aggregate, int sign)
{
    return examples_state.merge(sign > 0 ? &shown->staged : &shown->taken_back, aggregate_examples(aggregate),
                                NULL);
}

void shown_events_drop_staged(struct shown_events *shown)
{
    examples_fini(&shown->staged);
    examples_fini(&shown->taken_back);
}

/* What was shown cannot be taken back, so of an event that has gone on, only the rest is shown. False if
 * there is none. */
static bool leave_out_shown(const struct shown_events *shown, uint64_t offset, struct example *example)
{
    for (size_t i = 0; i < shown->taken_back.count; i++) {
        if (shown->taken_back.items[i].position.offset != offset)
            continue;
        struct bytes earlier = examples_get(&shown->taken_back, i).text;
        if (!bytes_start_with(example->text, earlier))
            return true;
        example->text = bytes_after(example->text, earlier.size);
        (void)(bytes_take_prefix(&example->text, "\n") || bytes_take_prefix(&example->text, "\r\n"));
        example->is_rest = true;
        return example->text.size > 0;
    }
    return true;
}

/* Only a count from a file's start could number its lines. */
void shown_events_keep_staged(struct shown_events *shown, const struct log *log, uint64_t hole_bytes)
{
    examples_sort(&shown->staged);
    bool has_times = false;
    for (size_t i = 0; i < shown->staged.count; i++)
        has_times |= shown->staged.items[i].time_ns != TIME_NONE;
    for (size_t i = 0; i < shown->staged.count; i++) {
        struct example example = examples_get(&shown->staged, i);
        uint64_t offset = example.position.offset;
        example.origin.path = bytes_of(log->path);
        example.position = position_at(hole_bytes + offset, 0);
        if (log->is_old)
            examples_add(&shown->old, &example, has_times ? example.time_ns : log->modified_ns);
        else if (leave_out_shown(shown, offset, &example))
            shown->reader.on_example(shown->reader.context, &example);
    }
}

bool shown_events_show_old(struct shown_events *shown)
{
    bool has_failed = shown->old.failed;
    examples_sort(&shown->old);
    for (size_t i = 0; i < shown->old.count; i++) {
        const struct example example = examples_get(&shown->old, i);
        shown->reader.on_example(shown->reader.context, &example);
    }
    examples_fini(&shown->old);
    return !has_failed;
}
