/* The sink of --facets, which lists every field of each chosen event. Runs on the thread that holds the
 * batch. */
#include "server/layouts/syntax/words.h"
#include "server/result/sinks/facets.h"
#include "server/result/sinks/sink.h"

/* They are looked up together, so that their cache misses overlap. */
#define MAX_CELLS 512

/* The values that wait, each in a probe for its facet's table. A missing one has NULL `data`. */
struct facet_cells {
    size_t count;
    struct facet *facets[MAX_CELLS];
    struct key_probe probes[MAX_CELLS];
    struct facet_count counts[MAX_CELLS];
};

static bool is_wanted(const struct query *query)
{
    return query->events.has_facets && query->events.pass != PASS_FIRST;
}

static bool plan(struct sink_run *run, const struct sink_setup *setup, struct error *error)
{
    (void)setup, (void)error;
    run->scratch_bytes = sizeof(struct facet_cells);
    return true;
}

/* A value's number can wait only if it is kept, and is read as in any other file. */
static void flush(struct facets *facets, struct facet_cells *cells, const struct layout_traits *traits)
{
    bool has_own_marks = traits->decimal_comma || traits->doubted_mark;
    size_t kept = 0;
    for (size_t i = 0; i < cells->count; i++) {
        struct facet *facet = cells->facets[i];
        struct bytes value = cells->probes[i].key;
        if (!value.data)
            continue;
        facet->events++;
        if (facet->has_too_many || has_own_marks)
            facet_add_number(facets, facet, value, traits->decimal_comma, 1);
        if (has_own_marks) {
            facet->numbers.has_unclear_mark |=
                traits->doubted_mark && layout_may_group_digits(value, traits->doubted_mark);
            cells->counts[kept] = (struct facet_count){.events = 1};
        }
        cells->probes[kept].table = &facet->values;
        cells->probes[kept].key = value;
        kept += !facet->has_too_many;
    }
    facets_add_values(facets, cells->probes, has_own_marks ? cells->counts : NULL, kept);
    cells->count = 0;
}

static inline bool is_named(const struct facet *facet, struct bytes name)
{
    return facet && key_equals(facet->name, name);
}

/* `_time` is listed only if times are read, and the log's own field has the same text. */
static __attribute__((noinline)) struct facet *find(struct facets *facets, struct bytes name)
{
    bool is_field =
        name.size > 0 && name.size <= FIELD_NAME_MAX_BYTES && !bytes_equal(name, bytes_of(SCHEMA_TIME_FIELD));
    return is_field ? facets_find(facets, name) : NULL;
}

/* A program writes its fields in the same order again and again, so each is nearly always the one expected.
 */
static void add_fields(struct facets *facets, struct facet_cells *cells, const struct batch *batch,
                       struct listed_fields listed)
{
    uint64_t event = facets->event_number;
    struct facet **expected = &facets->first;
    for (const struct listed_field *field = listed.items; field < listed.items + listed.count; field++) {
        struct facet *facet =
            LIKELY(is_named(*expected, field->name)) ? *expected : find(facets, field->name);
        if (!facet)
            continue;
        *expected = facet;
        expected = &facet->follower;
        if (!LIKELY(facet->last_event != event)) {
            if (field->overrides && facet->cell < cells->count && cells->facets[facet->cell] == facet)
                cells->probes[facet->cell].key = field->value;
            continue;
        }
        if (cells->count == MAX_CELLS)
            flush(facets, cells, &batch->layout->traits);
        facet->last_event = event;
        facet->cell = cells->count++;
        cells->facets[facet->cell] = facet;
        cells->probes[facet->cell].key = field->value;
    }
}

static void add(const struct sink_run *run, struct batch *batch)
{
    struct facets *facets = run->state;
    struct facet_cells *cells = run->scratch;
    struct listed_field of_pod[POD_LOG_END];
    size_t pod_count = 0;
    for (; pod_count < POD_LOG_END && batch->pod_log.parts[pod_count].data; pod_count++)
        of_pod[pod_count] =
            (struct listed_field){bytes_of(pod_log_fields[pod_count]), batch->pod_log.parts[pod_count], true};
    FOR_EACH_EVENT (event, &batch->selection) {
        struct listed_fields listed = layout_list_fields(batch->reader, event, LIST_TEMPLATE);
        if (cells->count + listed.count + pod_count > MAX_CELLS)
            flush(facets, cells, &batch->layout->traits);
        facets->event_number++;
        add_fields(facets, cells, batch, listed);
        if (pod_count > 0)
            add_fields(facets, cells, batch, (struct listed_fields){of_pod, pod_count});
    }
    flush(facets, cells, &batch->layout->traits);
    facets_trim(facets, FACETS_MAX_FIELDS);
    batch->has_given_up |= facets->memory.failure != GROUPS_OK;
}

const struct sink facets_sink = {is_wanted, &facets_state, plan, .add = add};
