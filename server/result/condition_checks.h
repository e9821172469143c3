/* Whether a negated condition that looks like a mistake ever left an event out, and what became of each habit
 * (see habits.h). Conditions are known by their place in the query. Checks merge in any order. One thread
 * uses a set at a time. */
#ifndef HAYRAKE_RESULT_CONDITION_CHECKS_H
#define HAYRAKE_RESULT_CONDITION_CHECKS_H

#include "proto/base/wire.h"
#include "proto/query/query.h"

/* Of two, the later holds for both parts together. */
enum condition_effect {
    CONDITION_UNTRIED,
    CONDITION_KEPT_ALL,
    CONDITION_LEFT_OUT,
    /* At the place of a habit, they tell which of its readings some event fits. */
    HABIT_FITS_AS_SUGGESTED = CONDITION_KEPT_ALL,
    HABIT_FITS_AS_IT_STANDS = CONDITION_LEFT_OUT
};

/* A zeroed set is empty. */
struct condition_checks {
    size_t count;                          /* those from here on are untried */
    uint8_t effects[QUERY_MAX_CONDITIONS]; /* an enum condition_effect */
};

void condition_checks_note(struct condition_checks *checks, size_t place, enum condition_effect effect);
void condition_checks_clear(struct condition_checks *checks);

void condition_checks_merge(struct condition_checks *into, const struct condition_checks *from);
void condition_checks_encode(const struct condition_checks *checks, struct buffer *out);
/* Merges what it reads into `checks`. */
void condition_checks_decode(struct condition_checks *checks, struct wire *wire);

#endif
