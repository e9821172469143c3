/* For --first and --last, a large file is counted in rounds of growing size, from the end at which the wanted
 * events should lie. Once there are enough, their time is a bound: the last round keeps no event beyond it,
 * and where nothing is counted, an index or --sorted leaves what lies beyond it unread. A finished row gives
 * the job's later files its bound too. For the worker that holds the scan. */
#ifndef HAYRAKE_ENGINE_ROUNDS_H
#define HAYRAKE_ENGINE_ROUNDS_H

#include "server/engine/scan.h"

/* Leaves only the first round in the scan's ranges, if it is worth having any. */
void rounds_begin(struct scan *scan, struct reader *reader);
/* After a round has been added to the scan's aggregate: puts the next in its ranges. False after the last. */
bool rounds_next(struct scan *scan, struct reader *reader);
/* After a pass, since no later one has rounds. If the pass is to be repeated, what they counted is dropped.
 */
void rounds_end(struct scan *scan, bool is_repeated);

/* Takes the bound of these examples, which may be NULL, for the scan or for the whole job. */
void rounds_bound_scan(struct scan *scan, const struct examples *examples);
void rounds_bound_job(struct job *job, const struct examples *examples);
/* Gives the job the bound of the row in hand. */
void rounds_end_row(struct scan *scan);
/* Tells a new tally which events are not worth keeping, as examples or in a sample. */
void rounds_bound_tally(const struct scan *scan, struct tally *tally);

/* The times that the scan has to read: the query's window, within any bound. */
struct time_window rounds_window(const struct scan *scan);
/* To be called when that window has left something unread. */
void rounds_note_unread(struct scan *scan);

#endif
