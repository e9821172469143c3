/* Warnings for a walk that went as it was asked to, but hardly as it was meant to. */
#ifndef HAYRAKE_INPUT_WALK_ADVICE_H
#define HAYRAKE_INPUT_WALK_ADVICE_H

#include "proto/query/query.h"
#include "server/result/warnings.h"

/* What a walk has seen. Zeroed at its start. */
struct walk_notes {
    bool has_file, has_filtered_entry;
    const char *missing_argument;    /* the first; it points into the query */
    bool has_argument_after_missing; /* one that exists */
};

void walk_advise(const struct walk_notes *notes, const struct query *query, struct warnings *warnings);

#endif
