/* A query's measures, ready to run. Runs on any thread. */
#include "server/execute/plan_parts.h"

#include <stdlib.h>

#include "server/expression/letter_case.h"
#include "server/result/hints.h"

static bool place_measures(struct plan *plan, const struct query *query)
{
    if (!(plan->pattern_places = calloc(query->pattern_count + 1, sizeof *plan->pattern_places)))
        return false;
    for (size_t place = 0, id = 0; place < query->keys.count; place++) {
        const struct measure *measure = &query->measures[place];
        if (measure->kind == MEASURE_MATCH)
            plan->pattern_places[id++] = place;
        else
            plan->measures[plan->measure_count++] =
                (struct planned_measure){place, measure->kind, measure->byte};
    }
    return true;
}

static size_t formulas_size_bytes(const struct plan *plan)
{
    return plan->formulas ? plan->formulas->memory.bytes : 0;
}

struct plan *plan_new_within(const struct query *query, const struct kernels *kernels,
                             const struct layout_catalog *catalog, struct compile_limits *limits,
                             struct error *error)
{
    size_t count = query->keys.count - (query->patterns_are_keys ? 0 : query->pattern_count);
    struct plan *plan = calloc(1, sizeof *plan + count * sizeof plan->measures[0]);
    if (!plan) {
        (void)error_no_memory(error);
        return NULL;
    }
    atomic_init(&plan->references, 1);
    pthread_mutex_init(&plan->lock, NULL);
    byte_plan_init(&plan->bytes, query, kernels);
    legacy_words_init(&plan->legacy_words, query);
    bool placed = place_measures(plan, query) || error_no_memory(error);
    if (!placed || (!query->is_lenient && !pattern_hints_check(query, error)) ||
        (query->pattern_count > 0 && !(plan->patterns = patterns_new(query, kernels, limits, error))) ||
        (formulas_are_needed(query) && !(plan->formulas = formulas_new(query, error))) ||
        (query_reads_events(query) &&
         !(plan->events = event_plan_new(
               (struct sink_setup){query, NULL, &plan->bytes, plan->pattern_places, plan->formulas},
               plan->patterns, catalog, error)))) {
        plan_release(plan);
        return NULL;
    }
    (void)reservation_record(&plan->memory, plan_size_bytes(plan) -
                                                (plan->patterns ? plan->patterns->size_bytes : 0) -
                                                formulas_size_bytes(plan));
    return plan;
}

struct plan *plan_new(const struct query *query, const struct kernels *kernels, struct error *error)
{
    return plan_new_within(query, kernels, NULL, &(struct compile_limits){0}, error);
}

struct plan *plan_retain(struct plan *plan)
{
    atomic_fetch_add(&plan->references, 1);
    return plan;
}

void plan_release(struct plan *plan)
{
    if (!plan || atomic_fetch_sub(&plan->references, 1) > 1)
        return;
    tally_destroy_spares(plan);
    event_plan_free(plan->events);
    formulas_free(plan->formulas);
    patterns_free(plan->patterns);
    free(plan->pattern_places);
    reservation_release(&plan->memory);
    pthread_mutex_destroy(&plan->lock);
    free(plan);
}

size_t plan_size_bytes(const struct plan *plan)
{
    return sizeof *plan + plan->measure_count * sizeof plan->measures[0] +
           (plan->patterns ? plan->patterns->size_bytes : 0) +
           (plan->events ? sizeof *plan->events + plan->events->tree.size_bytes : 0) +
           formulas_size_bytes(plan) + atomic_load(&plan->spare_bytes);
}

const struct event_plan *plan_events(const struct plan *plan)
{
    return plan->events;
}

const struct formulas *plan_formulas(const struct plan *plan)
{
    return plan->formulas;
}

bool plan_preload(struct error *error)
{
    (void)letter_case_load(); /* Without it, only the queries that need it are refused. */
    return regex_load(error);
}
