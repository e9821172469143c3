/* Finds where the counting starts in a file that is new or was written anew: at its start, or after what was
 * counted in another. A file shows what it is only when it is whole and has its final name, so it may have to
 * wait. */
#ifndef HAYRAKE_FOLLOW_NEW_TEXT_H
#define HAYRAKE_FOLLOW_NEW_TEXT_H

#include "server/follow/follower.h"

/* Whether the log has nothing counted, and is not known as a copy. */
static inline bool log_is_new(const struct log *log)
{
    return log->bookmark.offset == 0 && !log->text_id;
}

/* Whether it is named after a log, and hidden beside it. That is some program's draft of the log,
 * and is not counted under this name. */
bool new_text_is_draft(const struct logs *logs, const struct log *log);

/* New files are placed in the order of their births. Whether it must wait for an earlier one, which may be
 * its source. */
bool new_text_waits_its_turn(const struct follower *follower, struct log *log);
/* False if it must wait. Failure shows in the text's outcome. */
bool new_text_place(struct follower *follower, struct log *log, struct log_text *text);

#endif
