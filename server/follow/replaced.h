/* Tells what a text is that has taken the name of a log: the next log after a rotation, or the same log after
 * an update or an edit. It may be in a new file, or in the same one. Failure shows in the text's outcome. */
#ifndef HAYRAKE_FOLLOW_REPLACED_H
#define HAYRAKE_FOLLOW_REPLACED_H

#include "server/follow/follower.h"

/* The latest log with counted text that had the log's path, or NULL. */
struct log *replaced_log_of(const struct logs *logs, const struct log *log);
/* Whether the text of `old` has left its path by a rotation: to a numbered name, out of the query's sight, or
 * into a compressed file. */
bool replaced_was_rotated(const struct logs *logs, const struct log *old, const char *path);
/* After such a rotation: whether a new log takes `path`, and not an older file of the series in its turn. */
bool replaced_is_live_name(const struct log *old, const char *path);
/* Before `old` is forgotten: tells the file that has its path what became of it. */
void replaced_hand_on(struct logs *logs, const struct log *old);

/* For a log with nothing counted yet. If it has the text of `old`, even with edits, it goes on where that
 * was, and this returns true. */
bool replaced_go_on(struct follower *follower, struct log *log, struct log *old, struct log_text *text);
/* The same for an edited text that was rotated before it was seen, so that its name is derived from the old.
 */
bool replaced_go_on_rotated(struct follower *follower, struct log *log, struct log_text *text);
/* For a text that is counted from its start: has a metric say so if it may be an edited form of a counted
 * one. `old` may be NULL. */
void replaced_check_new(struct follower *follower, const struct log *log, const struct log *old,
                        struct log_text *text);
/* For a log that has just gone: the same if a file that was counted under another name has taken its path. */
void replaced_check_moved_in(struct follower *follower, const struct log *old);
/* For a log that has gone, and is held open. If it has only a half line, nothing can tell whether the file
 * that replaced it has that too, so it is left out, and a metric says so. */
void replaced_drop_half_line(struct follower *follower, struct log *old);

#endif
