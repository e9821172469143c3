/* Ranks the suspects, and folds those that say the same. Runs on any thread. */
#include "server/result/explain/findings.h"

#include <stdlib.h>

#include "proto/base/array.h"
#include "server/result/explain/evidence.h"

/* Beside a better finding, a suspect must keep this much of its evidence. */
#define LEAST_OWN_SHARE 0.02
#define SAME_EVENTS_SHARE 0.9
#define MAIN_FINDING_SHARE 0.3

/* ---- What a filter says ---- */

static bool take_part(const struct term *term, struct finding_part *parts, size_t *count)
{
    const struct term *name = term->arguments, *constant = name ? name->next : NULL;
    if (term->kind != TERM_CALL || !name || name->kind != TERM_NAME)
        return false;
    bool is_number = constant && constant->kind == TERM_NUMBER;
    bool is_bound = is_number && (term_calls(term, ">=") || term_calls(term, "<="));
    struct finding_part *part = *count > 0 ? &parts[*count - 1] : NULL;
    if (!(is_bound && part && bytes_equal(part->field, name->text) && part->least.data && !part->most.data &&
          term_calls(term, "<="))) {
        if (*count == FINDING_MAX_PARTS)
            return false;
        for (size_t i = 0; i < *count; i++) {
            if (bytes_equal(parts[i].field, name->text))
                return false;
        }
        part = &parts[(*count)++];
        *part = (struct finding_part){.field = name->text};
    }
    part->is_quantity = is_number;
    if (is_bound)
        *(term_calls(term, ">=") ? &part->least : &part->most) = constant->text;
    else if (term_calls(term, "=") && constant && (is_number || constant->kind == TERM_TEXT))
        part->value = constant->text;
    return is_bound || part->value.data || term_calls(term, "is null");
}

static size_t parts_of(const struct expression *filter, struct finding_part *parts)
{
    const struct term *root = filter->root;
    size_t count = 0;
    if (!term_calls(root, "and"))
        return take_part(root, parts, &count) ? count : 0;
    for (const struct term *term = root->arguments; term; term = term->next) {
        if (!take_part(term, parts, &count))
            return 0;
    }
    return count;
}

size_t finding_parts(const struct finding *finding, struct finding_part parts[FINDING_MAX_PARTS])
{
    return parts_of(&finding->filter, parts);
}

void finding_add_range(struct buffer *out, const struct finding_part *part)
{
    buffer_add_text(out, !part->most.data ? ">=" : !part->least.data ? "<=" : "");
    buffer_add(out, part->least);
    buffer_add_text(out, part->least.data && part->most.data ? ".." : "");
    buffer_add(out, part->most);
}

static bool is_lone_template(const struct expression *filter, const uint64_t *events)
{
    struct finding_part parts[FINDING_MAX_PARTS];
    return (events[SIDE_SELECTED] == 0) != (events[SIDE_REST] == 0) && parts_of(filter, parts) == 1 &&
           parts->value.data && bytes_equal(parts->field, bytes_of("_template"));
}

const char *finding_mark(const struct finding *finding)
{
    return !is_lone_template(&finding->filter, finding->events) ? NULL
           : finding->events[SIDE_SELECTED]                     ? "new"
                                                                : "gone";
}

/* ---- Ranking ---- */

/* How far a suspect is from what is explained. */
enum remoteness {
    REMOTENESS_SYMPTOM,     /* it has a quantity, or is a kind of message or of exception */
    REMOTENESS_RESTATEMENT, /* it is one value that hardly any of the rest have */
    REMOTENESS_CAUSE
};

struct suspect {
    const struct expression *filter;
    size_t place; /* in the contrast */
    struct sides events;
    double evidence, merit;
    bool is_lone_template;
    enum remoteness remoteness;
    size_t part_count;
    struct finding_part parts[FINDING_MAX_PARTS];
};

