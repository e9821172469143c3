/* Runs on the thread that asks the fleet. */
#include "server/client/pushed_events.h"

#include "server/document/document.h"

void pushed_events_init(struct pushed_events *events, const struct fleet_request *request)
{
    const struct example_options *options = &request->query->events.examples;
    *events = (struct pushed_events){options->tails && options->last && request->server_count > 1,
                                     .request = request, .schema.examples = example_rules_of(request->query)};
    events->schema.examples.is_streamed = false;
    examples_init(&events->old, &events->schema.examples);
}

void pushed_events_fini(struct pushed_events *events)
{
    examples_fini(&events->old);
    buffer_fini(&events->early);
}

static void pass_on(struct pushed_events *events, const struct example *example)
{
    events->has_any = true;
    events->is_unwanted =
        events->is_unwanted || !events->request->on_example(events->request->context, example);
}

bool pushed_events_take(struct pushed_events *events, struct bytes list, const char *server, size_t place,
                        bool are_old, struct error *error)
{
    struct examples pushed = {0};
    bool good = document_read_pushed(list, &events->schema, &pushed, error);
    for (size_t i = 0; good && i < pushed.count; i++) {
        struct example example = examples_get(&pushed, i);
        example.origin.server = server ? bytes_of(server) : (struct bytes){0};
        example.origin.order = place;
        if (!events->is_gathering)
            pass_on(events, &example);
        else if (are_old)
            examples_add(&events->old, &example, example.time_ns);
        else
            example_encode(&events->early, pushed.rules, &example);
    }
    examples_fini(&pushed);
    return good;
}

bool pushed_events_end_gathering(struct pushed_events *events, struct error *error)
{
    events->is_gathering = false;
    if (events->old.failed || events->early.failed)
        return error_no_memory(error);
    examples_sort(&events->old);
    for (size_t i = 0; i < events->old.count; i++) {
        const struct example example = examples_get(&events->old, i);
        pass_on(events, &example);
    }
    for (struct wire wire = {.rest = buffer_bytes(&events->early)}; wire.rest.size > 0 && !wire.failed;) {
        const struct example example = example_decode(&wire, &events->schema.examples);
        pass_on(events, &example);
    }
    pushed_events_fini(events);
    return true;
}
