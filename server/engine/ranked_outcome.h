/* Which of a row's problems it reports. Its parts are counted on several workers and end in any order, so the
 * choice depends only on the problems themselves: the gravest, and of equally grave ones the earliest in the
 * content. */
#ifndef HAYRAKE_ENGINE_RANKED_OUTCOME_H
#define HAYRAKE_ENGINE_RANKED_OUTCOME_H

#include "proto/base/status.h"

/* Zeroed, it is `ok`. */
struct ranked_outcome {
    struct outcome outcome;
    uint64_t offset;
};

/* `offset` is the start of the part in which `outcome` arose, or 0 if it is of the row as a whole. */
void ranked_outcome_add(struct ranked_outcome *ranked, const struct outcome *outcome, uint64_t offset);

#endif
