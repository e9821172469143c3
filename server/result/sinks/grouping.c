/* The sink of every query that counts events. It builds the keys of a batch, finds their groups together, and
 * then adds one measure at a time. Runs on the thread that holds the batch. */
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/expression/lowering.h"
#include "server/expression/numbers.h"
#include "server/result/groups/groups.h"
#include "server/result/sinks/repeats.h"
#include "server/result/sinks/sink.h"

/* Keys are gathered until they fill this much; one more, of any size, then still fits. */
#define KEYS_BYTES (16 * KIB)

/* A measure other than a pattern's or a formula, or else a call of a function of a group. */
struct group_measure {
    enum measure_kind kind;
    uint8_t byte;
    size_t place;            /* in the shape */
    const struct node *node; /* whose values it measures, or NULL */
};

struct grouping_plan {
    const struct byte_plan *bytes; /* NULL unless a measure looks at the bytes of the events' lines */
    const size_t *pattern_places;  /* NULL unless the patterns are measures */
    const struct node *pattern;    /* `_pattern`, or NULL */
    const struct node *time;       /* NULL unless a first or a last value is kept */
    size_t key_count;
    const struct node *keys[SCHEMA_MAX_KEYS];
    size_t measure_count;
    struct group_measure measures[];
};

/* Scratch space. An entry is one event in one group; with --by _pattern an event makes several. */
struct entries {
    size_t count;
    uint16_t events[GROUPS_BATCH];
    uint32_t patterns[GROUPS_BATCH]; /* ids, or PATTERN_NONE for all that the event matches */
    struct bytes keys[GROUPS_BATCH];
    struct group *groups[GROUPS_BATCH];

    struct key_times {
        struct bytes parts[LAYOUT_BATCH_EVENTS];
        uint8_t storage[LAYOUT_BATCH_EVENTS][KEY_TIME_BYTES];
    } periods, times;
    struct byte_counts bytes;
    uint8_t key_bytes[];
};

/* One call of add(). */
struct adder {
    const struct grouping_plan *plan;
    struct entries *entries;
    struct groups *groups;
    const struct shaped_measure *measures;
    struct batch *batch;
    struct selection selection;
    const struct bytes *key_columns[SCHEMA_MAX_KEYS]; /* NULL for `_pattern` */
};

/* ---- Planning ---- */

static bool is_wanted(const struct query *query)
{
    return !query->events.lists_fields && !query->events.examples.counts_nothing;
}

static const struct node *plan_field(struct grouping_plan *plan, struct tree *tree, struct bytes name,
                                     struct error *error)
{
    const struct node *node = lower_field(tree, name, error);
    if (node && node_calls(node, "_pattern"))
        plan->pattern = node;
    return node;
}

/* A key or a distinct value is a text, unless it is `_time` itself. */
static const struct node *plan_part(struct grouping_plan *plan, struct tree *tree, struct bytes name,
                                    struct error *error)
{
    const struct node *node = plan_field(plan, tree, name, error);
    return tree_keep(tree, node, bytes_equal(name, bytes_of(SCHEMA_TIME_FIELD)) ? TYPE_TIME : TYPE_TEXT,
                     error);
}

static bool plan_keys(struct grouping_plan *plan, const struct event_options *options, struct tree *tree,
                      struct error *error)
{
    if (options->every) {
        const struct node *time = tree_field(tree, bytes_of(SCHEMA_TIME_FIELD), error);
        if (!time || !(plan->keys[plan->key_count++] =
                           tree_call(tree, (struct function_call){"period", .arguments = {time}}, error)))
            return false;
    }
    for (size_t i = 0; i < options->by.count; i++) {
        if (!(plan->keys[plan->key_count++] = plan_part(plan, tree, options->by.items[i], error)))
            return false;
    }
    return true;
}

static bool plan_measure(struct grouping_plan *plan, const struct sink_setup *setup, size_t place,
                         struct error *error)
{
    const struct measure *given = &setup->query->measures[place];
    if (given->kind == MEASURE_MATCH)
        plan->pattern_places = setup->pattern_places;
    if (given->kind == MEASURE_MATCH || given->kind == MEASURE_FORMULA)
        return true;
    struct group_measure *measure = &plan->measures[plan->measure_count++];
    *measure = (struct group_measure){given->kind, given->byte, .place = place};
    if (given->kind < MEASURE_MATCH)
        plan->bytes = setup->bytes;
    if (!measure_has_field(given->kind))
        return true;
    const struct node *field = plan_field(plan, setup->tree, given->field, error);
    if (field && statistic_check(statistic_of_measure(given).kind, field, error))
        measure->node = given->kind == MEASURE_DISTINCT ? plan_part(plan, setup->tree, given->field, error)
                                                        : tree_keep(setup->tree, field, TYPE_NUMBER, error);
    return measure->node != NULL;
}

