/* Makes the schema of a query. Runs on any thread. */
#include "server/result/sinks/schema.h"

#include <stdlib.h>

#include "server/result/formulas/group_batch.h"
#include "server/result/sinks/field_list.h"
#include "server/result/sinks/sink.h"

/* With more patterns than this, a count for each in every group would take more room than a table of those
 * that have matched. */
#define MAX_DENSE_PATTERNS 32

#define SINK_ADDRESS(name) &name##_sink,
const struct sink *const sinks[] = {SINKS(SINK_ADDRESS)};

static struct group_shape *new_shape(const struct schema *schema)
{
    const struct query *query = schema->query;
    size_t count = query->keys.count, call_count = schema->formulas ? schema->formulas->call_count : 0;
    struct statistic *statistics = calloc(count + call_count, sizeof *statistics);
    if (!statistics)
        return NULL;
    bool has_sparse_matches = schema->key_count > 0 && query->pattern_count > MAX_DENSE_PATTERNS;
    for (size_t i = 0; i < count; i++) {
        statistics[i] = statistic_of_measure(&query->measures[i]);
        if (has_sparse_matches && query->measures[i].kind == MEASURE_MATCH)
            statistics[i].kind = STATISTIC_SPARSE_COUNT;
    }
    for (size_t i = 0; i < call_count; i++)
        statistics[count + i] = schema->formulas->calls[i].statistic;
    struct group_shape *shape = group_shape_new(statistics, count + call_count, schema->key_count,
                                                query->patterns_are_keys || schema->lists_fields);
    free(statistics);
    return shape;
}

bool schema_init(struct schema *schema, const struct query *query, const struct formulas *planned,
                 struct error *error)
{
    *schema = (struct schema){
        .measure_count = query->keys.count,
        .measures = query->measures,
        .labels = query->keys.items,
        .query = query,
        .formulas = planned,
        .has_periods = query->events.every != NULL,
        .lists_fields = query->events.lists_fields,
        .top = query->events.top,
        .examples = example_rules_of(query),
    };
    if (!query_reads_events(query))
        return true;
    for (size_t i = 0; i < SINK_COUNT; i++)
        schema->sinks |= (unsigned)sinks[i]->is_wanted(query) << i;
    schema->zone = query->times.zone;
    schema->period = query->times.period;
    schema->since_ns = query->events.since ? query->times.since_ns : TIME_NONE;
    schema->until_ns = query->events.until ? query->times.until_ns : TIME_NONE;
    if (schema->has_periods)
        schema->keys[schema->key_count++] = bytes_of(SCHEMA_TIME_FIELD);
    for (size_t i = 0; i < query->events.by.count; i++)
        schema->keys[schema->key_count++] = query->events.by.items[i];
    static const char *const listed[] = FIELD_LIST_KEY_NAMES;
    for (size_t i = 0; schema->lists_fields && i < LENGTH_OF(listed); i++)
        schema->keys[schema->key_count++] = bytes_of(listed[i]);
    if (!planned && formulas_are_needed(query) &&
        !(schema->formulas = schema->own_formulas = formulas_new(query, error)))
        return false;
    schema->is_sorted = query->events.sort != NULL;
    schema->has_having = query_has_role(query, ROLE_HAVING) && query->shard.count == 0;
    return query->events.examples.counts_nothing || (schema->shape = new_shape(schema)) ||
           error_no_memory(error);
}

void schema_fini(struct schema *schema)
{
    free(schema->shape);
    formulas_free(schema->own_formulas);
    *schema = (struct schema){0};
}

struct group_batch *schema_new_batch(const struct schema *schema)
{
    return group_batch_new(schema->formulas, schema->query, schema->shape);
}

bool schema_key_is_time(const struct schema *schema, size_t key)
{
    return bytes_equal(schema->keys[key], bytes_of(SCHEMA_TIME_FIELD));
}
