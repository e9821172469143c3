/* Runs on any thread. */
#include "server/result/explain/echoes.h"

#include <stdlib.h>

/* Fewer events could agree by chance. */
#define LEAST_AGREEMENTS 10

/* Of one condition. */
struct echo_counts {
    size_t inside, outside; /* its selected events, with the cause and without */
    size_t rest;
    /* Each of the rest is paired with the first that has its value of the cause's field. */
    size_t in_pairs, agreements, last_pair;
};

static void count_event(const struct sample_table *table, const struct sample_event *event, uint32_t cause,
                        struct echo_counts *counts)
{
    bool is_inside = false;
    for (size_t at = event->first; at < event->end; at++)
        is_inside |= table->met[at] == cause;
    for (size_t at = event->first; at < event->end; at++) {
        struct echo_counts *count = &counts[table->met[at]];
        ++*(event->side == SIDE_REST ? &count->rest : is_inside ? &count->inside : &count->outside);
    }
}

static void count_in_pair(const struct sample_table *table, const struct sample_event *event, size_t pair,
                          struct echo_counts *counts)
{
    for (size_t at = event->first; at < event->end; at++) {
        struct echo_counts *count = &counts[table->met[at]];
        ++*(count->last_pair == pair ? &count->agreements : &count->in_pairs);
        count->last_pair = pair;
    }
}

/* Whether it stands out only among the events that have the cause. `others` are those without. */
static bool needs_cause(const struct echo_counts *count, struct sides others)
{
    return count->inside > count->outside &&
           evidence_of((struct sides){(double)count->outside, (double)count->rest}, others) <
               evidence_needed(10);
}

/* Whether the cause's field settles it among the rest. If none of the rest have it, they cannot show that. A
 * field that is spread, as a host is, then never follows from one that is not, such as a level or an error's
 * code. */
static bool follows(const struct sample_field *cause, const struct sample_field *field,
                    const struct echo_counts *count)
{
    if (count->rest == 0)
        return !cause->is_template && !field->is_template && cause->is_spread >= field->is_spread;
    return count->agreements >= LEAST_AGREEMENTS &&
           count->agreements >= count->in_pairs - count->in_pairs / 50;
}

bool echoes_mark(const struct sample_table *table, uint32_t cause, bool *is_echo, size_t *count)
{
    const struct sample_field *field = table->conditions[cause].field;
    struct echo_counts *counts = calloc(table->condition_count, sizeof *counts);
    if (!counts)
        return false;
    for (size_t i = 0; i < table->event_count; i++) {
        const struct sample_event *event = &table->events[i], *alike;
        count_event(table, event, cause, counts);
        if (event->side == SIDE_REST && (alike = sample_table_first_alike(table, event, field)) &&
            alike != event) {
            count_in_pair(table, alike, i + 1, counts);
            count_in_pair(table, event, i + 1, counts);
        }
    }
    struct sides others = {table->size.selected - (double)counts[cause].inside, table->size.rest};
    for (size_t i = 0; i < table->condition_count; i++) {
        const struct sample_condition *condition = &table->conditions[i];
        if (!is_echo[i] && condition->kind != CONDITION_BIN && condition->field != field &&
            needs_cause(&counts[i], others) && follows(field, condition->field, &counts[i])) {
            is_echo[i] = true;
            ++*count;
        }
    }
    free(counts);
    return true;
}