static bool plan_call(struct grouping_plan *plan, const struct sink_setup *setup, size_t index,
                      struct error *error)
{
    const struct group_call *call = &setup->formulas->calls[index];
    struct group_measure *measure = &plan->measures[plan->measure_count++];
    *measure = (struct group_measure){MEASURE_EVENTS, .place = setup->query->keys.count + index};
    if (!call->argument && !call->field.data)
        return true;
    measure->kind = MEASURE_FORMULA;
    bool is_timed = call->statistic.kind == STATISTIC_FIRST || call->statistic.kind == STATISTIC_LAST;
    return (measure->node = group_call_lower(call, setup->tree, error)) &&
           (!is_timed || (plan->time = tree_field(setup->tree, bytes_of(SCHEMA_TIME_FIELD), error)));
}

static bool plan_groups(struct sink_run *run, const struct sink_setup *setup, struct error *error)
{
    const struct query *query = setup->query;
    size_t call_count = setup->formulas ? setup->formulas->call_count : 0;
    size_t count = query->keys.count - (query->patterns_are_keys ? 0 : query->pattern_count) + call_count;
    struct grouping_plan *plan = run->plan = calloc(1, sizeof *plan + count * sizeof plan->measures[0]);
    if (!plan)
        return error_no_memory(error);
    bool good = plan_keys(plan, &query->events, setup->tree, error);
    for (size_t place = 0; good && place < query->keys.count; place++)
        good = plan_measure(plan, setup, place, error);
    for (size_t index = 0; good && index < call_count; index++)
        good = plan_call(plan, setup, index, error);
    run->scratch_bytes =
        sizeof(struct entries) + KEYS_BYTES + plan->key_count * (WIRE_MAX_NUMBER_BYTES + KEY_MAX_PART_BYTES);
    return good && (!plan->pattern || query->pattern_count > 0 ||
                    error_set(error, "_pattern needs patterns, from -e or -f"));
}

/* ---- Measures ---- */

static void add_byte_counts(const struct adder *adder)
{
    struct entries *entries = adder->entries;
    const struct grouping_plan *plan = adder->plan;
    for (size_t i = 0; i < entries->count; i++) {
        byte_counts_begin(&entries->bytes, plan->bytes, '\n');
        byte_counts_feed(&entries->bytes, batch_event(adder->batch, entries->events[i])->lines);
        for (const struct group_measure *at = plan->measures; at < plan->measures + plan->measure_count;
             at++) {
            if (at->kind < MEASURE_MATCH)
                group_add_count(entries->groups[i], &adder->measures[at->place],
                                byte_counts_get(&entries->bytes, at->kind, at->byte));
        }
    }
}

static void add_hits(const struct adder *adder)
{
    const struct entries *entries = adder->entries;
    const struct hits *hits = &adder->batch->hits;
    for (size_t i = 0; i < entries->count; i++) {
        const struct event_hits *event = &hits->events[entries->events[i]];
        for (const struct hit *hit = hits->all + event->first; hit < hits->all + event->first + event->count;
             hit++)
            (void)groups_add_count(adder->groups, entries->groups[i],
                                   &adder->measures[adder->plan->pattern_places[hit->id]], hit->count);
    }
}

static void add_patterns_as_values(const struct adder *adder, const struct shaped_measure *measure)
{
    const struct entries *entries = adder->entries;
    const struct hits *hits = &adder->batch->hits;
    const struct bytes *texts = adder->batch->query->patterns.items;
    for (size_t i = 0; i < entries->count; i++) {
        const struct event_hits *event = &hits->events[entries->events[i]];
        if (entries->patterns[i] != PATTERN_NONE)
            (void)groups_add_values(adder->groups, &entries->groups[i], measure, &texts[entries->patterns[i]],
                                    1);
        for (size_t at = 0; entries->patterns[i] == PATTERN_NONE && at < event->count; at++)
            (void)groups_add_values(adder->groups, &entries->groups[i], measure,
                                    &texts[hits->all[event->first + at].id], 1);
    }
}

