/* Decides whether a count depends on something that was not understood, and so is not complete. A row is
 * judged once all its parts are merged, so the verdict does not depend on where it was cut. One thread at a
 * time. */
#ifndef HAYRAKE_RESULT_DOUBTS_H
#define HAYRAKE_RESULT_DOUBTS_H

#include "proto/result/aggregate.h"

/* For a whole row. Its first doubt becomes an `unparsed` outcome, if that is still `ok`, and the others
 * become plain warnings. */
void doubts_judge_row(struct aggregate *row, const struct query *query, struct outcome *outcome);
/* For a part of a row. Gives the same outcome for the doubts that no other part can lift, and changes
 * nothing. */
void doubts_judge_part(struct aggregate *part, const struct query *query, struct outcome *outcome);

/* Free text may lack a field only because it was not understood, unless another file of its layout has it. */
struct late_doubt {
    struct origin origin; /* the first such file */
    struct outcome outcome;
};

/* A zeroed list is empty. */
struct late_doubts {
    struct late_doubt *items;
    size_t count;
};

/* For the total of a whole run, before its warnings and fields are described. False when out of memory. */
bool doubts_judge_run(struct aggregate *total, const struct query *query, struct late_doubts *doubts);
void late_doubts_fini(struct late_doubts *doubts);

#endif
