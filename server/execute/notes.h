/* Notes count the events and values that were not as expected, and become warnings when a span ends. Which
 * events are counted does not depend on the order of the conditions. */
#ifndef HAYRAKE_EXECUTE_NOTES_H
#define HAYRAKE_EXECUTE_NOTES_H

#include "server/execute/event_plan.h"
#include "server/result/aggregate.h"

/* What a span has shown, beside the counts in its batch. It starts zeroed. */
struct span_notes {
    uint64_t events, chosen_events; /* as in a row_reading */
    bool has_unclear_time;
};

/* For these two, the batch's selection has the events that pass the conditions or are unsure, whatever their
 * times. `misfits` are among all the parsed events. */
void note_misfits(struct batch *batch, const struct selection *misfits);
void note_times(struct span_notes *span, struct batch *batch, struct warnings *warnings);
void note_total_rows(struct batch *batch);
/* Keeps the units that stand after the numbers of a node, if it reads those of a field. */
void note_spaced_units(const struct node *node, struct batch *batch, struct aggregate *aggregate);

/* Raises only the notes that the batch itself has counted, and clears them. */
void notes_raise_counted(struct batch *batch, struct warnings *warnings);
/* After a span: raises all its notes and its reader's remarks, and clears them. Returns true if the
 * boundaries of its events are in doubt. */
bool notes_raise(struct span_notes *span, struct batch *batch, const struct event_plan *plan,
                 struct aggregate *aggregate);

#endif