struct lineup {
    const struct contrast *contrast;
    struct sides all;
    bool is_about_time;
    size_t kept_count;
    const struct suspect *kept[QUERY_MAX_SUSPECTS];
};

static struct sides overlap_of(const struct lineup *lineup, const struct suspect *a, const struct suspect *b)
{
    return sides_of(lineup->contrast->overlaps[contrast_pair(a->place, b->place)]);
}

static double evidence_if_strong(struct sides part, struct sides all)
{
    return has_least_odds(part, all) ? evidence_of(part, all) : 0;
}

static struct sides share_of(struct sides events, struct sides part, struct sides whole)
{
    return (struct sides){whole.selected > 0 ? events.selected * part.selected / whole.selected : 0,
                          whole.rest > 0 ? events.rest * part.rest / whole.rest : 0};
}

/* The events of the suspect, and all the events, that none of the other findings has. Only the overlaps of
 * pairs are counted, so this is exact where the findings lie apart or within each other, and else an
 * estimate. */
static void find_unexplained(const struct lineup *lineup, const struct suspect *suspect, struct sides *part,
                             struct sides *all)
{
    struct sides fresh[QUERY_MAX_SUSPECTS]; /* of each finding: its events that no earlier one has */
    *part = suspect->events;
    *all = lineup->all;
    for (size_t i = 0; i < lineup->kept_count; i++) {
        const struct suspect *kept = lineup->kept[i];
        fresh[i] = kept->events;
        for (size_t j = 0; j < i; j++)
            fresh[i] = sides_less(fresh[i], share_of(overlap_of(lineup, kept, lineup->kept[j]), fresh[j],
                                                     lineup->kept[j]->events));
        *part = sides_less(*part, share_of(overlap_of(lineup, suspect, kept), fresh[i], kept->events));
        *all = sides_less(*all, fresh[i]);
    }
}

/* What it tells beside the other findings: of the events that they leave, or within one that it narrows,
 * unless that is a symptom. */
static double own_evidence(const struct lineup *lineup, const struct suspect *suspect)
{
    struct sides part, all;
    find_unexplained(lineup, suspect, &part, &all);
    double outside = evidence_if_strong(part, all), least = INFINITY, inside = 0;
    for (size_t i = 0; i < lineup->kept_count; i++) {
        const struct suspect *kept = lineup->kept[i];
        struct sides both = overlap_of(lineup, suspect, kept);
        double within = kept->remoteness == REMOTENESS_SYMPTOM ? 0 : evidence_if_strong(both, kept->events);
        inside = fmax(inside, within);
        least = fmin(least, fmax(within, evidence_if_strong(sides_less(suspect->events, both),
                                                            sides_less(lineup->all, kept->events))));
    }
    return fmin(least, fmax(outside, inside));
}

static size_t count_shared_fields(const struct suspect *a, const struct suspect *b)
{
    size_t count = 0;
    for (size_t i = 0; i < a->part_count; i++) {
        for (size_t j = 0; j < b->part_count; j++)
            count += bytes_equal(a->parts[i].field, b->parts[j].field);
    }
    return count;
}

/* A main finding that may be only an effect must not hide what lies behind it, which may be a host that has
 * just a part of an error's events. Behind a minor one there is mostly only another name for the same few. */
static bool can_hide(const struct lineup *lineup, const struct suspect *kept, const struct suspect *suspect)
{
    bool is_part = kept->remoteness == REMOTENESS_RESTATEMENT && suspect->remoteness == kept->remoteness &&
                   suspect->events.selected < SAME_EVENTS_SHARE * kept->events.selected;
    bool lies_behind = suspect->remoteness > kept->remoteness || is_part;
    return !lies_behind || count_shared_fields(kept, suspect) > 0 ||
           kept->events.selected < MAIN_FINDING_SHARE * lineup->all.selected;
}

