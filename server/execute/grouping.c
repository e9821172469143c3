/* Builds the keys of a batch, finds their groups together, and then adds one measure at a time. Runs on the
 * thread that holds the tally. */
#include "server/execute/grouping.h"

#include <stdlib.h>

#include "proto/base/text.h"
#include "server/execute/repeats.h"
#include "server/execute/values.h"

/* Keys are gathered until they fill this much; one more, of any size, then still fits. */
#define KEYS_BYTES (16 * KIB)

struct adder {
    struct grouping *grouping;
    struct stage *stage;
    const struct event_plan *plan;
    const struct hits *hits;
    struct groups *groups;
    const struct bytes *key_columns[SCHEMA_MAX_KEYS]; /* NULL for `_pattern` */
};

size_t grouping_size_bytes(const struct event_plan *plan)
{
    return KEYS_BYTES + plan->key_count * (WIRE_MAX_NUMBER_BYTES + KEY_MAX_PART_BYTES);
}

bool grouping_init(struct grouping *grouping, const struct event_plan *plan)
{
    grouping->key_bytes = malloc(grouping_size_bytes(plan));
    return grouping->key_bytes != NULL;
}

void grouping_fini(struct grouping *grouping)
{
    free(grouping->key_bytes);
}

void grouping_begin(struct grouping *grouping, const struct query *query, const struct group_shape *shape)
{
    grouping->shape = shape;
    if (query->events.every)
        period_cursor_init(&grouping->periods, query->times.period, query->times.zone);
}

static void add_byte_counts(const struct adder *adder)
{
    struct grouping *grouping = adder->grouping;
    const struct event_plan *plan = adder->plan;
    for (size_t i = 0; i < grouping->count; i++) {
        byte_counts_begin(&grouping->bytes, plan->bytes, '\n');
        byte_counts_feed(&grouping->bytes, adder->stage->batch->events[grouping->events[i]].lines);
        for (const struct event_measure *at = plan->measures; at < plan->measures + plan->measure_count;
             at++) {
            if (at->kind < MEASURE_MATCH)
                group_add_count(grouping->groups[i], &grouping->shape->measures[at->place],
                                byte_counts_get(&grouping->bytes, at->kind, at->byte));
        }
    }
}

static void add_hits(const struct adder *adder)
{
    const struct grouping *grouping = adder->grouping;
    for (size_t i = 0; i < grouping->count; i++) {
        const struct event_hits *event = &adder->hits->events[grouping->events[i]];
        for (size_t at = event->first; at < event->first + event->count; at++) {
            struct hit hit = adder->hits->all[at];
            (void)groups_add_count(adder->groups, grouping->groups[i],
                                   &grouping->shape->measures[adder->plan->pattern_places[hit.id]],
                                   hit.count);
        }
    }
}

static void add_patterns_as_values(const struct adder *adder, const struct shaped_measure *measure)
{
    const struct grouping *grouping = adder->grouping;
    const struct bytes *texts = adder->plan->pattern_texts.items;
    for (size_t i = 0; i < grouping->count; i++) {
        const struct event_hits *event = &adder->hits->events[grouping->events[i]];
        if (grouping->patterns[i] != PATTERN_NONE)
            (void)groups_add_values(adder->groups, &grouping->groups[i], measure,
                                    &texts[grouping->patterns[i]], 1);
        for (size_t at = 0; grouping->patterns[i] == PATTERN_NONE && at < event->count; at++)
            (void)groups_add_values(adder->groups, &grouping->groups[i], measure,
                                    &texts[adder->hits->all[event->first + at].id], 1);
    }
}

static void add_values(const struct adder *adder, size_t field, const struct shaped_measure *measure)
{
    const struct grouping *grouping = adder->grouping;
    if (adder->plan->fields.all[field].source == FIELD_PATTERN) {
        add_patterns_as_values(adder, measure);
        return;
    }
    struct bytes values[GROUPS_BATCH];
    for (size_t i = 0; i < grouping->count; i++)
        values[i] = adder->stage->columns[field][grouping->events[i]];
    (void)groups_add_values(adder->groups, grouping->groups, measure, values, grouping->count);
}

