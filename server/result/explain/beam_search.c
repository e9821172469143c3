/* Runs on any thread. */
#include "server/result/explain/beam_search.h"

#include <stdlib.h>

#include "server/result/explain/echoes.h"

#define BEAM_WIDTH 12
/* The sample cannot tell which of several close ones is best, so all go to the exact count. */
#define TAKEN_AT_FIRST 16
#define TAKEN_LATER 4
#define MAX_STARTS 3
#define LEAST_RANGE_BINS 3
#define RANGE_REFINEMENTS 4

/* The best first. */
struct ranked_combinations {
    size_t count;
    struct combination items[TAKEN_AT_FIRST];
};

struct beam {
    const struct sample_table *table;
    struct sides weight;       /* how many events each one of the sample stands for */
    bool *is_explained;        /* by event */
    bool *is_barred, *is_echo; /* by condition; the search tries neither */
    struct sides left;         /* the events that are not explained */
    bool failed;
    struct ranked_combinations best, longest;

    /* The combination that is being extended, and its events. */
    struct combination start;
    struct sides within, *counts; /* in all, and by condition */
};

static bool meets(const struct sample_table *table, const struct sample_event *event,
                  const struct combination *combination)
{
    for (const struct clause *clause = combination->clauses;
         clause < combination->clauses + combination->count; clause++) {
        size_t at = event->first;
        while (at < event->end && table->met[at] - clause->first > clause->last - clause->first)
            at++;
        if (at == event->end)
            return false;
    }
    return true;
}

static bool is_same(const struct combination *a, const struct combination *b)
{
    return a->count == b->count && memcmp(a->clauses, b->clauses, a->count * sizeof *a->clauses) == 0;
}

static bool is_among(const struct combination *combination, const struct combination *others, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (is_same(combination, &others[i]))
            return true;
    }
    return false;
}

static void rank(struct ranked_combinations *ranked, const struct combination *combination)
{
    size_t place = ranked->count;
    while (place > 0 && combination->merit > ranked->items[place - 1].merit)
        place--;
    if (place == TAKEN_AT_FIRST || is_among(combination, ranked->items, ranked->count))
        return;
    ranked->count += ranked->count < TAKEN_AT_FIRST;
    memmove(ranked->items + place + 1, ranked->items + place,
            (ranked->count - 1 - place) * sizeof *combination);
    ranked->items[place] = *combination;
}

/* Where a sample has none of the rest, the whole may well have some. */
static double estimate_evidence(const struct beam *beam, struct sides part, struct sides all)
{
    struct sides weight = beam->weight;
    return evidence_of(
        (struct sides){part.selected * weight.selected, part.rest * weight.rest + (weight.rest - 1) / 2},
        (struct sides){all.selected * weight.selected, all.rest * weight.rest});
}

/* The clause was the best of so many `choices` in its field. */
static void consider(struct beam *beam, struct clause clause, struct sides part, double choices)
{
    const struct sample_table *table = beam->table;
    if (!has_least_excess(part, table->size) || !has_least_odds(part, beam->within) ||
        evidence_of(part, beam->within) < evidence_needed(choices * (double)table->field_count))
        return;
    struct combination longer = beam->start;
    size_t place = longer.count++;
    for (; place > 0 && longer.clauses[place - 1].first > clause.first; place--)
        longer.clauses[place] = longer.clauses[place - 1];
    longer.clauses[place] = clause;
    longer.merit = merit_of(estimate_evidence(beam, part, beam->left), part.selected / beam->left.selected,
                            longer.count);
    longer.is_pure =
        is_pure((struct sides){part.selected * beam->weight.selected, part.rest * beam->weight.rest});
    rank(&beam->longest, &longer);
}

/* The run of bins with the greatest sum, if each event has the `worth` of its side. */
static struct sides find_run(const struct beam *beam, const struct sample_field *field, struct sides worth,
                             struct clause *run)
{
    struct sides best = {0}, current = {0};
    double best_sum = 0, sum = 0;
    for (size_t bin = field->first_bin, first = bin; bin < field->first_bin + field->bin_count; bin++) {
        if (sum <= 0) {
            current = (struct sides){0};
            first = bin;
        }
        current.selected += beam->counts[bin].selected;
        current.rest += beam->counts[bin].rest;
        sum = current.selected * worth.selected + current.rest * worth.rest;
        if (sum > best_sum) {
            best_sum = sum;
            best = current;
            *run = (struct clause){(uint32_t)first, (uint32_t)bin};
        }
    }
    return best;
}

/* The log-likelihood that each event of the sample gains if it has the rate of `part`, and not that of the
 * others. */