/* As two names for one machine have. */
static bool has_same_events(const struct lineup *lineup, const struct suspect *suspect)
{
    for (size_t i = 0; i < lineup->kept_count; i++) {
        const struct suspect *kept = lineup->kept[i];
        if (count_shared_fields(kept, suspect) == 0 && can_hide(lineup, kept, suspect) &&
            sides_total(overlap_of(lineup, suspect, kept)) >=
                SAME_EVENTS_SHARE * fmax(sides_total(suspect->events), sides_total(kept->events)))
            return true;
    }
    return false;
}

/* A variant has one of its fields and most of its events. One may narrow a finding, but not if it has the
 * same fields, as with another bound of a range, and a third way to say it helps nobody. */
static bool has_enough_variants(const struct lineup *lineup, const struct suspect *suspect)
{
    size_t variants = 0;
    for (size_t i = 0; i < lineup->kept_count; i++) {
        const struct suspect *kept = lineup->kept[i];
        size_t shared = count_shared_fields(kept, suspect);
        if (shared > 0 && overlap_of(lineup, suspect, kept).selected > suspect->events.selected / 2)
            variants += shared == kept->part_count && shared == suspect->part_count ? 2 : 1;
    }
    return variants >= 2;
}

/* The lineup with only the findings that can account for the suspect. */
static struct lineup rivals_of(const struct lineup *lineup, const struct suspect *suspect)
{
    struct lineup rivals = {lineup->contrast, .all = lineup->all};
    for (size_t i = 0; i < lineup->kept_count; i++) {
        const struct suspect *kept = lineup->kept[i];
        if (kept != suspect && can_hide(lineup, kept, suspect))
            rivals.kept[rivals.kept_count++] = kept;
    }
    return rivals;
}

/* A release that changes every event at one moment must not hide which messages came and went with it. */
static bool adds_something(const struct lineup *lineup, const struct suspect *suspect)
{
    double needed = evidence_needed(QUERY_MAX_SUSPECTS);
    if (has_same_events(lineup, suspect))
        return false;
    if (!suspect->is_lone_template) {
        const struct lineup rivals = rivals_of(lineup, suspect);
        return has_least_excess(suspect->events, lineup->all) && !has_enough_variants(lineup, suspect) &&
               own_evidence(&rivals, suspect) >= fmax(needed, LEAST_OWN_SHARE * suspect->evidence);
    }
    if (lineup->is_about_time || suspect->events.selected > 0)
        return suspect->evidence >= evidence_needed(1);
    struct sides part, all;
    find_unexplained(lineup, suspect, &part, &all);
    return -evidence_of(part, all) >= needed;
}

/* The place of a later finding that has nearly all of its selected events, or else 0. */
static size_t find_narrower(const struct lineup *lineup, size_t place)
{
    const struct suspect *broad = lineup->kept[place];
    for (size_t i = place + 1; i < lineup->kept_count; i++) {
        if (count_shared_fields(broad, lineup->kept[i]) > 0 &&
            overlap_of(lineup, broad, lineup->kept[i]).selected >= SAME_EVENTS_SHARE * broad->events.selected)
            return i;
    }
    return 0;
}

/* A broad finding may have come first only because it holds the causes that follow it. If one of them has
 * nearly all of it, the counts can hardly tell the two apart, so it stays, behind that one. */
static void drop_covered(struct lineup *lineup)
{
    for (size_t i = lineup->kept_count; i-- > 0;) {
        const struct suspect *suspect = lineup->kept[i];
        const struct lineup rivals = rivals_of(lineup, suspect);
        if (suspect->is_lone_template ||
            own_evidence(&rivals, suspect) >= evidence_needed(QUERY_MAX_SUSPECTS))
            continue;
        size_t narrower = find_narrower(lineup, i), end = narrower ? narrower : --lineup->kept_count;
        for (size_t j = i; j < end; j++)
            lineup->kept[j] = lineup->kept[j + 1];
        lineup->kept[end] = suspect;
    }
}

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    return a->merit != b->merit ? (a->merit < b->merit) - (a->merit > b->merit)
                                : (a->place > b->place) - (a->place < b->place);
}