/* An event that is in the groups of several patterns is sighted once, when it is added to the total. */
static struct value_place place_of(const struct adder *adder, size_t field, size_t entry)
{
    return (struct value_place){field, adder->grouping->events[entry],
                                adder->grouping->patterns[entry] == PATTERN_NONE};
}

static bool read_number(const struct adder *adder, size_t field, size_t entry, struct number *number)
{
    struct stage *stage = adder->stage;
    size_t event = adder->grouping->events[entry];
    if (adder->plan->fields.all[field].source == FIELD_TIME) {
        /* Times are compared by their nanoseconds, so any double will do that follows from them. */
        int64_t time_ns = stage_has_time(stage, event) ? stage->batch->times_ns[event] : 0;
        *number = (struct number){.billionths = time_ns, .real = (double)time_ns / BILLION};
        return stage_has_time(stage, event);
    }
    return value_number(stage, place_of(adder, field, entry), stage->columns[field][event], number);
}

static void refuse_huge_number(const struct adder *adder, size_t field)
{
    outcome_set(&adder->stage->outcome, STATUS_LIMIT,
                "a value of '%s' is 1e29 or more in size, so the sum and the mean left it out",
                excerpt_of(adder->plan->fields.all[field].name).text);
}

struct member_adder {
    const struct adder *adder;
    const struct shaped_measure *measure;
    struct value_place place;
    struct group *group;
};

static bool add_member(void *context, struct bytes member)
{
    const struct member_adder *to = context;
    struct number number;
    if (!value_number(to->adder->stage, to->place, member, &number))
        return false;
    if (to->measure->cell == CELL_SUM && number_is_huge(&number))
        refuse_huge_number(to->adder, to->place.field);
    else
        (void)groups_add_numbers(to->adder->groups, &to->group, to->measure, &number, 1);
    return false;
}

/* Each member of an array counts as a value of its own. */
static void add_members(const struct adder *adder, size_t field, const struct shaped_measure *measure,
                        size_t entry, bool is_first_measure)
{
    struct member_adder to = {adder, measure, place_of(adder, field, entry), adder->grouping->groups[entry]};
    struct bytes value = adder->stage->columns[field][to.place.event];
    to.place.is_sighted &= is_first_measure;
    if (adder->plan->fields.all[field].source != FIELD_TIME && value_has_members(value))
        (void)value_any_member(adder->stage, value, add_member, &to);
}

static void add_numbers(const struct adder *adder, size_t field, const struct shaped_measure *measure,
                        const struct number *numbers, const bool *are_numbers, bool is_first_measure)
{
    struct group *targets[GROUPS_BATCH];
    size_t count = adder->grouping->count;
    for (size_t i = 0; i < count; i++) {
        bool is_too_large = are_numbers[i] && measure->cell == CELL_SUM && number_is_huge(&numbers[i]);
        if (is_too_large)
            refuse_huge_number(adder, field);
        if (!are_numbers[i])
            add_members(adder, field, measure, i, is_first_measure);
        targets[i] = are_numbers[i] && !is_too_large ? adder->grouping->groups[i] : NULL;
    }
    (void)groups_add_numbers(adder->groups, targets, measure, numbers, count);
}

/* It takes copies, which a store of a count cannot change. */
static void count_events(struct group *const *groups, size_t count, struct shaped_measure measure)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        group_add_count(groups[i], &measure, 1);
}

static void add_measures(const struct adder *adder)
{
    const struct grouping *grouping = adder->grouping;
    const struct event_plan *plan = adder->plan;
    struct number numbers[GROUPS_BATCH];
    bool are_numbers[GROUPS_BATCH];
    size_t parsed_field = FIELD_NONE;
    for (const struct event_measure *at = plan->measures; at < plan->measures + plan->measure_count; at++) {
        const struct shaped_measure *measure = &grouping->shape->measures[at->place];
        if (at->kind == MEASURE_EVENTS) {
            count_events(grouping->groups, grouping->count, *measure);
        } else if (at->kind == MEASURE_ANY) {
            for (size_t i = 0; i < grouping->count; i++)
                group_add_count(grouping->groups[i], measure,
                                adder->hits->events[grouping->events[i]].any_count);
        } else if (at->kind == MEASURE_DISTINCT) {
            add_values(adder, at->field, measure);
        } else if (at->field != FIELD_NONE && measure->owns_cell) {
            for (size_t i = 0; parsed_field != at->field && i < grouping->count; i++)
                are_numbers[i] = read_number(adder, at->field, i, &numbers[i]);
            add_numbers(adder, at->field, measure, numbers, are_numbers, parsed_field != at->field);
            parsed_field = at->field;
        }
    }
    if (plan->counts_bytes)
        add_byte_counts(adder);
    if (plan->pattern_places)
        add_hits(adder);
}

