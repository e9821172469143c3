/* Searches a sample for the combinations of up to three conditions that best set the selected events apart.
 * It extends the best combinations by one condition at a time, and takes only a condition that chance cannot
 * explain. Then it puts aside the events of the very best, and searches the others for a further cause. What
 * it finds may be only an effect, as a long time or an error message is, so it then starts again without
 * those fields. */
#ifndef HAYRAKE_RESULT_EXPLAIN_BEAM_SEARCH_H
#define HAYRAKE_RESULT_EXPLAIN_BEAM_SEARCH_H

#include "server/result/explain/sample_table.h"

#define COMBINATION_MAX_CLAUSES 3

/* One condition of the table, or a run of bins. */
struct clause {
    uint32_t first, last;
};

struct combination {
    size_t count;
    struct clause clauses[COMBINATION_MAX_CLAUSES]; /* in the order of the conditions */
    double merit;
    bool is_pure;
};

/* `all` are the events that the sample stands for. Gives at most `*count` combinations, and sets that to
 * their number. False when out of memory. */
bool beam_search(const struct sample_table *table, struct sides all, struct combination *found,
                 size_t *count);

#endif