/* The node's values as parts of keys. */
static const struct bytes *parts_of(const struct adder *adder, const struct node *node)
{
    const struct column *column = evaluate(node, adder->batch, &adder->selection);
    if (node->function->result != TYPE_TIME)
        return column->texts;
    struct key_times *keys = node->arguments[0] ? &adder->entries->periods : &adder->entries->times;
    const int64_t *times_ns = column->times_ns;
    FOR_EACH_EVENT (event, &adder->selection)
        keys->parts[event] = column->flags[event] & FLAG_PRESENT
                                 ? key_part_of_time(times_ns[event], keys->storage[event])
                                 : (struct bytes){0};
    return keys->parts;
}

static void add_values(const struct adder *adder, const struct node *node,
                       const struct shaped_measure *measure)
{
    const struct entries *entries = adder->entries;
    const struct bytes *parts = parts_of(adder, node);
    struct bytes values[GROUPS_BATCH];
    for (size_t i = 0; i < entries->count; i++)
        values[i] = parts[entries->events[i]];
    (void)groups_add_values(adder->groups, entries->groups, measure, values, entries->count);
}

/* An event without a time is neither the first nor the last. */
static void add_texts(const struct adder *adder, const struct node *node,
                      const struct shaped_measure *measure)
{
    const struct entries *entries = adder->entries;
    const struct bytes *column = evaluate(node, adder->batch, &adder->selection)->texts;
    const struct column *times = measure->cell == CELL_LEAST_TEXTS
                                     ? NULL
                                     : evaluate(adder->plan->time, adder->batch, &adder->selection);
    struct bytes texts[GROUPS_BATCH];
    int64_t times_ns[GROUPS_BATCH];
    for (size_t i = 0; i < entries->count; i++) {
        size_t event = entries->events[i];
        texts[i] = !times || times->flags[event] & FLAG_PRESENT ? column[event] : (struct bytes){0};
        times_ns[i] = times ? times->times_ns[event] : 0;
    }
    (void)groups_add_texts(adder->groups, entries->groups, measure, texts, times_ns, entries->count);
}

struct number_adder {
    const struct adder *adder;
    const struct node *node;
    const struct shaped_measure *measure;
    struct group *group;
};

static bool can_add(const struct number_adder *to, const struct number *number, unsigned flags)
{
    if (!(flags & FLAG_PRESENT) || to->measure->cell != CELL_SUM || !number_is_huge(number))
        return flags & FLAG_PRESENT;
    outcome_set(&to->adder->batch->outcome, STATUS_LIMIT,
                "a value of '%s' is 1e29 or more in size, so the sum and the mean left it out",
                excerpt_of(to->node->name).text);
    return false;
}

static void add_member(void *context, const struct number *number, unsigned flags)
{
    const struct number_adder *to = context;
    if (can_add(to, number, flags))
        (void)groups_add_numbers(to->adder->groups, &to->group, to->measure, number, 1);
}

/* Each member of a list counts as a value of its own. */
static void add_numbers(const struct adder *adder, const struct node *node,
                        const struct shaped_measure *measure)
{
    const struct entries *entries = adder->entries;
    const struct column *column = evaluate(node, adder->batch, &adder->selection);
    struct group *targets[GROUPS_BATCH];
    struct number numbers[GROUPS_BATCH];
    for (size_t i = 0; i < entries->count; i++) {
        size_t event = entries->events[i];
        numbers[i] = column->numbers[event];
        targets[i] =
            can_add(&(struct number_adder){adder, node, measure, NULL}, &numbers[i], column->flags[event])
                ? entries->groups[i]
                : NULL;
        if (column->flags[event] & FLAG_LIST)
            number_each_member(node, adder->batch, event, add_member,
                               &(struct number_adder){adder, node, measure, entries->groups[i]});
    }
    (void)groups_add_numbers(adder->groups, targets, measure, numbers, entries->count);
}

/* It takes copies, which a store of a count cannot change. */
static void count_events(struct group *const *groups, size_t count, struct shaped_measure measure)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        group_add_count(groups[i], &measure, 1);
}

static void count_truths(const struct adder *adder, const struct node *node, struct shaped_measure measure)
{
    const struct entries *entries = adder->entries;
    const uint8_t *truths = evaluate(node, adder->batch, &adder->selection)->flags;
    for (size_t i = 0, count = entries->count; i < count; i++)
        group_add_count(entries->groups[i], &measure, truths[entries->events[i]] & FLAG_HOLDS);
}