/* Makes one entry of each selected event. */
static void take_selection(struct grouping *grouping, const struct selection *selection)
{
    _Static_assert(GROUPS_BATCH >= LAYOUT_BATCH_EVENTS, "a selection fits one batch of entries");
    _Static_assert(PATTERN_NONE == UINT32_MAX, "it can be set a byte at a time");
    grouping->count = selection->count;
    memcpy(grouping->events, selection->events, selection->count * sizeof *selection->events);
    memset(grouping->patterns, 0xff, selection->count * sizeof *grouping->patterns);
}

/* Adds every selected event to one group, which is NULL if it could not be made. */
static void add_all_to(const struct adder *adder, struct group *group)
{
    struct grouping *grouping = adder->grouping;
    take_selection(grouping, &adder->stage->selection);
    for (size_t i = 0; i < grouping->count; i++)
        grouping->groups[i] = group;
    if (group)
        add_measures(adder);
}

/* Finds the groups of the entries in hand, and drops those from a failure on. It works in locals, since a
 * store of a key's bytes could otherwise change any other memory, which would have to be read again. */
static void find_groups(const struct adder *adder)
{
    struct grouping *grouping = adder->grouping;
    const size_t key_count = adder->plan->key_count, count = grouping->count;
    const struct bytes *texts = adder->plan->pattern_texts.items;
    uint8_t *const first = grouping->key_bytes;
    size_t found = 0;
    for (size_t entry = 0; entry < count && found == entry;) {
        for (uint8_t *end = first; entry < count && end <= first + KEYS_BYTES; entry++) {
            uint8_t *start = end;
            size_t event = grouping->events[entry];
            for (size_t i = 0; i < key_count; i++) {
                const struct bytes *column = adder->key_columns[i];
                end = key_put_part(end, column ? column[event] : texts[grouping->patterns[entry]]);
            }
            grouping->keys[entry] = (struct bytes){start, (size_t)(end - start)};
        }
        found +=
            groups_find_all(adder->groups, grouping->keys + found, entry - found, grouping->groups + found);
    }
    grouping->count = found;
}

static void add_entries(const struct adder *adder)
{
    find_groups(adder);
    add_measures(adder);
    adder->grouping->count = 0;
}

/* For one key with few values: only the first event with each value is looked up. */
static void add_by_repeats(const struct adder *adder)
{
    struct grouping *grouping = adder->grouping;
    const struct selection *selection = &adder->stage->selection;
    const struct bytes *column = adder->key_columns[0];
    struct repeats repeats;
    uint32_t firsts[LAYOUT_BATCH_EVENTS], first_count = 0;
    repeats_clear(&repeats);
    for (size_t place = 0, count = selection->count; place < count; place++) {
        firsts[place] = repeats_find(&repeats, column[selection->events[place]], first_count);
        if (__builtin_expect(firsts[place] == first_count, 0))
            grouping->events[first_count++] = selection->events[place];
    }
    grouping->count = first_count;
    find_groups(adder);
    if (grouping->count < first_count)
        return;
    take_selection(grouping, selection);
    /* Backwards, since no event's first comes after it. */
#pragma GCC unroll 4
    for (size_t place = selection->count; place-- > 0;)
        grouping->groups[place] = grouping->groups[firsts[place]];
    add_measures(adder);
}