static struct sides worth_of(const struct beam *beam, struct sides part)
{
    struct sides weight = beam->weight, others = sides_less(beam->within, part);
    struct sides in = {(part.selected + 0.5) * weight.selected, (part.rest + 0.5) * weight.rest};
    struct sides out = {(others.selected + 0.5) * weight.selected, (others.rest + 0.5) * weight.rest};
    double sizes = log(sides_total(out) / sides_total(in));
    return (struct sides){weight.selected * (log(in.selected / out.selected) + sizes),
                          weight.rest * (log(in.rest / out.rest) + sizes)};
}

/* A bound that leaves out next to nothing is only noise. */
static void open_ends(const struct beam *beam, const struct sample_field *field, struct clause *run,
                      struct sides *part)
{
    const struct clause whole = {(uint32_t)field->first_bin,
                                 (uint32_t)(field->first_bin + field->bin_count - 1)};
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        struct clause wider = {is_upper ? run->first : whole.first, is_upper ? whole.last : run->last};
        struct sides all = {0};
        for (size_t bin = wider.first; bin <= wider.last; bin++)
            all =
                (struct sides){all.selected + beam->counts[bin].selected, all.rest + beam->counts[bin].rest};
        if (evidence_of(*part, all) < evidence_needed((double)field->bin_count)) {
            *run = wider;
            *part = all;
        }
    }
}

/* Each step finds the best run for the rates of the last, which can only raise the evidence. */
static void consider_range(struct beam *beam, const struct sample_field *field)
{
    struct clause run = {0};
    struct sides part =
        find_run(beam, field, (struct sides){1 / beam->within.selected, -1 / beam->within.rest}, &run);
    for (size_t i = 0; i < RANGE_REFINEMENTS && part.selected > 0; i++)
        part = find_run(beam, field, worth_of(beam, part), &run);
    if (part.selected == 0)
        return;
    size_t filled = 0;
    for (size_t bin = run.first; bin <= run.last; bin++)
        filled +=
            beam->counts[bin].selected > 0 &&
            has_least_odds(beam->counts[bin], sides_less(beam->within, sides_less(part, beam->counts[bin])));
    if (filled < LEAST_RANGE_BINS && field->value_count <= SAMPLE_MAX_BINS)
        return;
    open_ends(beam, field, &run, &part);
    /* A range of what may be codes must be open, and stand out by itself, with most of the rest outside it.
     */
    int open_count = (run.first == field->first_bin) + (run.last + 1 == field->first_bin + field->bin_count);
    if (!field->is_quantity ? open_count == 1 && beam->start.count == 0 && part.rest < beam->within.rest / 2
                            : open_count < 2)
        consider(beam, run, part, (double)(field->bin_count * field->bin_count) / 2);
}

static void add_event(struct sides *sides, enum side side)
{
    *(side == SIDE_SELECTED ? &sides->selected : &sides->rest) += 1;
}

static bool has_field(const struct sample_table *table, const struct combination *combination,
                      const struct sample_field *field)
{
    for (size_t i = 0; i < combination->count; i++) {
        if (table->conditions[combination->clauses[i].first].field == field)
            return true;
    }
    return false;
}

static void extend(struct beam *beam, const struct combination *start)
{
    const struct sample_table *table = beam->table;
    beam->start = *start;
    beam->within = (struct sides){0};
    memset(beam->counts, 0, table->condition_count * sizeof *beam->counts);
    for (size_t i = 0; i < table->event_count; i++) {
        const struct sample_event *event = &table->events[i];
        if (beam->is_explained[i] || !meets(table, event, start))
            continue;
        add_event(&beam->within, event->side);
        for (size_t at = event->first; at < event->end; at++)
            add_event(&beam->counts[table->met[at]], event->side);
    }
    if (start->count == 0)
        beam->left = beam->within;
    for (uint32_t i = 0; i < table->condition_count && beam->within.selected > 0 && beam->within.rest > 0;
         i++) {
        const struct sample_field *field = table->conditions[i].field;
        if (beam->is_barred[i] || beam->is_echo[i] || has_field(table, start, field))
            continue;
        if (table->conditions[i].kind != CONDITION_BIN)
            consider(beam, (struct clause){i, i}, beam->counts[i], (double)field->value_count);
        else if (i == field->first_bin)
            consider_range(beam, field);
    }
}

static struct sides count_unexplained(const struct beam *beam, const struct combination *combination)
{
    struct sides sides = {0};
    for (size_t i = 0; i < beam->table->event_count; i++) {
        if (!beam->is_explained[i] && meets(beam->table, &beam->table->events[i], combination))
            add_event(&sides, beam->table->events[i].side);
    }
    return sides;
}

/* A later clause can make an earlier one needless, as a host does its rack. */
static bool needs_every_clause(const struct beam *beam, const struct combination *combination)
{
    struct sides part = count_unexplained(beam, combination);
    for (size_t i = 0; combination->count > 1 && i < combination->count; i++) {
        struct combination shorter = *combination;
        shorter.clauses[i] = shorter.clauses[--shorter.count];
        if (evidence_of(part, count_unexplained(beam, &shorter)) < evidence_needed(1))
            return false;
    }
    return true;
}

