/* A query's measures, ready to run. Runs on any thread. */
#include "server/measure/plan_parts.h"

#include <stdlib.h>

struct plan *plan_new(const struct query *query, const struct kernels *kernels, struct error *error)
{
    size_t count = query->keys.count;
    struct plan *plan = calloc(1, sizeof *plan + count * sizeof plan->measures[0]);
    if (!plan) {
        (void)error_no_memory(error);
        return NULL;
    }
    atomic_init(&plan->references, 1);
    pthread_mutex_init(&plan->lock, NULL);
    byte_plan_init(&plan->bytes, query, kernels);
    plan->measure_count = count;
    for (size_t i = 0; i < count; i++)
        plan->measures[i] = (struct planned_measure){query->measures[i].kind, query->measures[i].byte};
    if (query->pattern_count > 0 && !(plan->patterns = patterns_new(query, kernels, error))) {
        plan_release(plan);
        return NULL;
    }
    return plan;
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
    patterns_free(plan->patterns);
    pthread_mutex_destroy(&plan->lock);
    free(plan);
}

size_t plan_size_bytes(const struct plan *plan)
{
    return sizeof *plan + plan->measure_count * sizeof plan->measures[0] +
           (plan->patterns ? plan->patterns->size_bytes : 0) + atomic_load(&plan->spare_bytes);
}

bool plan_preload(struct error *error)
{
    return regex_load(error) && (!multi_literal_is_supported() || multi_literal_load(error));
}