static void add_column(const struct adder *adder, const struct node *node,
                       const struct shaped_measure *measure)
{
    if (node == adder->plan->pattern && measure->cell == CELL_SET)
        add_patterns_as_values(adder, measure);
    else if (measure->cell == CELL_SET)
        add_values(adder, node, measure);
    else if (measure->cell == CELL_COUNT)
        count_truths(adder, node, *measure);
    else if (node_type(node) == TYPE_NUMBER)
        add_numbers(adder, node, measure);
    else
        add_texts(adder, node, measure);
}

static void add_measures(const struct adder *adder)
{
    const struct entries *entries = adder->entries;
    const struct grouping_plan *plan = adder->plan;
    for (const struct group_measure *at = plan->measures; at < plan->measures + plan->measure_count; at++) {
        const struct shaped_measure *measure = &adder->measures[at->place];
        if (at->kind == MEASURE_EVENTS) {
            count_events(entries->groups, entries->count, *measure);
        } else if (at->kind == MEASURE_ANY) {
            for (size_t i = 0; i < entries->count; i++)
                group_add_count(entries->groups[i], measure,
                                adder->batch->hits.events[entries->events[i]].any_count);
        } else if (at->node && measure->owns_cell) {
            add_column(adder, at->node, measure);
        }
    }
    if (plan->bytes)
        add_byte_counts(adder);
    if (plan->pattern_places)
        add_hits(adder);
}

/* ---- Keys ---- */

/* Makes one entry of each selected event. */
static void take_selection(struct entries *entries, const struct selection *selection)
{
    _Static_assert(GROUPS_BATCH >= LAYOUT_BATCH_EVENTS, "a selection fits one batch of entries");
    _Static_assert(PATTERN_NONE == UINT32_MAX, "it can be set a byte at a time");
    entries->count = selection->count;
    memcpy(entries->events, selection->events, selection->count * sizeof *selection->events);
    memset(entries->patterns, 0xff, selection->count * sizeof *entries->patterns);
}

/* Adds every selected event to one group, which is NULL if it could not be made. */
static void add_all_to(const struct adder *adder, struct group *group)
{
    struct entries *entries = adder->entries;
    take_selection(entries, &adder->selection);
    for (size_t i = 0; i < entries->count; i++)
        entries->groups[i] = group;
    if (group)
        add_measures(adder);
}

/* Finds the groups of the entries in hand, and drops those from a failure on. It works in locals, since a
 * store of a key's bytes could otherwise change any other memory, which would have to be read again. */
static void find_groups(const struct adder *adder)
{
    struct entries *entries = adder->entries;
    const size_t key_count = adder->plan->key_count, count = entries->count;
    const struct bytes *texts = adder->batch->query->patterns.items;
    uint8_t *const first = entries->key_bytes;
    size_t found = 0;
    for (size_t entry = 0; entry < count && found == entry;) {
        for (uint8_t *end = first; entry < count && end <= first + KEYS_BYTES; entry++) {
            uint8_t *start = end;
            size_t event = entries->events[entry];
            for (size_t i = 0; i < key_count; i++) {
                const struct bytes *column = adder->key_columns[i];
                end = key_put_part(end, column ? column[event] : texts[entries->patterns[entry]]);
            }
            entries->keys[entry] = (struct bytes){start, (size_t)(end - start)};
        }
        found +=
            groups_find_all(adder->groups, entries->keys + found, entry - found, entries->groups + found);
    }
    entries->count = found;
}

static void add_entries(const struct adder *adder)
{
    find_groups(adder);
    add_measures(adder);
    adder->entries->count = 0;
}

/* For one key with few values: only the first event with each value is looked up. */
static void add_by_repeats(const struct adder *adder)
{
    struct entries *entries = adder->entries;
    const struct selection *selection = &adder->selection;
    const struct bytes *column = adder->key_columns[0];
    struct repeats repeats;
    uint32_t firsts[LAYOUT_BATCH_EVENTS], first_count = 0;
    repeats_clear(&repeats);
    for (size_t place = 0, count = selection->count; place < count; place++) {
        firsts[place] = repeats_find(&repeats, column[selection->events[place]], first_count);
        if (__builtin_expect(firsts[place] == first_count, 0))
            entries->events[first_count++] = selection->events[place];
    }
    entries->count = first_count;
    find_groups(adder);
    if (entries->count < first_count)
        return;
    take_selection(entries, selection);
    /* Backwards, since no event's first comes after it. */
#pragma GCC unroll 4
    for (size_t place = selection->count; place-- > 0;)
        entries->groups[place] = entries->groups[firsts[place]];
    add_measures(adder);
}

