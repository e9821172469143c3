/* Tells when a new file holds a text that was counted in another, as after compression or copytruncate. Two
 * logs may hold the same lines, so equal text alone makes no copy: the other file must have gone, or have
 * given its name to this one, or have had the text before this one came. Where that leaves a doubt, a metric
 * says so. Failure shows in the text's outcome. */
#ifndef HAYRAKE_FOLLOW_COPIES_H
#define HAYRAKE_FOLLOW_COPIES_H

#include "server/follow/follower.h"

/* Both are for a log with nothing counted yet. If it is a copy, they make it share its source's text, and
 * return true. The second takes only a source that has gone and whose text is here in full, so it may be
 * given a file that is still being written. */
bool copies_find_source(struct follower *follower, struct log *log, struct log_text *text);
bool copies_find_orphan(struct follower *follower, struct log *log, struct log_text *text);
void copies_join(struct logs *logs, struct log *copy, struct log *source);

/* The log, or the copy of it that was counted further. */
struct log *copies_furthest(const struct logs *logs, struct log *log, const struct log_text *text);
/* Moves the log's bookmark past what was counted in other copies of its text. */
void copies_catch_up(struct follower *follower, struct log *log, struct log_text *text);
/* Whether another copy is held open, so that a writer may still finish the last line there. */
bool copies_has_open_one(const struct logs *logs, const struct log *log, const struct log_text *text);

#endif
