/* A unit that stands after a space, as in took=5 ms, is no part of the pair's value. That does no harm while
 * all the numbers of a field have one unit, and is a doubt once a run has met two. The units that were met
 * are kept among the field checks, so they merge in any order. One thread uses those at a time. */
#ifndef HAYRAKE_RESULT_SPACED_UNITS_H
#define HAYRAKE_RESULT_SPACED_UNITS_H

#include "server/result/doubts.h"

/* Keeps the word that follows a number of the field, if it is a unit. */
void spaced_units_note(struct field_checks *checks, struct bytes field, struct bytes word);
/* For a total, before doubts_judge_run(). It gives a warning if `doubts` is NULL. */
void spaced_units_judge(struct aggregate *total, struct late_doubts *doubts);

#endif
