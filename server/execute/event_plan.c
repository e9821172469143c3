/* Works out what a query wants of each event. Runs on any thread. */
#include "server/execute/event_plan.h"

#include <stdlib.h>

#include "server/expression/lowering.h"

static bool offer_pattern_groups(struct tree *tree, struct error *error)
{
    for (uint32_t id = 0; tree->patterns && id < tree->patterns->count; id++) {
        const struct pattern *pattern = &tree->patterns->all[id];
        if (!pattern->is_literal &&
            !tree_offer_groups(tree, (struct capture){pattern->regex, .pattern = id}, error))
            return false;
    }
    return true;
}

/* One plan serves every window, so this looks at the zone, which a query has whenever it needs times. */
static bool plan_window(struct event_plan *plan, const struct query *query, struct error *error)
{
    if (!query->events.tz)
        return true;
    const struct node *time = tree_field(&plan->tree, bytes_of(SCHEMA_TIME_FIELD), error);
    return time && (plan->window =
                        tree_call(&plan->tree, (struct function_call){"window", .arguments = {time}}, error));
}

static bool plan_sinks(struct event_plan *plan, const struct sink_setup *setup, struct error *error)
{
    for (size_t i = 0; i < SINK_COUNT; i++) {
        if (!sinks[i]->is_wanted(setup->query))
            continue;
        struct sink_run *run = &plan->sinks[plan->sink_count++];
        run->sink = sinks[i];
        if (sinks[i]->plan && !sinks[i]->plan(run, setup, error))
            return false;
    }
    for (size_t i = 0; i < setup->query->events.by.count; i++) {
        const struct node *key = lower_field(&plan->tree, setup->query->events.by.items[i], error);
        plan->groups_by_content |= key && key->dependencies & DEPENDS_ON_CONTENT;
    }
    return true;
}

static bool plan_layout(struct event_plan *plan, const struct query *query,
                        const struct layout_catalog *catalog, struct error *error)
{
    const struct event_options *given = &query->events;
    const struct string_list *names = &plan->tree.layout_names;
    /* Levels to show are read only for the examples, so that a terminal changes no warning. */
    bool has_only_levels = given->examples.has_levels && names->count == 1 && plan->tree.optional_fields & 1;
    plan->extracts = plan->window || (names->count > 0 && !has_only_levels);
    struct layout_options options = {.catalog = catalog,
                                     .layout = given->layout,
                                     .log_format = given->log_format,
                                     .level_scale = given->level_scale,
                                     .events_in = given->events_in,
                                     .time_field = given->time_field,
                                     .table = {given->separator ? (uint8_t)given->separator[0] : 0,
                                               given->has_no_header, given->has_no_quotes},
                                     .reads_times = plan->window != NULL,
                                     .lists_fields = given->lists_fields || given->has_facets ||
                                                     query_seeks_suspects(query)};
    plan->layout = layout_plan_new(&options, names->items, names->count, plan->tree.kernels, error);
    return plan->layout != NULL;
}

static bool measures_only_matches(const struct sink_setup *setup)
{
    const struct query *query = setup->query;
    for (size_t i = 0; i < query->keys.count; i++) {
        if (query->measures[i].kind != MEASURE_MATCH && query->measures[i].kind != MEASURE_ANY)
            return false;
    }
    return !setup->formulas || setup->formulas->call_count == 0;
}

struct event_plan *event_plan_new(struct sink_setup setup, const struct patterns *patterns,
                                  const struct layout_catalog *catalog, struct error *error)
{
    const struct query *query = setup.query;
    struct event_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        (void)error_no_memory(error);
        return NULL;
    }
    plan->tree = (struct tree){&setup.bytes->kernels, patterns, .query = query};
    setup.tree = &plan->tree;
    if ((query_has_role(query, ROLE_LET) && !lowering_check(query, error)) ||
        !offer_pattern_groups(&plan->tree, error) || !filter_init(&plan->filter, &plan->tree, error) ||
        !plan_window(plan, query, error) || !plan_sinks(plan, &setup, error) ||
        !habit_checks_init(&plan->habits, &plan->tree, error) || !plan_layout(plan, query, catalog, error)) {
        event_plan_free(plan);
        return NULL;
    }
    plan->tree.query = NULL;
    plan->needs_match = patterns && (query->patterns_are_keys || measures_only_matches(&setup));
    plan->matches_early = patterns && (plan->needs_match || tree_calls(&plan->tree, "capture"));
    return plan;
}

void event_plan_free(struct event_plan *plan)
{
    if (!plan)
        return;
    if (plan->layout)
        layout_plan_free(plan->layout);
    for (size_t i = 0; i < plan->sink_count; i++)
        free(plan->sinks[i].plan);
    filter_fini(&plan->filter);
    tree_fini(&plan->tree);
    free(plan);
}