static void add_by_patterns(const struct adder *adder)
{
    struct entries *entries = adder->entries;
    const struct selection *selection = &adder->selection;
    entries->count = 0;
    for (size_t place = 0; place < selection->count; place++) {
        const struct event_hits *event = &adder->batch->hits.events[selection->events[place]];
        for (size_t at = event->first; at < event->first + event->count; at++) {
            entries->events[entries->count] = selection->events[place];
            entries->patterns[entries->count++] = adder->batch->hits.all[at].id;
            if (entries->count == GROUPS_BATCH)
                add_entries(adder);
        }
    }
    add_entries(adder);
    add_all_to(adder, groups_find_total(adder->groups));
}

static void drop_long_values(struct adder *adder, const struct node *node)
{
    struct selection *selection = &adder->selection;
    if (node->function->result == TYPE_TIME)
        return;
    const struct bytes *texts = evaluate(node, adder->batch, selection)->texts;
    size_t kept = 0, size_bits = 0;
#pragma GCC unroll 4
    for (size_t place = 0; place < selection->count; place++)
        size_bits |= texts[selection->events[place]].size;
    if (size_bits <= KEY_MAX_PART_BYTES)
        return;
    FOR_EACH_EVENT (event, selection) {
        selection->events[kept] = (uint16_t)event;
        kept += texts[event].size <= KEY_MAX_PART_BYTES;
    }
    if (kept < selection->count)
        outcome_set(&adder->batch->outcome, STATUS_LIMIT,
                    "a value of '%s' is longer than %s, the limit for a key, so its event was left out",
                    excerpt_of(node->name).text, excerpt_of_size(KEY_MAX_PART_BYTES).text);
    selection->count = kept;
}

static void add(const struct sink_run *run, struct batch *batch)
{
    const struct grouping_plan *plan = run->plan;
    struct adder adder = {
        plan, run->scratch, run->state, run->schema->shape->measures, batch, .selection = batch->selection};
    for (size_t i = 0; i < plan->key_count; i++) {
        drop_long_values(&adder, plan->keys[i]);
        adder.key_columns[i] = plan->keys[i] == plan->pattern ? NULL : parts_of(&adder, plan->keys[i]);
    }
    for (size_t i = 0; i < plan->measure_count; i++) {
        const struct node *node = plan->measures[i].node;
        if (node && node_gives_texts(node))
            drop_long_values(&adder, node);
    }
    if (adder.selection.count == 0)
        return;

    take_selection(adder.entries, &adder.selection);
    if (run->schema->shape->overlaps)
        add_by_patterns(&adder);
    else if (plan->key_count == 1 && adder.key_columns[0] && groups_count(adder.groups) <= REPEATS_MAX_GROUPS)
        add_by_repeats(&adder);
    else if (plan->key_count > 0)
        add_entries(&adder);
    else
        add_all_to(&adder, groups_find(adder.groups, (struct bytes){0}));
    batch->has_given_up |= !groups_check(adder.groups, &batch->outcome);
    /* Other work needs the memory more than a row that is cut short does. */
    if (groups_failure(adder.groups) == GROUPS_NO_MEMORY)
        groups_clear(adder.groups);
}

/* ---- The state ---- */

static void *create(const struct schema *schema, struct quota *quota)
{
    return groups_new(schema->shape, quota);
}

static void destroy(void *state)
{
    groups_free(state);
}

static void clear(void *state)
{
    groups_clear(state);
}

static bool check(const void *state, struct outcome *outcome)
{
    return groups_check(state, outcome);
}

static bool merge(void *state, void *other, const struct origin *origin)
{
    (void)origin;
    return groups_absorb(state, other);
}

static void encode(const void *state, struct buffer *out)
{
    groups_encode(state, out);
}

static void decode(void *state, struct wire *in)
{
    (void)groups_decode(state, in);
}

static void set_server(void *state, const struct schema *schema, struct bytes server, size_t place)
{
    (void)place;
    for (size_t i = 0; i < schema->key_count; i++) {
        if (bytes_equal(schema->keys[i], bytes_of(SCHEMA_SERVER_FIELD)))
            groups_set_key_part(state, i, server);
    }
}

const struct state_type groups_state = {PART_GROUPS, create, destroy, clear,      check,
                                        merge,       encode, decode,  set_server, NULL};
const struct sink groups_sink = {is_wanted, &groups_state, plan_groups, .add = add};