static void add_by_patterns(const struct adder *adder)
{
    struct grouping *grouping = adder->grouping;
    const struct selection *selection = &adder->stage->selection;
    grouping->count = 0;
    for (size_t place = 0; place < selection->count; place++) {
        const struct event_hits *event = &adder->hits->events[selection->events[place]];
        for (size_t at = event->first; at < event->first + event->count; at++) {
            grouping->events[grouping->count] = selection->events[place];
            grouping->patterns[grouping->count++] = adder->hits->all[at].id;
            if (grouping->count == GROUPS_BATCH)
                add_entries(adder);
        }
    }
    add_entries(adder);
    add_all_to(adder, groups_find_total(adder->groups));
}

static void find_periods(struct grouping *grouping, const struct stage *stage)
{
    for (size_t place = 0; place < stage->selection.count; place++) {
        size_t event = stage->selection.events[place];
        int64_t start_ns = period_cursor_start(&grouping->periods, stage->batch->times_ns[event]);
        grouping->period_keys[event] = key_part_of_time(start_ns, grouping->period_starts[event]);
    }
}

static void find_times(struct grouping *grouping, const struct stage *stage, struct bytes *column)
{
    for (size_t place = 0; place < stage->selection.count; place++) {
        size_t event = stage->selection.events[place];
        column[event] = stage_has_time(stage, event)
                            ? key_part_of_time(stage->batch->times_ns[event], grouping->times[event])
                            : (struct bytes){0};
    }
}

static void drop_long_values(struct stage *stage, size_t field)
{
    struct selection *selection = &stage->selection;
    size_t kept = 0, size_bits = 0;
#pragma GCC unroll 4
    for (size_t place = 0; place < selection->count; place++)
        size_bits |= stage->columns[field][selection->events[place]].size;
    if (size_bits <= KEY_MAX_PART_BYTES)
        return;
    for (size_t place = 0; place < selection->count; place++) {
        selection->events[kept] = selection->events[place];
        kept += stage->columns[field][selection->events[place]].size <= KEY_MAX_PART_BYTES;
    }
    if (kept < selection->count)
        outcome_set(&stage->outcome, STATUS_LIMIT,
                    "a value of '%s' is longer than %s, the limit for a key, so its event was left out",
                    excerpt_of(stage->plan->fields.all[field].name).text,
                    excerpt_of_size(KEY_MAX_PART_BYTES).text);
    selection->count = kept;
}

/* For a field whose values go into a table. */
static const struct bytes *prepare_column(struct grouping *grouping, struct stage *stage, size_t field)
{
    enum field_source source = stage->plan->fields.all[field].source;
    if (source == FIELD_TIME)
        find_times(grouping, stage, stage->columns[field]);
    else if (source != FIELD_PATTERN)
        drop_long_values(stage, field);
    return stage->columns[field];
}

void grouping_add(struct grouping *grouping, struct stage *stage, const struct hits *hits)
{
    const struct event_plan *plan = stage->plan;
    struct adder adder = {
        grouping, stage, plan, hits, aggregate_groups(stage->aggregate), {grouping->period_keys}};
    if (plan->has_periods)
        find_periods(grouping, stage);
    for (size_t i = plan->has_periods; i < plan->key_count; i++)
        adder.key_columns[i] = prepare_column(grouping, stage, plan->keys[i]);
    for (size_t i = 0; i < plan->measure_count; i++) {
        if (plan->measures[i].kind == MEASURE_DISTINCT)
            (void)prepare_column(grouping, stage, plan->measures[i].field);
    }
    if (!adder.groups)
        stage_run_out_of_memory(stage);
    if (stage->selection.count == 0)
        return;

    take_selection(grouping, &stage->selection);
    if (grouping->shape->overlaps)
        add_by_patterns(&adder);
    else if (plan->key_count == 1 && groups_count(adder.groups) <= REPEATS_MAX_GROUPS)
        add_by_repeats(&adder);
    else if (plan->key_count > 0)
        add_entries(&adder);
    else
        add_all_to(&adder, groups_find(adder.groups, (struct bytes){0}));
    if (groups_failure(adder.groups) != GROUPS_OK) {
        (void)aggregate_check(stage->aggregate, &stage->outcome);
        stage->has_given_up = true;
    }
    /* Other work needs the memory more than a row that is cut short does. */
    if (groups_failure(adder.groups) == GROUPS_NO_MEMORY)
        groups_clear(adder.groups);
}
