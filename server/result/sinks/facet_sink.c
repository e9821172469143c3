/* The sink of --facets, which lists every field of each chosen event. Runs on the thread that holds the
 * batch. */
#include "server/expression/functions.h"
#include "server/layouts/syntax/words.h"
#include "server/result/sinks/facets.h"
#include "server/result/sinks/sink.h"

/* Values that were not seen lately wait, so that the cache misses of looking them up overlap. */
#define MAX_WAITING 256
/* A facet with more has too few of them among its recent ones. */
#define FEW_VALUES 512

struct waiting_values {
    size_t count;
    struct key_probe probes[MAX_WAITING];
    struct key_entry **places[MAX_WAITING]; /* where each is to be noted as recent, or NULL */
};

/* What adding one batch works with. */
struct facet_adder {
    struct facets *facets;
    struct waiting_values *waiting;
    const struct layout_traits *traits;
    bool has_own_marks; /* so its numbers are not read as those of other files are */
};

static bool is_wanted(const struct query *query)
{
    return query->events.has_facets && query->events.pass != PASS_FIRST;
}

static bool plan(struct sink_run *run, const struct sink_setup *setup, struct error *error)
{
    (void)setup, (void)error;
    run->scratch_bytes = sizeof(struct waiting_values);
    return true;
}

static void flush(const struct facet_adder *adder)
{
    struct waiting_values *waiting = adder->waiting;
    size_t added = facets_add_values(adder->facets, waiting->probes, NULL, waiting->count);
    for (size_t i = 0; i < added; i++) {
        if (waiting->places[i] && waiting->probes[i].table->count > 0)
            *waiting->places[i] = waiting->probes[i].entry;
    }
    waiting->count = 0;
}

/* A value's number can wait only if the value is kept, and is read as in any other file. */
static __attribute__((noinline)) void add_with_number(const struct facet_adder *adder, struct facet *facet,
                                                      struct bytes value)
{
    const struct layout_traits *traits = adder->traits;
    facet_add_number(adder->facets, facet, value, traits->decimal_comma, 1);
    facet->numbers.may_mislead |=
        traits->doubted_mark && layout_may_group_digits(value, traits->doubted_mark);
    if (facet->has_too_many)
        return;
    (void)facets_add_values(adder->facets, &(struct key_probe){&facet->values, .key = value},
                            &(struct facet_count){.events = 1}, 1);
}

/* A log cannot make this slow, since a value that is not found here is only looked up as any other. */
ALWAYS_INLINE size_t quick_hash(struct bytes value)
{
    const uint8_t *last = value.data + value.size - 1;
    uint64_t mixed = value.size >= 8 ? load_eight(value.data) + 31 * load_eight(last - 7) +
                                           1021 * (uint64_t)value.data[value.size / 2]
                     : value.size > 0 ? (uint64_t)value.data[0] << 8 |
                                            (uint64_t)value.data[value.size / 2] << 16 | (uint64_t)*last << 24
                                      : 0;
    return (size_t)((mixed + value.size) * UINT64_C(0x9e3779b97f4a7c15) >> 32) * FACET_RECENT_VALUES >> 32;
}

ALWAYS_INLINE void add_value(const struct facet_adder *adder, struct facet *facet, struct bytes value)
{
    facet->events++;
    if (facet->has_too_many && facet->numbers.may_mislead)
        return;
    if (facet->has_too_many || adder->has_own_marks) {
        add_with_number(adder, facet, value);
        return;
    }
    struct key_entry **place = facet->values.count <= FEW_VALUES ? &facet->recent[quick_hash(value)] : NULL;
    if (place && *place && short_bytes_equal(key_entry_key(*place), value)) {
        facet_count_of(*place)->events++;
        facet_count_of(*place)->unread++;
        return;
    }
    struct waiting_values *waiting = adder->waiting;
    waiting->places[waiting->count] = place;
    waiting->probes[waiting->count++] = (struct key_probe){&facet->values, .key = value};
    if (waiting->count == MAX_WAITING)
        flush(adder);
}

/* A log's own key with the name of a ready-made field is out of any query's reach. */
static bool is_hidden(struct bytes name)
{
    return bytes_start_with(name, bytes_of("_")) && function_find(name, TYPE_NONE, TYPE_NONE) &&
           !bytes_equal(name, bytes_of(LAYOUT_LEVEL_FIELD)) && !bytes_equal(name, bytes_of("_template")) &&
           !bytes_equal(name, bytes_of("_route"));
}

static __attribute__((noinline)) struct facet *find(struct facets *facets, struct bytes name)
{
    return name.size > 0 && name.size <= FIELD_NAME_MAX_BYTES && !is_hidden(name) ? facets_find(facets, name)
                                                                                  : NULL;
}

/* A program writes its fields in the same order again and again, so each is nearly always the one expected.
 */
ALWAYS_INLINE void add_fields(const struct facet_adder *adder, struct listed_fields listed)
{
    struct facets *facets = adder->facets;
    uint64_t event = facets->event_number;
    struct facet **expected = &facets->first;
    for (const struct listed_field *field = listed.items; field < listed.items + listed.count; field++) {
        struct facet *facet = *expected;
        if (!LIKELY(facet && short_bytes_equal(facet->name, field->name))) {
            if (!(facet = find(facets, field->name)))
                continue;
            *expected = facet;
        }
        expected = &facet->follower;
        if (LIKELY(facet->last_event != event && field->value.data))
            add_value(adder, facet, field->value);
        facet->last_event = event;
    }
}

ALWAYS_INLINE void add_events(const struct sink_run *run, struct batch *batch, bool extracts)
{
    struct facets *facets = run->state;
    const struct layout_traits *traits = &batch->layout->traits;
    const struct facet_adder adder = {facets, run->scratch, traits,
                                      traits->decimal_comma || traits->doubted_mark};
    struct facet *of_pod[POD_LOG_END] = {0};
    for (size_t i = 0; i < POD_LOG_END && batch->pod_log.parts[i].data; i++)
        of_pod[i] = facets_find(facets, bytes_of(pod_log_fields[i]));
    FOR_EACH_EVENT (event, &batch->selection) {
        /* The log's own field has the text of `_time`. */
        struct listed_fields listed = (extracts ? layout_extract_listed : layout_list_fields)(
            batch->reader, event, LIST_TEMPLATE | LIST_NO_TIME);
        if (extracts && !batch_is_in_window(batch, event))
            continue;
        facets->event_number++;
        for (size_t i = 0; i < POD_LOG_END && of_pod[i]; i++) {
            add_value(&adder, of_pod[i], batch->pod_log.parts[i]);
            of_pod[i]->last_event = facets->event_number;
        }
        add_fields(&adder, listed);
    }
    flush(&adder);
    facets_trim(facets, FACETS_MAX_FIELDS);
    batch->has_given_up |= facets->memory.failure != GROUPS_OK;
}

static void add(const struct sink_run *run, struct batch *batch)
{
    add_events(run, batch, false);
}

static void extract_and_add(const struct sink_run *run, struct batch *batch)
{
    add_events(run, batch, true);
    batch->extracted.has_all = true;
}

const struct sink facets_sink = {is_wanted, &facets_state, plan, .add = add,
                                 .extract_and_add = extract_and_add};
