/* Works out what a query wants of each event. Runs on any thread. */
#include "server/execute/event_plan.h"

#include <stdlib.h>

#include "proto/base/text.h"

static bool offer_pattern_groups(struct event_plan *plan, struct error *error)
{
    for (uint32_t id = 0; plan->patterns && id < plan->patterns->count; id++) {
        const struct pattern *pattern = &plan->patterns->all[id];
        if (!pattern->is_literal && !fields_offer_groups(&plan->fields, pattern->regex, id, FIELD_NONE))
            return error_no_memory(error);
    }
    return true;
}

static bool plan_keys(struct event_plan *plan, const struct query *query, struct error *error)
{
    struct schema schema;
    bool done = schema_init(&schema, query) || error_no_memory(error);
    for (size_t i = 0; done && i < schema.key_count; i++)
        done = fields_resolve(&plan->fields, schema.keys[i], &plan->keys[plan->key_count++], error);
    plan->has_periods = done && schema.has_periods;
    schema_fini(&schema);
    return done;
}

static bool check_measure(const struct event_measure *measure, const struct field *field, struct error *error)
{
    bool is_extreme = measure->kind == MEASURE_MIN || measure->kind == MEASURE_MAX;
    if (field->source == FIELD_SERVER)
        return error_set(error, "_server can be a key of --by, but cannot be measured");
    if (measure->kind == MEASURE_DISTINCT || field->source == FIELD_OF_LAYOUT ||
        field->source == FIELD_OF_CAPTURE)
        return true;
    if (field->source == FIELD_TIME)
        return is_extreme ||
               error_set(error, "_time has --min, --max and --distinct, but no sum, mean or percentile");
    return error_set(error, "%s is not a number, so its only measure is --distinct",
                     excerpt_of(field->name).text);
}

static int compare_measures(const void *left, const void *right)
{
    const struct event_measure *a = left, *b = right;
    if (a->field != b->field)
        return a->field < b->field ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static bool plan_measures(struct event_plan *plan, const struct query *query, struct error *error)
{
    size_t count = query->keys.count, pattern_count = query->patterns_are_keys ? 0 : query->pattern_count;
    plan->measures = calloc(count - pattern_count + 1, sizeof *plan->measures);
    plan->pattern_places = pattern_count ? calloc(pattern_count, sizeof *plan->pattern_places) : NULL;
    if (!plan->measures || (pattern_count && !plan->pattern_places))
        return error_no_memory(error);
    bool counts_others = false;
    for (size_t place = 0, id = 0; place < count; place++) {
        const struct measure *given = &query->measures[place];
        if (given->kind == MEASURE_MATCH && id < pattern_count) {
            plan->pattern_places[id++] = place;
            continue;
        }
        struct event_measure *measure = &plan->measures[plan->measure_count++];
        *measure = (struct event_measure){given->kind, given->byte, FIELD_NONE, place};
        if (measure_has_field(given->kind) &&
            !(fields_resolve(&plan->fields, given->field, &measure->field, error) &&
              check_measure(measure, &plan->fields.all[measure->field], error)))
            return false;
        counts_others |= given->kind != MEASURE_ANY;
        plan->counts_bytes |= given->kind < MEASURE_MATCH;
    }
    qsort(plan->measures, plan->measure_count, sizeof *plan->measures, compare_measures);
    plan->needs_match = plan->patterns && (query->patterns_are_keys || !counts_others);
    return true;
}

static bool keep_pattern_texts(struct event_plan *plan, const struct query *query, struct error *error)
{
    if (!fields_use(&plan->fields, FIELD_PATTERN))
        return true;
    if (!plan->patterns)
        return error_set(error, "_pattern needs patterns, from -e or -f");
    for (size_t id = 0; id < query->patterns.count; id++) {
        if (!string_list_add(&plan->pattern_texts, query->patterns.items[id]))
            return error_no_memory(error);
        plan->size_bytes += sizeof(struct bytes) + query->patterns.items[id].size;
    }
    return true;
}

static bool plan_layout(struct event_plan *plan, const struct query *query,
                        const struct layout_catalog *catalog, struct error *error)
{
    const struct event_options *given = &query->events;
    const struct string_list *names = &plan->fields.layout_names;
    /* A query that needs times has a zone. Its window is no part of the key under which the plan is kept. */
    plan->reads_times = given->tz != NULL;
    plan->is_strict = query->is_strict;
    plan->extracts = plan->reads_times || names->count > 0 || plan->is_strict;
    struct layout_options options = {.catalog = catalog,
                                     .layout = given->layout,
                                     .log_format = given->log_format,
                                     .level_scale = given->level_scale,
                                     .events_in = given->events_in,
                                     .time_field = given->time_field,
                                     .table = {given->separator ? (uint8_t)given->separator[0] : 0,
                                               given->has_no_header, given->has_no_quotes},
                                     .reads_times = plan->reads_times,
                                     .lists_fields = given->lists_fields};
    plan->layout = layout_plan_new(&options, names->items, names->count, &plan->bytes->kernels, error);
    return plan->layout != NULL;
}

struct event_plan *event_plan_new(const struct query *query, const struct byte_plan *bytes,
                                  const struct patterns *patterns, const struct layout_catalog *catalog,
                                  struct error *error)
{
    struct event_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        (void)error_no_memory(error);
        return NULL;
    }
    plan->bytes = bytes;
    plan->patterns = patterns;
    if (!offer_pattern_groups(plan, error) ||
        !filter_plan_init(&plan->filter, query, &plan->fields, &bytes->kernels, error) ||
        !plan_keys(plan, query, error) || !plan_measures(plan, query, error) ||
        !keep_pattern_texts(plan, query, error) || !plan_layout(plan, query, catalog, error)) {
        event_plan_free(plan);
        return NULL;
    }
    plan->matches_early = patterns && (plan->needs_match || fields_use(&plan->fields, FIELD_OF_CAPTURE));
    plan->size_bytes += sizeof *plan + filter_plan_size_bytes(&plan->filter) +
                        plan->fields.group_count * 2 * sizeof(struct capture) +
                        query->pattern_count * sizeof(size_t);
    return plan;
}

void event_plan_free(struct event_plan *plan)
{
    if (!plan)
        return;
    if (plan->layout)
        layout_plan_free(plan->layout);
    filter_plan_fini(&plan->filter);
    fields_fini(&plan->fields);
    string_list_fini(&plan->pattern_texts);
    free(plan->measures);
    free(plan->pattern_places);
    free(plan);
}