static void search_unexplained(struct beam *beam)
{
    beam->best.count = 0;
    struct ranked_combinations starts = {.count = 1};
    for (size_t length = 0; length < COMBINATION_MAX_CLAUSES; length++) {
        beam->longest.count = 0;
        for (size_t i = 0; i < starts.count && i < BEAM_WIDTH; i++)
            extend(beam, &starts.items[i]);
        starts = beam->longest;
        for (size_t i = 0; i < starts.count; i++) {
            if (needs_every_clause(beam, &starts.items[i]))
                rank(&beam->best, &starts.items[i]);
        }
    }
}

/* Whether it is one value that may only say the condition in other words, as an error's code or message does.
 */
static bool may_restate(const struct sample_table *table, const struct combination *cause)
{
    return cause->count == 1 &&
           (cause->is_pure || table->conditions[cause->clauses->first].field->is_template);
}

/* Such a value hides few other findings later, so its echoes must go here. Returns whether the best so many
 * had any. */
static bool mark_echoes(struct beam *beam, size_t taken)
{
    size_t count = 0;
    for (size_t i = 0; i < beam->best.count && i < taken; i++) {
        uint32_t first = beam->best.items[i].clauses->first;
        const struct sample_condition *condition = &beam->table->conditions[first];
        if (may_restate(beam->table, &beam->best.items[i]) && !beam->is_echo[first] &&
            condition->kind == CONDITION_VALUE && !condition->field->is_quantity)
            beam->failed |= !echoes_mark(beam->table, first, beam->is_echo, &count);
    }
    return count > 0;
}

/* An echo may have been taken before its cause was found. Returns how many are left. */
static size_t drop_echoes(const struct beam *beam, struct combination *found, size_t count)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        if (found[i].count > 1 || !beam->is_echo[found[i].clauses->first])
            found[left++] = found[i];
    }
    return left;
}

/* Adds to `found` until it has `most`. `causes` gets the best of each round. */
static void find_causes(struct beam *beam, struct combination *found, size_t *count, size_t most,
                        struct ranked_combinations *causes)
{
    const struct sample_table *table = beam->table;
    memset(beam->is_explained, 0, table->event_count * sizeof *beam->is_explained);
    for (size_t taken = *count == 0 ? TAKEN_AT_FIRST : TAKEN_LATER; *count < most; taken = TAKEN_LATER) {
        do
            search_unexplained(beam);
        while (mark_echoes(beam, taken));
        if (beam->best.count == 0)
            return;
        for (size_t i = 0; i < beam->best.count && i < taken && *count < most; i++) {
            if (!is_among(&beam->best.items[i], found, *count))
                found[(*count)++] = beam->best.items[i];
        }
        rank(causes, beam->best.items);
        for (size_t i = 0; i < table->event_count; i++)
            beam->is_explained[i] |= meets(table, &table->events[i], beam->best.items);
    }
}

/* False if none of them may be an effect. One quantity tends to go with others, so those are barred together.
 */
static bool bar_effects(struct beam *beam, const struct ranked_combinations *causes)
{
    const struct sample_table *table = beam->table;
    bool has_effect = false;
    for (const struct combination *cause = causes->items; cause < causes->items + causes->count; cause++) {
        for (size_t i = 0; i < table->condition_count; i++) {
            const struct sample_field *field = table->conditions[i].field;
            bool is_effect =
                (may_restate(table, cause) || field->is_quantity) && has_field(table, cause, field);
            beam->is_barred[i] |= is_effect || field->is_quantity;
            has_effect |= is_effect;
        }
    }
    return has_effect;
}

bool beam_search(const struct sample_table *table, struct sides all, struct combination *found, size_t *count)
{
    size_t room = *count;
    *count = 0;
    if (table->condition_count == 0 || table->size.rest == 0)
        return true;
    struct beam beam = {table,
                        {all.selected / table->size.selected, all.rest / table->size.rest},
                        calloc(table->event_count, sizeof *beam.is_explained),
                        calloc(table->condition_count, sizeof *beam.is_barred),
                        calloc(table->condition_count, sizeof *beam.is_echo),
                        .counts = calloc(table->condition_count, sizeof *beam.counts)};
    bool good = beam.is_explained && beam.is_barred && beam.is_echo && beam.counts;
    for (size_t starts_left = MAX_STARTS; good && starts_left-- > 0;) {
        struct ranked_combinations causes = {0};
        find_causes(&beam, found, count, room - starts_left * 2 * TAKEN_LATER, &causes);
        *count = drop_echoes(&beam, found, *count);
        if (!bar_effects(&beam, &causes))
            break;
    }
    free(beam.is_explained);
    free(beam.is_barred);
    free(beam.is_echo);
    free(beam.counts);
    return good && !beam.failed;
}
