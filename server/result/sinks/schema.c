/* Makes the schema of a query. Runs on any thread. */
#include "server/result/sinks/schema.h"

#include <stdlib.h>

#include "server/result/sinks/field_list.h"
#include "server/result/sinks/sink.h"

/* With more patterns than this, a count for each in every group would take more room than a table of those
 * that have matched. */
#define MAX_DENSE_PATTERNS 32

#define SINK_ADDRESS(name) &name##_sink,
const struct sink *const sinks[] = {SINKS(SINK_ADDRESS)};

static enum statistic_kind statistic_of(enum measure_kind kind)
{
    static const enum statistic_kind statistics[] = {
        [MEASURE_DISTINCT] = STATISTIC_DISTINCT, [MEASURE_SUM] = STATISTIC_SUM,
        [MEASURE_MEAN] = STATISTIC_MEAN,         [MEASURE_MIN] = STATISTIC_MIN,
        [MEASURE_MAX] = STATISTIC_MAX,           [MEASURE_PERCENTILE] = STATISTIC_PERCENTILE,
    };
    return measure_has_field(kind) ? statistics[kind] : STATISTIC_COUNT;
}

struct group_shape *schema_new_shape(const struct query *query)
{
    size_t count = query->keys.count;
    struct statistic *statistics = calloc(count, sizeof *statistics);
    if (!statistics)
        return NULL;
    bool lists_fields = query->events.lists_fields;
    size_t key_count =
        lists_fields ? FIELD_LIST_KEY_COUNT : query->events.by.count + (query->events.every != NULL);
    bool has_sparse_matches = key_count > 0 && query->pattern_count > MAX_DENSE_PATTERNS;
    for (size_t i = 0; i < count; i++) {
        const struct measure *measure = &query->measures[i];
        statistics[i] = (struct statistic){statistic_of(measure->kind), measure->field,
                                           measure->percentile_ppm * (STATISTIC_FULL_RANK / MEASURE_PPM)};
        if (has_sparse_matches && measure->kind == MEASURE_MATCH)
            statistics[i].kind = STATISTIC_SPARSE_COUNT;
    }
    struct group_shape *shape =
        group_shape_new(statistics, count, key_count, query->patterns_are_keys || lists_fields);
    free(statistics);
    return shape;
}

bool schema_init(struct schema *schema, const struct query *query)
{
    *schema = (struct schema){
        .measure_count = query->keys.count,
        .measures = query->measures,
        .labels = query->keys.items,
        .has_periods = query->events.every != NULL,
        .lists_fields = query->events.lists_fields,
        .top = query->events.top,
        .example_limit = query->events.show,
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
    schema->shape = schema_new_shape(query);
    return schema->shape != NULL;
}

void schema_fini(struct schema *schema)
{
    free(schema->shape);
    *schema = (struct schema){0};
}

bool schema_is_time(const struct schema *schema, size_t measure)
{
    const struct measure *of = &schema->measures[measure];
    return (of->kind == MEASURE_MIN || of->kind == MEASURE_MAX) &&
           bytes_equal(of->field, bytes_of(SCHEMA_TIME_FIELD));
}

bool schema_key_is_time(const struct schema *schema, size_t key)
{
    return bytes_equal(schema->keys[key], bytes_of(SCHEMA_TIME_FIELD));
}

/* A period may start a little before the first time that can be read. */
int64_t schema_clamp_time(int128 time_ns)
{
    const int64_t margin_s = 20 * 366 * DAY_S;
    const int64_t first_ns = (CIVIL_FIRST_S - margin_s) * SECOND_NS,
                  last_ns = (CIVIL_END_S + DAY_S) * SECOND_NS;
    return time_ns < first_ns ? first_ns : time_ns > last_ns ? last_ns : (int64_t)time_ns;
}
