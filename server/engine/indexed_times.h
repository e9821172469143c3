/* A scan's time index: fetched from the store, used to leave blocks unread, extended by the tallies, and
 * kept. For the worker that holds the scan. Every call after the first does nothing if that has made no
 * index. */
#ifndef HAYRAKE_ENGINE_INDEXED_TIMES_H
#define HAYRAKE_ENGINE_INDEXED_TIMES_H

#include "server/engine/scan.h"

/* Before any tally is made, for a scan of one content, if the query reads times and the file can be known
 * again. */
void indexed_times_begin(struct scan *scan);
void indexed_times_free(struct scan *scan);
/* For a file that has turned out to be an archive, while no tally runs: nothing more is added. */
void indexed_times_give_up(struct scan *scan);
/* For the tallies; or NULL. */
struct time_index *indexed_times_index(const struct scan *scan);

/* Takes out of the scan's ranges, which are offsets in the content, the blocks that hold nothing of the
 * window. The scan has its profile. */
void indexed_times_narrow(struct scan *scan);
/* After the ranges were counted into `events`, which may be NULL: whether that must be dropped, and counted
 * again with nothing taken out. A field that was not met is an error unless it is in a block that was left
 * unread. */
bool indexed_times_need_more(struct scan *scan, struct aggregate *events);

/* After a sound count of all the events that start from `from` up to `to`, less those that the index took
 * out. */
void indexed_times_save(struct scan *scan, uint64_t from, uint64_t to);

#endif