static enum remoteness remoteness_of(const struct suspect *suspect)
{
    for (size_t i = 0; i < suspect->part_count; i++) {
        if (suspect->parts[i].is_quantity)
            return REMOTENESS_SYMPTOM;
    }
    if (suspect->part_count != 1)
        return REMOTENESS_CAUSE;
    if (bytes_equal(suspect->parts->field, bytes_of("_template")) ||
        bytes_equal(suspect->parts->field, bytes_of("_exception")))
        return REMOTENESS_SYMPTOM;
    return is_pure(suspect->events) ? REMOTENESS_RESTATEMENT : REMOTENESS_CAUSE;
}

/* The best first. Returns their number. */
static size_t list_suspects(const struct lineup *lineup, const struct query *query, struct suspect *suspects)
{
    size_t count = 0;
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role != ROLE_SUSPECT)
            continue;
        const uint64_t *events = lineup->contrast->overlaps[contrast_pair(count, count)];
        struct suspect *suspect = &suspects[count];
        *suspect = (struct suspect){expression, count++, sides_of(events),
                                    .is_lone_template = is_lone_template(expression, events)};
        suspect->part_count = parts_of(expression, suspect->parts);
        suspect->remoteness = remoteness_of(suspect);
        suspect->evidence = evidence_of(suspect->events, lineup->all);
        if (suspect->is_lone_template)
            suspect->evidence = fabs(suspect->evidence);
        /* What has come tells more than what has gone. */
        suspect->merit = events[SIDE_SELECTED] > 0
                             ? merit_of(suspect->evidence, suspect->events.selected / lineup->all.selected,
                                        suspect->part_count)
                             : -1 / (1 + fabs(suspect->evidence));
    }
    qsort(suspects, count, sizeof *suspects, compare_suspects);
    return count;
}

bool explanation_make(struct explanation *explanation, const struct query *query,
                      const struct contrast *contrast, struct error *error)
{
    memcpy(explanation->events, contrast->events, sizeof explanation->events);
    if (!contrast->overlaps || contrast->events[SIDE_SELECTED] == 0 || contrast->events[SIDE_REST] == 0)
        return true;
    struct lineup lineup = {contrast, sides_of(contrast->events),
                            .is_about_time = explained_names(query, bytes_of("_time"))};
    struct suspect suspects[QUERY_MAX_SUSPECTS];
    for (size_t i = 0, count = list_suspects(&lineup, query, suspects); i < count; i++) {
        if (adds_something(&lineup, &suspects[i]))
            lineup.kept[lineup.kept_count++] = &suspects[i];
    }
    drop_covered(&lineup);
    uint64_t most = query->events.top ? query->events.top : EXPLAIN_DEFAULT_FINDINGS;
    for (size_t i = 0; i < lineup.kept_count && i < most; i++) {
        const struct suspect *kept = lineup.kept[i];
        if (!explanation_add(explanation, kept->filter->source,
                             contrast->overlaps[contrast_pair(kept->place, kept->place)], error))
            return false;
    }
    return true;
}

bool explanation_add(struct explanation *explanation, struct bytes filter, const uint64_t *events,
                     struct error *error)
{
    if (!ARRAY_RESERVE(explanation->findings, explanation->capacity, explanation->count + 1))
        return error_no_memory(error);
    struct finding *finding = &explanation->findings[explanation->count];
    memcpy(finding->events, events, sizeof finding->events);
    bool is_parsed = expression_parse(&finding->filter, ROLE_SUSPECT, filter, EXPRESSION_MAX_TERMS, error);
    if (!is_parsed)
        expression_fini(&finding->filter);
    explanation->count += is_parsed;
    return is_parsed;
}

void explanation_fini(struct explanation *explanation)
{
    for (size_t i = 0; i < explanation->count; i++)
        expression_fini(&explanation->findings[i].filter);
    free(explanation->findings);
    *explanation = (struct explanation){0};
}
